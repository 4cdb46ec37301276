//===- Descriptions.cpp - What people and the runtime are told ------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Descriptions.h"

#include "Layouts.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/xxhash.h"

using namespace mlir;
using namespace mlir::stan;

/// Empty if the op is not worth a mention.
static std::string mention(Operation &op) {
  if (isa<ReuseOp>(op))
    return "the guard";
  if (auto assign = dyn_cast<AssignOp>(op))
    return assign.getStorage().getDefiningOp<ParameterOp>() ? "the update" : "";
  if (auto broadcast = dyn_cast<BroadcastOp>(op))
    return broadcast.getInput().getDefiningOp<ParameterOp>() ? "the bias" : "";
  return op.hasTrait<View>() ? "" : getLayerName(&op).str();
}

std::string stan::summarize(StageOp stage) {
  std::string text = stage.getTitle().str();
  Operation *anchor = getAnchor(stage);
  if (isRecurrence(anchor))
    text += ": " + formatShape(getShape(anchor->getResult(2)));
  else if (anchor)
    text += ": " + formatShape(getShape(anchor->getOperand(0))) + " -> " +
            formatShape(getShape(anchor->getResult(0)));

  SmallVector<std::string> fused;
  for (Operation &op : *stage.getBody())
    if (const std::string name = mention(op);
        !name.empty() && name != stage.getTitle() &&
        (fused.empty() || fused.back() != name))
      fused.push_back(name);
  if (!fused.empty())
    text += ", with " + llvm::join(fused, ", ");

  if (auto place = stage.getLoc()->findInstanceOf<FileLineColLoc>())
    text += (" (" + llvm::sys::path::filename(place.getFilename()) + ":" +
             Twine(place.getLine()) + ")")
                .str();
  if (auto reason =
          anchor ? anchor->getAttrOfType<StringAttr>("reason") : nullptr)
    text += ". " + reason.str();
  return text;
}

DictionaryAttr stan::describeStorage(Operation *storage) {
  Builder b(storage->getContext());
  NamedAttrList details;
  if (auto parameter = dyn_cast<ParameterOp>(storage)) {
    const Initializer init = getInitializer(parameter);
    const StringAttr original = parameter.getAverageOfAttr();
    details.set("role", b.getStringAttr(original ? "average" : "parameter"));
    if (original)
      details.set("of", original);
    details.set("source_shape",
                b.getI64ArrayAttr(
                    parameter.getStoredShape().value_or(parameter.getShape())));
    NamedAttrList start({{"kind", b.getStringAttr(init.kind)},
                         {"scale", b.getF64FloatAttr(init.scale)}});
    for (const StringRef key : {"mean", "density", "zero_row"})
      if (const Attribute value = parameter->getAttr(key))
        start.set(key, value);
    details.set("init", b.getDictionaryAttr(start));
  } else if (auto variable = dyn_cast<VariableOp>(storage)) {
    details.set("role", variable.getRoleAttr());
  } else if (auto feed = dyn_cast<FeedOp>(storage)) {
    if (feed.getValue())
      details.set("value", feed.getValueAttr());
  } else if (cast<TableOp>(storage).getRole() != "entries") {
    return nullptr;
  }
  if (const Attribute rows = storage->getAttr("whole_rows"))
    details.set("whole_rows", rows);
  return b.getDictionaryAttr(details);
}

/// What the step's results depend on, besides the samples: its ops, and the
/// values of the storage that it reads. The other steps have no part in either.
static DictionaryAttr describeFill(StepOp step) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  stream << step->getParentOfType<ModelOp>().getTargetAttr();
  DenseMap<Value, size_t> numbers;
  auto describe = [&](Operation *op) {
    stream << op->getName();
    for (const Value operand : op->getOperands())
      stream << ' ' << numbers.at(operand);
    for (const NamedAttribute attribute : op->getAttrs())
      if (attribute.getName() != "reason")
        stream << attribute.getName() << attribute.getValue();
    for (const Value result : op->getResults()) {
      numbers.try_emplace(result, numbers.size());
      stream << result.getType();
    }
  };

  SmallVector<StringRef> reads;
  step.getBody()->walk([&](Operation *op) {
    for (const Value operand : op->getOperands()) {
      if (numbers.contains(operand))
        continue;
      describe(operand.getDefiningOp());
      reads.push_back(getLayerName(operand.getDefiningOp()));
    }
    describe(op);
  });

  const auto hash = llvm::xxh3_128bits(llvm::arrayRefFromStringRef(text));
  Builder b(step);
  return b.getDictionaryAttr(
      {{"program", b.getStringAttr(llvm::utohexstr(hash.high64) + "-" +
                                   llvm::utohexstr(hash.low64))},
       {"reads", b.getStrArrayAttr(reads)}});
}

/// Running statistics are the only frozen parameters, besides averages, that a
/// step assigns.
static bool hasBatchStatistics(ModelOp model) {
  return model
      .walk([](AssignOp assign) {
        auto parameter = assign.getStorage().getDefiningOp<ParameterOp>();
        return parameter && parameter.getFrozen() && !parameter.getAverageOf()
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}

DictionaryAttr stan::describeModel(ModelOp model) {
  Builder b(model.getContext());
  NamedAttrList recipe;
  for (const RecipeOp op : model.getOps<RecipeOp>())
    recipe.append(op->getAttrs());
  recipe.erase("batch_size");
  const Attribute optimizer = recipe.erase("optimizer");

  NamedAttrList details;
  details.set("optimizer", optimizer ? optimizer : b.getStringAttr("sgd"));
  details.set("fingerprint",
              b.getStringAttr(model.getFingerprint().value_or("")));
  details.set("recipe", b.getDictionaryAttr(recipe));
  details.set("guard", b.getStringAttr("off"));
  if (hasBatchStatistics(model))
    details.set("batch_statistics", b.getBoolAttr(true));
  details.set("defaults", b.getI64IntegerAttr(model.getDefaults().value_or(
                              ModelOp::LatestDefaults)));
  if (model.getProbes())
    details.set("probes", model.getProbesAttr());
  details.set("target",
              b.getDictionaryAttr({{"kind", b.getStringAttr("none")}}));
  for (StepOp step : model.getOps<StepOp>())
    if (step.getTitle() == "fill")
      details.set("fill", describeFill(step));
  for (TableOp table : model.getOps<TableOp>()) {
    const StringRef role = table.getRole();
    if (role == "entries") {
      if (table.getDetails())
        details.set("guard", table.getDetailsAttr().get("guard"));
      continue;
    }
    NamedAttrList entry(table.getDetailsAttr());
    if (role != "labels")
      entry.set("shape",
                b.getI64ArrayAttr(getShape(table.getResult()).drop_front()));
    if (role == "inputs")
      entry.set("name", b.getStringAttr(getLayerName(table)));
    else
      entry.set("kind", table.getRoleAttr());
    details.set(role == "inputs" ? "input" : "target",
                b.getDictionaryAttr(entry));
  }
  return b.getDictionaryAttr(details);
}
