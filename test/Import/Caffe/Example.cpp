//===- Example.cpp - Imports and interprets a Caffe net -------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "test/Import/Caffe/Example.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/SourceMgr.h"

#include <filesystem>
#include <fstream>

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::test;

std::string mlir::stan::test::writeFile(StringRef name, StringRef contents) {
  static const struct Folder {
    Folder() {
      if (llvm::sys::fs::createUniqueDirectory("stan-caffe", path))
        throw std::runtime_error("cannot make a temporary folder");
    }
    ~Folder() {
      llvm::consumeError(
          llvm::errorCodeToError(llvm::sys::fs::remove_directories(path)));
    }
    SmallString<64> path;
  } folder;
  const std::filesystem::path path = (folder.path + "/" + name).str();
  std::filesystem::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << contents.str();
  return path;
}

Import::Import(StringRef text, const ImportOptions &options, StringRef name) {
  llvm::raw_string_ostream log(messages);
  const ScopedDiagnosticHandler handler(&getContext(), [&](Diagnostic &said) {
    if (auto place = dyn_cast<FileLineColLoc>(said.getLocation()))
      log << place.getLine() << ':' << place.getColumn() << ": ";
    log << said << '\n';
  });
  llvm::SourceMgr sources;
  FailureOr<ImportedModel> imported =
      readModelFile(writeFile(name, text), sources, getContext(), options);
  if (failed(imported))
    return;
  llvm::raw_string_ostream(model) << *imported->module;
  weights = std::move(imported->weights);
  uninitializedLayers = std::move(imported->uninitializedLayers);
}

testing::AssertionResult mlir::stan::test::has(StringRef text, StringRef part) {
  return testing::AssertionResult(text.contains(part)) << "looking for\n"
                                                       << part.str() << "\nin\n"
                                                       << text.str();
}

testing::AssertionResult mlir::stan::test::isRefused(StringRef text,
                                                     StringRef part) {
  const Import import(text);
  if (!import.model.empty())
    return testing::AssertionFailure() << "it gives\n" << import.model;
  return has(import.messages, part);
}

std::string mlir::stan::test::input(const Sizes &shape) {
  return "input: 'x' input_shape { dim: [" +
         llvm::join(llvm::map_range(shape, llvm::itostr), ", ") + "] }\n";
}

std::string mlir::stan::test::layer(StringRef type, StringRef bottoms,
                                    StringRef top, StringRef settings) {
  std::string text = ("layer { type: '" + type + "' top: '" + top + "' ").str();
  for (const StringRef bottom : llvm::split(bottoms, ' '))
    if (!bottom.empty())
      text += ("bottom: '" + bottom + "' ").str();
  return text + settings.str() + " }\n";
}

static Net inferShapes(const Import &import, size_t elements) {
  if (import.model.empty())
    throw std::runtime_error(import.messages);
  const Net net(import.model);
  InputOp x = *net.getModel().getOps<InputOp>().begin();
  OutputOp output = *net.getModel().getOps<OutputOp>().begin();
  return net.after("stan-infer-shapes{batch-size=" +
                   std::to_string(elements / countElements(x.getShape())) +
                   (output.getLoss() ? "}" : " loss=mse}"));
}

Example::Example(StringRef text, const Numbers &batch)
    : import(text), net(inferShapes(import, batch.size())),
      store(drawStore(net, getBatchSize(net), 0)) {
  const Net expanded = net.after("stan-expand-layers");
  for (const ParameterOp parameter : expanded.getModel().getOps<ParameterOp>())
    if (const Initializer start = getInitializer(parameter);
        start.kind == "constant")
      llvm::fill(store.parameters[getLayerName(parameter).str()].getValues(),
                 start.scale);
  for (const auto &[name, weight] : import.weights) {
    // A norm whose statistics are fixed has no use for their count.
    if (name.ends_with(".running_count") && !store.parameters.contains(name))
      continue;
    EXPECT_EQ(store.parameters.at(name).getShape().vec(), weight.shape) << name;
    with(name, Numbers(weight.values.begin(), weight.values.end()));
  }
  with("x", batch);
  feedBatch(store, getBatchSize(net), 0, getBatchSize(net));
  feedEpoch(store, Epoch::Dense, 1, 1);
}

Example &Example::with(const std::string &name, const Numbers &values) {
  Tensor &tensor = store.parameters.contains(name) ? store.parameters[name]
                                                   : store.tables.at(name);
  tensor = Tensor(tensor.getShape(), values);
  return *this;
}

const Tensor &Example::predict() {
  net.run(Mode::Evaluate, store);
  return store.variables.at("output");
}

double Example::getLoss() {
  net.run(Mode::Train, store);
  return store.objective;
}

Numbers Example::getGradient(const std::string &parameter) {
  net.after("stan-expand-layers,stan-differentiate").run(Mode::Train, store);
  return store.gradients.at(parameter).getValues().vec();
}
