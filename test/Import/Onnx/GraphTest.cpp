//===- GraphTest.cpp - Batches, weights and bad ONNX graphs ---------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Harness.h"

#include <gtest/gtest.h>

#include <cmath>
#include <filesystem>
#include <fstream>

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::test;
namespace fs = std::filesystem;
using Numbers = std::vector<double>;

static testing::AssertionResult contains(StringRef text, StringRef part) {
  return testing::AssertionResult(text.contains(part)) << text.str();
}

static testing::AssertionResult
refuses(const GraphBuilder &graph, StringRef why, StringRef path = "net.onnx") {
  const Imported imported(graph.model, path);
  if (imported)
    return testing::AssertionFailure() << "it is imported";
  return contains(imported.diagnostics, why);
}

/// The result for an input that holds 0, 1, 2 and so on.
static Numbers runOnCounts(const GraphBuilder &graph, ArrayRef<int64_t> shape) {
  double next = 0;
  const Tensor input =
      Tensor::generate(shape, [&](interpreter::Index) { return next++; });
  return Imported(graph.model).run(input).getValues().vec();
}

TEST(OnnxBatch, IsFreedFromConstantShapes) {
  for (const int64_t batch : {1, 2, 8}) {
    GraphBuilder graph({batch, 4});
    graph.integers("rows", {2 * batch, 2});
    graph.integers("back", {batch, -1});
    graph.integers("axes", {1});
    graph.node("pairs", "Reshape", {"x", "rows"})
        .node("sums", "ReduceSum", {"pairs", "axes"})
        .node("y", "Reshape", {"sums", "back"});
    EXPECT_EQ(runOnCounts(graph, {3, 4}), (Numbers{1, 5, 9, 13, 17, 21}));
  }
}

TEST(OnnxBatch, MayLieInsideADimension) {
  for (const int64_t batch : {1, 2}) {
    GraphBuilder graph({batch, 2, 3});
    graph.integers("merged", {2 * batch, 3});
    graph.integers("apart", {2, batch, 3});
    graph.node("time_first", "Transpose", {"x"}).withList("perm", {1, 0, 2});
    graph.node("rows", "Reshape", {"time_first", "merged"})
        .node("again", "Reshape", {"rows", "apart"})
        .node("y", "ReduceMax", {"again"})
        .withList("axes", {0, 2})
        .with("keepdims", 0);
    EXPECT_EQ(runOnCounts(graph, {3, 2, 3}), (Numbers{5, 11, 17}));
  }
}

TEST(OnnxBatch, GetsACopyOfATokenForEachSample) {
  GraphBuilder graph({0, 2});
  graph.floats("token", {1, 1}, {7});
  graph.integers("one", {1});
  graph.node("n", "Shape", {"x"}).with("end", 1);
  graph.node("shape", "Concat", {"n", "one"}).with("axis", 0);
  graph.node("tokens", "Expand", {"token", "shape"});
  graph.node("y", "Concat", {"tokens", "x"}).with("axis", 1);
  EXPECT_EQ(runOnCounts(graph, {2, 2}), (Numbers{7, 0, 1, 7, 2, 3}));
}

TEST(OnnxBatch, IsNotMixedOrUsedAsANumber) {
  GraphBuilder mean({0, 2});
  mean.node("mean", "ReduceMean", {"x"}).node("y", "Sub", {"x", "mean"});
  EXPECT_TRUE(refuses(mean, "op ReduceMean along the batch: 'mean'"));

  GraphBuilder number({0, 2});
  number.node("shape", "Shape", {"x"})
      .node("sizes", "Cast", {"shape"})
      .with("to", 1);
  number.node("y", "Div", {"x", "sizes"});
  EXPECT_TRUE(refuses(number, "op Cast on the batch size: 'sizes'"));

  GraphBuilder pairs({0, 2});
  pairs.node("y", "Gemm", {"x", "x"}).with("transB", 1);
  EXPECT_TRUE(refuses(pairs, "op Gemm that mixes the samples of a batch: 'y'"));

  GraphBuilder shuffled({4, 6});
  shuffled.integers("shape", {3, 8});
  EXPECT_TRUE(refuses(shuffled.node("y", "Reshape", {"x", "shape"}),
                      "op Reshape that mixes"));
}

