//===- ModelTargets.cpp - Fuzzes the importers ----------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Target.h"

#include "caffe.pb.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/Verifier.h"
#include "onnx.pb.h"
#include "runtime/Error.h"
#include "stan/Import/ModelFile.h"
#include "llvm/Support/SourceMgr.h"

namespace compiler = mlir::stan;
namespace fs = std::filesystem;
using stan::Path;
using stan::readTextFile;
using stan::test::Texts;

static constexpr size_t MostSeedBytes = 4096;

/// Calls `read`, which must say why if it fails.
template <class Reader>
static void withContext(const Reader &read) {
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  std::string errors;
  const mlir::ScopedDiagnosticHandler handler(
      &context, [&](mlir::Diagnostic &diagnostic) {
        if (diagnostic.getSeverity() == mlir::DiagnosticSeverity::Error)
          errors += diagnostic.str() + "\n";
      });
  if (read(context) != errors.empty())
    llvm::report_fatal_error("a failure and its message must go together: " +
                             llvm::Twine(errors));
  if (!errors.empty())
    throw stan::Error(errors);
}

static void readModel(const Path &path) {
  withContext([&](mlir::MLIRContext &context) {
    llvm::SourceMgr sources;
    const auto model = compiler::readModelFile(path.native(), sources, context);
    if (mlir::succeeded(model) && mlir::failed(mlir::verify(*model->module)))
      llvm::report_fatal_error("an imported model must verify");
    return mlir::succeeded(model);
  });
}

static void readWeights(const Path &path) {
  withContext([&](mlir::MLIRContext &context) {
    const mlir::OwningOpRef module =
        mlir::ModuleOp::create(mlir::UnknownLoc::get(&context));
    return mlir::succeeded(compiler::readWeightsFile(path.native(), *module));
  });
}

static Texts readFolder(const char *folder) {
  Texts files;
  for (const Path &path : fs::directory_iterator(Path(STAN_TESTS) / folder))
    files.push_back(readTextFile(path));
  return files;
}

/// Those of ONNX's node tests that are imported once every input but the first
/// is an initializer.
static Texts makeOnnxSeeds(const Path &scratch) {
  Texts seeds;
  for (const Path &test : fs::directory_iterator(STAN_NODE_TESTS)) {
    onnx::ModelProto model;
    if (!model.ParseFromString(readTextFile(test / "model.onnx")))
      continue;
    onnx::GraphProto &graph = *model.mutable_graph();
    while (graph.input_size() > 1) {
      const std::string file = "test_data_set_0/input_" +
                               std::to_string(graph.input_size() - 1) + ".pb";
      if (!graph.add_initializer()->ParseFromString(readTextFile(test / file)))
        break;
      graph.mutable_input()->RemoveLast();
    }
    const std::string seed = model.SerializeAsString();
    if (seed.size() > MostSeedBytes)
      continue;
    stan::writeTextFile(scratch, seed);
    try {
      readModel(scratch);
      seeds.push_back(seed);
    } catch (const stan::Error &) { // NOLINT(bugprone-empty-catch)
    }
  }
  return seeds;
}

static Texts makeCaffemodels(const Path &) {
  stan_caffe::NetParameter net;
  net.set_name("net");
  for (const char *type : {"InnerProduct", "BatchNorm", "Scale"}) {
    auto &layer = *net.add_layer();
    layer.set_name(type);
    layer.set_type(type);
    for (int count = layer.type() == "BatchNorm" ? 3 : 2; count > 0; --count) {
      auto &blob = *layer.add_blobs();
      blob.mutable_shape()->add_dim(1);
      blob.add_data(1);
    }
  }
  return {net.SerializeAsString()};
}

void stan::test::addModelTargets(Targets &targets) {
  targets["mlir"] = {"a", readModel,
                     [](const Path &) { return readFolder("EndToEnd/nets"); }};
  targets["prototxt"] = {
      "a", readModel, [](const Path &) { return readFolder("Fuzz/Inputs"); }};
  targets["onnx"] = {"a", readModel, makeOnnxSeeds};
  targets["caffemodel"] = {"a", readWeights, makeCaffemodels};
}
