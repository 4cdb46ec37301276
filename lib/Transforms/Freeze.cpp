//===- Freeze.cpp - Marks parameters as frozen ----------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "LayerSelection.h"
#include "PassDetail.h"

namespace mlir::stan {
#define GEN_PASS_DEF_FREEZEPASS
#include "stan/Transforms/Passes.h.inc"
} // namespace mlir::stan

using namespace mlir;
using namespace mlir::stan;

namespace {
/// A `stan.parameter`, or one that a layer makes, under one of its names.
struct Candidate {
  std::string name;
  Operation *op;
  /// Empty for a `stan.parameter`.
  StringRef role = {};
};
} // namespace

static std::vector<Candidate> findCandidates(ModelOp model) {
  std::vector<Candidate> candidates;
  for (Operation &op : *model.getBody()) {
    const std::string name = getLayerName(&op).str();
    if (name.empty())
      continue;
    if (isa<ParameterOp>(op))
      candidates.push_back({name, &op});
    for (const StringRef role : getOwnParameters(&op)) {
      candidates.push_back({name, &op, role});
      candidates.push_back({name + "." + role.str(), &op, role});
    }
    for (const Value operand : op.getOperands())
      if (const ParameterOp parameter = findParameter(operand))
        candidates.push_back({name, parameter});
  }
  return candidates;
}

static void fixStatistics(BatchNormOp norm) {
  if (!norm.getUseBatch())
    norm.setUseRunning(true);
}

static void freeze(const Candidate &candidate) {
  Operation *op = candidate.op;
  if (auto parameter = dyn_cast<ParameterOp>(op)) {
    for (OpOperand &use : op->getUses())
      if (auto norm = dyn_cast<BatchNormOp>(use.getOwner());
          norm && llvm::is_contained({1U, 2U}, use.getOperandNumber()))
        fixStatistics(norm);
    return parameter.setFrozen(true);
  }
  if (candidate.role.starts_with("running_"))
    return fixStatistics(cast<BatchNormOp>(op));
  NamedAttrList settings(op->getAttrOfType<DictionaryAttr>(candidate.role));
  settings.set("frozen", BoolAttr::get(op->getContext(), true));
  op->setAttr(candidate.role, settings.getDictionary(op->getContext()));
}

static LogicalResult freezeUpTo(ModelOp model, StringRef name,
                                ArrayRef<Candidate> candidates) {
  const FailureOr<DenseSet<Operation *>> upTo = findUpTo(model, name);
  if (failed(upTo))
    return failure();
  for (const Candidate &candidate : candidates)
    if (upTo->contains(candidate.op))
      freeze(candidate);
  return success();
}

namespace {
struct Freeze : stan::impl::FreezePassBase<Freeze> {
  using Base::Base;

  void runOnOperation() override {
    const std::vector<Candidate> candidates = findCandidates(getOperation());
    // What a name may be: a candidate's, or the part before any of its dots.
    llvm::MapVector<StringRef, SmallVector<const Candidate *>> meanings;
    for (const Candidate &candidate : candidates) {
      const StringRef name = candidate.name;
      for (const size_t end : llvm::seq_inclusive<size_t>(1, name.size()))
        if (end == name.size() || name[end] == '.')
          meanings[name.take_front(end)].push_back(&candidate);
    }

    for (StringRef name : names) {
      if (name.consume_front("..")) {
        if (failed(freezeUpTo(getOperation(), name, candidates)))
          return signalPassFailure();
        continue;
      }
      if (!meanings.contains(name)) {
        requireChoice(getOperation(), "parameter or layer with parameters",
                      name, llvm::to_vector(llvm::make_first_range(meanings)));
        return signalPassFailure();
      }
      for (const Candidate *candidate : meanings[name])
        freeze(*candidate);
    }
  }
};
} // namespace