/// Rows of three tokens, of which "vectors" has ten times each.
static GraphBuilder embedTokens(int64_t batch) {
  GraphBuilder graph({batch, 3});
  graph.model.mutable_graph()
      ->mutable_input(0)
      ->mutable_type()
      ->mutable_tensor_type()
      ->set_elem_type(onnx::TensorProto::INT64);
  graph.floats("table", {6, 1}, {0, 10, 20, 30, 40, 50});
  graph.integers("one", {1});
  graph.node("rows", "Gather", {"table", "x"})
      .node("vectors", "Flatten", {"rows"});
  return graph;
}

TEST(OnnxMasks, AreMadeFromTokensAndCounted) {
  GraphBuilder graph = embedTokens(0);
  graph.node("kept", "Greater", {"x", "one"})
      .node("ones", "Cast", {"kept"})
      .with("to", onnx::TensorProto::INT64);
  graph.node("count", "ReduceSum", {"ones", "one"})
      .node("fill", "Cast", {"count"})
      .with("to", onnx::TensorProto::FLOAT);
  graph.node("y", "Where", {"kept", "vectors", "fill"});
  EXPECT_EQ(runOnCounts(graph, {2, 3}), (Numbers{1, 1, 20, 30, 40, 50}));
}

TEST(OnnxMasks, MayHaveTheBatchThatWasTraced) {
  GraphBuilder graph = embedTokens(4);
  graph.floats("seven", {}, {7});
  graph.integers("traced", {4, 3});
  graph.node("fill", "Expand", {"seven", "traced"})
      .node("is_one", "Equal", {"x", "one"})
      .node("y", "Where", {"is_one", "fill", "vectors"});
  EXPECT_EQ(runOnCounts(graph, {2, 3}), (Numbers{0, 7, 20, 30, 40, 50}));
}

TEST(OnnxMasks, ThatHideAllGiveZeroIfTheyAreInfinite) {
  for (const float fill : {-INFINITY, -1e9F}) {
    GraphBuilder graph = embedTokens(0);
    graph.floats("fill", {}, {fill});
    graph.integers("three", {3});
    graph.node("hides", "Less", {"x", "three"})
        .node("mask", "Where", {"hides", "fill", "vectors"})
        .node("twice", "Add", {"mask", "mask"})
        .node("y", "Softmax", {"twice"});
    const double share = std::isinf(fill) ? 0 : 1.0 / 3;
    const Numbers shares = runOnCounts(graph, {2, 3});
    EXPECT_NEAR(shares[0], share, 1e-7);
    EXPECT_NEAR(shares[5], 1, 1e-7);
  }
}

TEST(OnnxMasks, RefuseWhatFloatsWouldGetWrong) {
  EXPECT_TRUE(refuses(embedTokens(0).node("y", "Div", {"x", "x"}),
                      "op Div on integers or truth values (input 0): 'y'"));
  EXPECT_TRUE(refuses(embedTokens(0)
                          .node("y", "Cast", {"vectors"})
                          .with("to", onnx::TensorProto::INT64),
                      "op Cast from floats to integers: 'y'"));
  EXPECT_TRUE(refuses(embedTokens(0).node("y", "Add", {"x", "one"}),
                      "an output that is not float32: 'y'"));
  GraphBuilder large = embedTokens(0);
  large.integers("odd", {(1 << 24) + 1});
  EXPECT_TRUE(refuses(large.node("y", "Equal", {"x", "odd"}),
                      "op Equal on integers over 2^24: 'y'"));

  GraphBuilder unread = embedTokens(0);
  unread.model.mutable_graph()->clear_node();
  EXPECT_TRUE(refuses(
      unread.node("y", "Cast", {"x"}).with("to", onnx::TensorProto::FLOAT),
      "an input of tokens that no embedding reads: 'x'"));
}

TEST(OnnxPools, DoNotCountTheOverhang) {
  GraphBuilder graph({0, 1, 5});
  graph.node("y", "AveragePool", {"x"})
      .withList("kernel_shape", {2})
      .withList("strides", {2})
      .with("ceil_mode", 1)
      .with("count_include_pad", 1);
  const Tensor input({1, 1, 5}, {1, 2, 3, 4, 5});
  Imported imported(graph.model);
  EXPECT_EQ(imported.run(input).getValues().vec(), (Numbers{1.5, 3.5, 5}));
  EXPECT_EQ(Imported(imported.exportAgain()).run(input).getValues().vec(),
            (Numbers{1.5, 3.5, 5}));
}

