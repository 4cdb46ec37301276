//===- Net.cpp - A model at some point of the pipeline --------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "test/Support/Net.h"

#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "stan/Transforms/Passes.h"
#include "llvm/ADT/StringExtras.h"

#include <stdexcept>

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::test;

MLIRContext &mlir::stan::test::getContext() {
  struct Loaded : MLIRContext {
    Loaded() : MLIRContext(Threading::DISABLED) {
      loadDialect<StanDialect, stank::StankDialect>();
      printOpOnDiagnostic(false);
      registerPassesAndPipeline();
    }
  };
  static Loaded context;
  return context;
}

static void orThrow(function_ref<LogicalResult()> action) {
  std::string text;
  llvm::raw_string_ostream messages(text);
  const ScopedDiagnosticHandler handler(&getContext(), [&](Diagnostic &error) {
    messages << error.getLocation() << ": " << error << "\n";
  });
  if (failed(action()))
    throw std::runtime_error(text);
}

Net::Net(StringRef text) {
  orThrow([&] {
    module = parseSourceString<ModuleOp>(text, &getContext());
    return success(module && !module->getOps<ModelOp>().empty());
  });
}

Net Net::after(StringRef passes) const {
  Net copy(module.get().clone());
  if (passes.empty())
    return copy;
  auto complain = [&](const Twine &message) -> LogicalResult {
    return emitError(copy.module->getLoc(), message);
  };
  orThrow([&] {
    PassManager manager(&getContext(), ModuleOp::getOperationName(),
                        PassManager::Nesting::Implicit);
    // A whole pipeline would have to spell out which op each pass runs on.
    for (const StringRef pass : llvm::split(passes, ',')) {
      const auto [name, options] = pass.rtrim('}').split('{');
      const PassInfo *known = PassInfo::lookup(name);
      if (!known)
        return complain("there is no pass '" + name + "'");
      if (failed(known->addToPipeline(manager, options, complain)))
        return failure();
    }
    return manager.run(*copy.module);
  });
  return copy;
}

interpreter::Values Net::run(Mode mode, Store &store,
                             interpreter::Observer ofStep) const {
  ModelOp model = getModel();
  FailureOr<interpreter::Values> values;
  orThrow([&] {
    values = model.getOps<StepOp>().empty()
                 ? runLayers(model, mode, store)
                 : runStep(model, mode, store, ofStep);
    return success(succeeded(values));
  });
  return std::move(*values);
}

ModelOp Net::getModel() const {
  return *module.get().getOps<ModelOp>().begin();
}
