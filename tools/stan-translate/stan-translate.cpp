//===- stan-translate.cpp - Prints a program as source code ---------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Tools/mlir-translate/MlirTranslateMain.h"
#include "mlir/Tools/mlir-translate/Translation.h"
#include "stan/CodeGen/Printer.h"

using namespace mlir;
using namespace mlir::stan;

static LogicalResult translate(ModuleOp module, Backend backend,
                               raw_ostream &out) {
  const auto programs = llvm::filter_to_vector(
      module.getOps<stank::ProgramOp>(), [&](stank::ProgramOp program) {
        return program.getTarget().getBackend() == backend;
      });
  if (programs.size() != 1)
    return emitError(module.getLoc())
           << "found " << programs.size() << " programs for "
           << stringifyBackend(backend) << ", and needs one; run one model "
           << "through stan-opt --stan-pipeline first";
  const FailureOr<GeneratedProgram> generated = printProgram(programs.front());
  if (failed(generated))
    return failure();
  out << generated->kernels
      << printEntryPoint(generated->outline, generated->manifest);
  return success();
}

static void registerTranslation(StringRef flag, StringRef help,
                                Backend backend) {
  const TranslateFromMLIRRegistration registration(
      flag, help,
      [=](ModuleOp module, raw_ostream &out) {
        return translate(module, backend, out);
      },
      [](DialectRegistry &registry) {
        registry.insert<StanDialect, stank::StankDialect>();
      });
}

int main(int argc, char **argv) {
  registerTranslation("to-cuda", "Print a trainer for a GPU", Backend::Cuda);
  registerTranslation("to-cpp", "Print a trainer for a CPU", Backend::Cpu);
  return failed(mlirTranslateMain(argc, argv, "STAN's translator\n")) ? 1 : 0;
}