TEST(OnnxPools, RoundDownWithoutCeilMode) {
  GraphBuilder graph({0, 1, 112, 112});
  graph.node("y", "MaxPool", {"x"})
      .withList("kernel_shape", {3, 3})
      .withList("strides", {2, 2})
      .withList("pads", {1, 1, 1, 1});
  EXPECT_EQ(runOnCounts(graph, {1, 1, 112, 112}).size(), 56U * 56);
}

/// Resizes an input that holds 0, 1, 2 and so on by `scales`.
static Numbers resizeCounts(ArrayRef<int64_t> shape, ArrayRef<float> scales,
                            StringRef mode = "nearest",
                            StringRef coordinateMode = "asymmetric") {
  GraphBuilder graph(shape);
  graph.floats("scales", std::ssize(scales), scales)
      .set_doc_string(FrozenMark.str());
  graph.node("y", "Resize", {"x", "", "scales"})
      .withWord("mode", mode)
      .withWord("nearest_mode", "floor")
      .withWord("coordinate_transformation_mode", coordinateMode);
  return runOnCounts(graph, shape);
}

TEST(OnnxResize, ResamplesAnyAxisButTheBatch) {
  EXPECT_EQ(resizeCounts({1, 2, 2}, {1, 1, 2}),
            (Numbers{0, 0, 1, 1, 2, 2, 3, 3}));
  EXPECT_EQ(resizeCounts({1, 1, 4}, {1, 1, 1.5}), (Numbers{0, 0, 1, 2, 2, 3}));
  EXPECT_EQ(resizeCounts({1, 1, 5}, {1, 1, 0.5}), (Numbers{0, 2}));
  EXPECT_EQ(resizeCounts({1, 1, 1, 2}, {1, 2, 2, 1}),
            (Numbers{0, 1, 0, 1, 0, 1, 0, 1}));
  EXPECT_EQ(resizeCounts({1, 1, 2}, {1, 1, 2}, "linear", "half_pixel"),
            (Numbers{0, 0.25, 0.75, 1}));
  EXPECT_EQ(resizeCounts({1, 1, 2}, {1, 1, 1.5}, "linear", "align_corners"),
            (Numbers{0, 0.5, 1}));
  EXPECT_THROW(resizeCounts({1, 1, 2}, {2, 1, 1}), std::runtime_error);
}

TEST(OnnxWeights, ThatOnlyScaleTheInputAreFrozen) {
  GraphBuilder graph({0, 1});
  for (const StringRef name : {"mean", "std", "shared", "gain"})
    graph.floats(name, {1}, {2});
  graph.node("a", "Sub", {"x", "mean"})
      .node("b", "Div", {"a", "std"})
      .node("c", "Mul", {"b", "shared"})
      .node("d", "Relu", {"c"})
      .node("e", "Mul", {"d", "shared"})
      .node("y", "Mul", {"gain", "e"});
  Imported imported(graph.model);
  for (const std::string name : {"mean", "std"})
    EXPECT_TRUE(contains(imported.print(),
                         "%" + name + " = stan.parameter {frozen = true"));
  EXPECT_EQ(imported.model->possibleBuffers,
            (std::vector<std::string>{"shared", "gain"}));
}

TEST(OnnxWeights, OfAGateOrAPositionalEmbeddingAreTrained) {
  GraphBuilder graph({0, 2, 2});
  graph.floats("gate", {2}, {1, 2});
  graph.floats("position", {2, 2}, {1, 2, 3, 4});
  graph.node("factor", "Sigmoid", {"gate"})
      .node("gated", "Mul", {"x", "factor"})
      .node("y", "Add", {"gated", "position"});
  EXPECT_FALSE(contains(Imported(graph.model).print(), "frozen"));
}

TEST(OnnxExport, KeepsHowLayersTrain) {
  GraphBuilder graph = embedTokens(0);
  onnx::GraphProto &proto = *graph.model.mutable_graph();
  for (const StringRef name : {"weight", "bias", "mean", "variance"})
    graph.floats(name, {3}, {1, 1, 1});
  graph.node("fixed", "Identity", {"vectors"})
      .node("y", "BatchNormalization",
            {"fixed", "weight", "bias", "mean", "variance"});
  proto.mutable_node(0)->set_doc_string("padding_idx=-2");
  proto.mutable_node(2)->set_doc_string("detach");
  proto.mutable_node(3)->set_doc_string("use_running");
  const std::string text =
      Imported(Imported(graph.model).exportAgain()).print();
  for (const StringRef part :
       {"padding_idx = 4", "stan.detach", "use_running = true"})
    EXPECT_TRUE(contains(text, part));
}

TEST(OnnxExport, AveragesWithTheMirrorImage) {
  GraphBuilder scores({0, 1, 2, 2});
  scores.floats("w", {1, 4}, {1, 10, 100, 1000});
  scores.node("row", "Flatten", {"x"})
      .node("y", "Gemm", {"row", "w"})
      .with("transB", 1);
  GraphBuilder image({0, 1, 2, 2});
  image.floats("weight", {2}, {1, 3});
  image.node("y", "Mul", {"x", "weight"});
  auto predict = [](const GraphBuilder &graph) {
    Imported imported(graph.model);
    imported.model->module->walk(
        [](InputOp input) { input.setTestFlip(true); });
    return Imported(imported.exportAgain())
        .run({{1, 1, 2, 2}, {1, 3, 5, 7}})
        .getValues()
        .vec();
  };
  EXPECT_EQ(predict(scores), (Numbers{6622}));
  // An image is mirrored back.
  EXPECT_EQ(predict(image), (Numbers{2, 6, 10, 14}));
}

TEST(OnnxWeights, KeepTheirNamesAndAreSharedOrFrozen) {
  GraphBuilder graph({0, 1});
  for (const StringRef name : {"tied", "bn.weight", "bn.bias",
                               "bn.running_mean", "bn.running_var", "unused"})
    graph.floats(name, {1}, {2});
  graph.floats("number", {}, {3});
  graph.node("a", "Mul", {"x", "tied"})
      .node("b", "BatchNormalization",
            {"a", "bn.weight", "bn.bias", "bn.running_mean", "bn.running_var"})
      .node("c", "Add", {"b", "tied"})
      .node("y", "Mul", {"c", "number"});
  Imported imported(graph.model);
  EXPECT_TRUE(contains(imported.print(), "%bn = stan.batch_norm %a\n"));
  EXPECT_TRUE(contains(imported.print(), "%c = stan.add %bn, %tied\n"));
  EXPECT_TRUE(llvm::equal(llvm::make_first_range(imported.model->weights),
                          std::array{"bn.bias", "bn.running_mean",
                                     "bn.running_var", "bn.weight", "tied"}));
}

TEST(OnnxWeights, MustBeWholeAndFinite) {
  auto multiplyBy = [](ArrayRef<int64_t> shape, ArrayRef<float> values) {
    GraphBuilder graph({0, 2});
    graph.floats("w", shape, values);
    return graph.node("y", "Mul", {"x", "w"});
  };
  EXPECT_TRUE(refuses(multiplyBy({2}, {1}),
                      "'w' is 2, but has 4 bytes of data, not 8"));
  EXPECT_TRUE(refuses(multiplyBy({2}, {1, NAN}), "'w' holds NaN"));
  EXPECT_TRUE(refuses(multiplyBy({1 << 20, 1 << 20}, {}),
                      "'w' takes the model's tensors over the limit"));
  EXPECT_TRUE(refuses(multiplyBy({-2}, {}), "impossible shape"));
  EXPECT_TRUE(
      refuses(multiplyBy({3}, {1, 2, 3}), "'y' cannot broadcast Nx2 with 3"));
}

TEST(OnnxWeights, MayBeExternalButOnlyInTheModelsFolder) {
  const fs::path root =
      fs::path(testing::TempDir()) / ("stan-onnx-" + std::to_string(getpid()));
  fs::create_directories(root / "model/data");
  const float values[] = {0, 2, 3};
  for (const char *name : {"model/data/w", "outside"})
    std::ofstream(root / name)
        .write(reinterpret_cast<const char *>(values), sizeof(values));
  fs::create_symlink(root / "outside", root / "model/link");
  const std::string path = root / "model/net.onnx";
  auto readFrom = [](const std::string &location, const char *offset = "4") {
    GraphBuilder graph({0, 2});
    onnx::TensorProto &tensor = graph.floats("w", {2}, {});
    tensor.set_data_location(onnx::TensorProto::EXTERNAL);
    for (auto [key, value] :
         {std::pair{"location", location.c_str()}, {"offset", offset}}) {
      onnx::StringStringEntryProto &entry = *tensor.add_external_data();
      entry.set_key(key);
      entry.set_value(value);
    }
    return graph.node("y", "Mul", {"x", "w"});
  };
  EXPECT_EQ(Imported(readFrom("data/w").model, path)
                .run({{1, 2}, {1, 1}})
                .getValues()
                .vec(),
            (Numbers{2, 3}));
  for (const std::string &location :
       std::vector<std::string>{"../outside", "link", root / "outside"})
    EXPECT_TRUE(
        refuses(readFrom(location), "outside the model's folder", path));
  EXPECT_TRUE(refuses(readFrom("data/w", "8"), "truncated", path));
  EXPECT_TRUE(refuses(readFrom("data"), "not a regular file", path));
  EXPECT_TRUE(refuses(readFrom("absent"), "cannot be read", path));
  fs::remove_all(root);
}

TEST(OnnxGraph, ListsAllThatIsUnsupportedAtOnce) {
  GraphBuilder graph({0, 2});
  graph.node("a", "Sin", {"x"}).node("b", "Relu", {"a"}).with("slope", 1);
  graph.node("c", "Sin", {"b"}).node("d", "Mod", {"c", "c"}).with("fmod", 1);
  EXPECT_EQ(Imported(graph.model).diagnostics,
            "'net.onnx' uses what STAN does not support:\n"
            "  op Sin: 'a', 'c'\n"
            "  attribute slope of Relu: 'b'\n"
            "  attribute fmod = 1 of Mod: 'd'\n");
}

TEST(OnnxGraph, MustBeWellFormed) {
  EXPECT_TRUE(refuses(GraphBuilder({0, 2})
                          .node("a", "Add", {"x", "b"})
                          .node("b", "Relu", {"a"}),
                      "cycle"));
  EXPECT_TRUE(refuses(GraphBuilder({0, 2}).node("a", "Relu", {"z"}),
                      "'a' uses 'z', which nothing makes"));
  EXPECT_TRUE(
      refuses(GraphBuilder({0, 2}).node("x", "Relu", {"x"}), "which exists"));
  EXPECT_TRUE(refuses(GraphBuilder({0, 2}).node("a", "Add", {"x"}),
                      "wrong number of inputs"));
  EXPECT_TRUE(
      refuses(GraphBuilder({0, 0}).node("a", "Relu", {"x"}), "are dynamic"));
}

TEST(OnnxGraph, FoldsNoHugeConstant) {
  GraphBuilder graph({0, 2});
  graph.integers("shape", {1 << 20, 1 << 20});
  graph.node("huge", "ConstantOfShape", {"shape"}).node("y", "Relu", {"x"});
  EXPECT_TRUE(
      refuses(graph, "'huge' would make a constant of 1048576x1048576"));
}

TEST(OnnxGraph, IsRefusedWhereverItIsCut) {
  GraphBuilder graph({0, 2});
  graph.floats("w", {2}, {1, 2});
  const std::string bytes =
      graph.node("y", "Mul", {"x", "w"}).model.SerializeAsString();
  MLIRContext context(MLIRContext::Threading::DISABLED);
  size_t errors = 0;
  const ScopedDiagnosticHandler counter(&context, [&](Diagnostic &diagnostic) {
    errors += diagnostic.getSeverity() == DiagnosticSeverity::Error;
  });
  for (size_t size = 0; size <= bytes.size(); ++size)
    EXPECT_EQ(succeeded(importOnnx(StringRef(bytes).take_front(size),
                                   "net.onnx", context)),
              size == bytes.size());
  EXPECT_EQ(errors, bytes.size());
}
