//===- GradientTest.cpp - Autodiff against finite differences -------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Gradients.h"
#include "test/Interpreter/Checks.h"
#include "test/Support/Dice.h"
#include "test/Support/RandomNet.h"

#include "llvm/ADT/StringExtras.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

using namespace mlir::stan;
using namespace mlir::stan::test;

static constexpr const char *Backward = "stan-expand-layers,stan-differentiate";

//===----------------------------------------------------------------------===//
// Layers
//===----------------------------------------------------------------------===//

/// From `%x`, which is 3x4x5x6 and has a gradient, to `%y`.
static constexpr const char *LayerCases[] = {
    "%y = stan.conv %x {filters = 3, kernel = [2, 3]}",
    R"(%y = stan.conv %x {filters = 2, kernel = 4, padding = "same"})",
    R"(%y = stan.conv %x {filters = 2, kernel = 2, padding = "full"})",
    "%y = stan.conv %x {filters = 2, kernel = 2, padding = [0, 3, 1, 2]}",
    "%y = stan.conv %x {filters = 2, kernel = 2, stride = [2, 3], padding = 1}",
    "%y = stan.conv %x {filters = 2, kernel = 2, dilation = [3, 2]}",
    "%y = stan.conv %x {filters = 6, kernel = 2, groups = 2, bias = false}",
    "%y = stan.conv %x {filters = 8, kernel = 3, groups = 4}",
    "%y = stan.dense %x {units = 3}",
    "%f = stan.flatten %x  %y = stan.dense %f {units = 3, bias = false}",
    "%y = stan.max_pool %x {kernel = 2}",
    "%y = stan.max_pool %x {kernel = 3, stride = 2, padding = 1, ceil = true}",
    "%y = stan.avg_pool %x {kernel = 3, stride = 2, padding = 1, ceil = true}",
    "%y = stan.avg_pool %x {kernel = 3, padding = 1, count_padding = false}",
    "%y = stan.lrn %x {size = 3, alpha = 2, k = 1.5}",
    "%y = stan.lrn %x {size = 2, alpha = 2, beta = 0.4}",
    "%y = stan.lrn %x {size = 4, alpha = 2, within_channel = true}",
    "%m = stan.max_pool %x {kernel = 2}  %y = stan.dropout %m",
    "%y = stan.softmax %x",
    "%y = stan.softmax %x {axis = -2}",
    "%y = stan.log_softmax %x {axis = 3}",
    "%y = stan.conv_transpose %x {filters = 6, kernel = [2, 3], groups = 2}",
    R"(%y = stan.conv_transpose %x {filters = 2, kernel = 3, stride = 2,
                                    padding = 1, output_padding = [1, 0]})",
    R"(%y = stan.conv_transpose %x {filters = 2, kernel = 2, dilation = 3,
                                    output_padding = 2})",
    "%y = stan.max_pool %x {kernel = 2, dilation = 2, padding = 1}",
    "%y = stan.avg_pool %x {kernel = 2, dilation = [2, 3], ceil = true}",
    R"(%s = stan.reshape %x {shape = [0, 4, -1]}
       %c = stan.conv %s {filters = 3, kernel = 4, stride = 2, bias = false}
       %n = stan.batch_norm %c
       %y = stan.max_pool %n {kernel = 2})",
    "%y = stan.batch_norm %x",
    "%y = stan.batch_norm %x {use_running = true}",
    R"(%f = stan.flatten %x
       %y = stan.batch_norm %f {weight = false, epsilon = 0.1})",
    "%y = stan.layer_norm %x",
    "%y = stan.layer_norm %x {axis = 1, bias = false}",
    "%p = stan.parameter {shape = [6, 2]}  %y = stan.matmul %x, %p",
    "%p = stan.parameter {shape = [2, 5]}  %y = stan.matmul %p, %x",
    "%p = stan.parameter {shape = [5]}  %y = stan.matmul %p, %x",
    "%p = stan.parameter {shape = [4, 6, 2]}  %y = stan.matmul %x, %p",
    "%t = stan.transpose %x {order = [0, 1, 3, 2]}  %y = stan.matmul %t, %x",
    "%y = stan.reduce_sum %x {axes = [1, 3]}",
    "%y = stan.reduce_mean %x {axes = [-1], keep_dims = true}",
    "%y = stan.reduce_max %x {axes = [3, 2]}",
    "%y = stan.reduce_min %x {axes = [1]}",
    "%y = stan.reduce_log_sum_exp %x {axes = [2]}",
    "%t = stan.tanh %x  %y = stan.concat %x, %t, %x {axis = 2}",
    "%y = stan.slice %x {axis = 3, start = -2, step = -2}",
    "%y = stan.pad %x {before = [1, 0], after = [2, 1], value = 3}",
    R"(%y = stan.pad %x {before = [1, 0], after = [4, 1], mode = "reflect"})",
    R"(%y = stan.pad %x {before = [2, 0, 1], after = [0, 1, 3], mode = "edge"})",
    R"(%t = stan.tanh %x
       %s = stan.sigmoid_cross_entropy %x, %t
       %y = stan.reshape %s {shape = [0, 1]})",
    "%y = stan.relu %x",
    "%y = stan.tanh %x",
    "%y = stan.neg %x",
    "%s = stan.sigmoid %x  %y = stan.log %s",
    "%e = stan.exp %x  %y = stan.sqrt %e",
    "%y = stan.mul %x, %x",
    "%p = stan.parameter {shape = [4, 1, 1]}  %y = stan.add %p, %x",
    "%p = stan.parameter {shape = [6]}  %y = stan.sub %x, %p",
    "%p = stan.parameter {shape = []}  %y = stan.mul %p, %x",
    "%p = stan.parameter {shape = [5, 1], constant = 1}  %y = stan.div %x, %p",
    "%a = stan.avg_pool %x {kernel = [5, 6]}  %y = stan.mul %x, %a",
    R"(%w = stan.parameter {shape = [4, 4, 2, 2]}
       %c = stan.conv %x, %w {filters = 4, kernel = 2}
       %y = stan.conv %c, %w {filters = 4, kernel = 2})",
    R"(%w = stan.parameter {shape = [2, 120]}
       %t = stan.tanh %x
       %a = stan.dense %x, %w {units = 2}
       %b = stan.dense %t, %w {units = 2}
       %y = stan.mul %a, %b)",
};

static Net wrapLayers(const std::string &layers, const std::string &loss) {
  return Net(R"(stan.model "layers" {
                  %input = stan.input {shape = [4, 5, 6]}
                  %offset = stan.parameter {shape = [3, 4, 5, 6]}
                  %x = stan.add %input, %offset
             )" +
             layers + "\nstan.output %y }")
      .after("stan-infer-shapes{batch-size=3 loss=" + loss + "}");
}

TEST(Gradients, OfEachLayer) {
  for (const char *layers : LayerCases) {
    SCOPED_TRACE(layers);
    const Net net = wrapLayers(layers, "mse");
    EXPECT_GT(checkGradients(net, drawBatch(net, 0)), 1e-6);
  }
}

TEST(Gradients, OfLossesAgainstLabels) {
  for (const char *loss : {"cross-entropy", "mse"}) {
    SCOPED_TRACE(loss);
    const std::string labels =
        loss == std::string("mse") ? "%labels = stan.labels\n" : "";
    const Net net = wrapLayers(labels + "%y = stan.flatten %x", loss);
    EXPECT_GT(checkGradients(net, drawBatch(net, 0)), 1e-6);
  }
}

TEST(Gradients, OfRandomNets) {
  for (uint64_t seed = 0; seed < countSeeds(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}:\n{}", seed, writeRandomNet(seed)));
    const Net net = Net(writeRandomNet(seed)).after("stan-infer-shapes");
    checkGradients(net, drawBatch(net, seed));
  }
}

/// The gradient of the sum of `layers` at each of `points`, which are `%p`.
static std::vector<double> getSlopes(const std::string &layers,
                                     const std::vector<double> &points) {
  const Net net = Net(fmt::format(R"(stan.model "kinks" {{
            %x = stan.input {{shape = [{0}]}}
            %zero = stan.constant {{value = 0}}
            %parameter = stan.parameter {{shape = [{0}]}}
            %p = stan.add %x, %parameter
            %y = stan.{1}
            %loss = stan.reduce_sum %y {{axes = [1]}}
            stan.output %y, %loss
          }})",
                                  points.size(), layers))
                      .after("stan-infer-shapes{batch-size=1}");
  Store store = drawBatch(net, 0);
  store.tables["x"] = Tensor::filled({1, std::ssize(points)}, 0);
  store.parameters["parameter"] = Tensor(std::ssize(points), points);
  net.after(Backward).run(Mode::Train, store);
  return store.gradients["parameter"].getValues();
}

TEST(Gradients, AtKinksArePyTorchs) {
  EXPECT_TRUE(areClose(getSlopes("abs %p", {-1, 0, 1}), {-1, 0, 1}));
  EXPECT_TRUE(areClose(getSlopes("leaky_relu %p", {0, 1}), {0.01, 1}));
  EXPECT_TRUE(areClose(getSlopes("elu %p {alpha = 2}", {0, 1}), {2, 1}));
  EXPECT_TRUE(areClose(getSlopes("prelu %p, %zero", {0, 1}), {0, 1}));
  EXPECT_TRUE(
      areClose(getSlopes("clip %p {min = 0, max = 6}", {0, 1, 6}), {0, 1, 0}));
  EXPECT_TRUE(
      areClose(getSlopes("hard_sigmoid %p", {-3, 0, 3}), {0, 1.0 / 6, 0}));
  EXPECT_TRUE(areClose(getSlopes("hard_swish %p", {-4, -3, 0, 3, 4}),
                       {0, 0, 0.5, 1, 1}));
  EXPECT_TRUE(areClose(getSlopes("max %p, %zero", {-1, 0, 1}), {0, 0.5, 1}));
  EXPECT_TRUE(areClose(getSlopes("min %zero, %p", {-1, 0, 1}), {1, 0.5, 0}));
  EXPECT_TRUE(areClose(getSlopes("pow %p, %zero", {0, 2}), {0, 0}));
  EXPECT_TRUE(areClose(
      getSlopes("reduce_max %p {axes = [1], keep_dims = true}", {2, 1, 2}),
      {0.5, 0, 0.5}));
}

TEST(Gradients, MepropKeepsTheLargestOfEachSample) {
  const Net net = wrapLayers("%h = stan.dense %x {units = 9}\n"
                             "%y = stan.tanh %h",
                             "mse");
  Store dense = drawBatch(net, 0);
  feedBatch(dense, getBatchSize(net), 0, 1);
  Store thinned = dense;
  net.after(Backward).run(Mode::Train, dense);
  thinned.feeds["meprop"] = 4;
  net.after("stan-meprop{count=4 layers=h}")
      .after(Backward)
      .run(Mode::Train, thinned);

  // With one sample, the bias's gradient is that of the outputs.
  Tensor expected = dense.gradients.at("h.bias");
  const auto all = llvm::to_vector(expected.getValues());
  for (double &value : expected.getValues())
    if (llvm::count_if(all, [&](double other) {
          return std::abs(other) > std::abs(value);
        }) >= 4)
      value = 0;
  EXPECT_EQ(llvm::count(expected.getValues(), 0), 5);
  EXPECT_TRUE(areClose(thinned.gradients.at("h.bias").getValues(),
                       expected.getValues()));
}

TEST(Gradients, TreatReusedOutputsAsComputed) {
  const Net net = wrapLayers("%c = stan.conv %x {filters = 3, kernel = 2}\n"
                             "%y = stan.tanh %c",
                             "mse");
  Store dense = drawBatch(net, 0);
  Store reusing = dense;
  net.after(Backward).run(Mode::Train, dense);
  const Net guarded = net.after("stan-memoize").after(Backward);
  for (const Epoch kind : {Epoch::Measuring, Epoch::Reusing}) {
    feedEpoch(reusing, kind, 1, 2);
    guarded.run(Mode::Train, reusing);
  }
  EXPECT_GT(reusing.variables["skipped"].getValues()[0], 0.2);
  EXPECT_TRUE(areClose(reusing.gradients, dense.gradients));
}

//===----------------------------------------------------------------------===//
// Primitives
//===----------------------------------------------------------------------===//

namespace {
/// `op` may use the parameters `%a` and `%b`, which are positive; `%signed`,
/// like `%a` but of both signs; `%mask`, `%never`, `%many`, `%labels` and
/// `%tokens`.
struct PrimitiveCase {
  std::string op;
  std::vector<int64_t> a, b, result;
  /// The results after the first.
  const char *moreTypes = "";
};
} // namespace

static std::vector<PrimitiveCase> getPrimitiveCases() {
  auto window = [](int groups) {
    return fmt::format("window = #stan.window<kernel = [2, 3], stride = [2, 1],"
                       "dilation = [1, 2], before = [1, 0], after = [0, 1],"
                       "groups = {}>",
                       groups);
  };
  std::vector<PrimitiveCase> cases = {
      {"select %mask, %a, %b", {2, 3}, {3}, {2, 3}},
      {"reuse %never, %signed, %a", {2, 3}, {}, {2, 3}, ", tensor<2x3xi1>"},
      {"probe %signed, %many, %many {distance = 99 : i32}", {2, 3}, {}, {2, 3}},
      {"thin %signed, %many", {2, 3}, {}, {2, 3}},
      {"broadcast %a {dimensions = array<i64: 0, 2>}", {2, 4}, {}, {2, 3, 4}},
      {"reshape %a {shape = [3, 4]}", {2, 6}, {}, {3, 4}},
      {"transpose %a {order = [2, 0, 1]}", {2, 3, 4}, {}, {4, 2, 3}},
      {"restride %a {axis = 1, start = 7, step = -3, spacing = 2, fill = 1}",
       {2, 4},
       {},
       {2, 5}},
      {"lookup %a, %tokens", {3, 2, 1, 1}, {}, {2, 2, 1, 2}},
      {"pick %a, %labels", {2, 3}, {}, {2}},
      {"window_sum %a {" + window(1) + "}", {2, 5, 6}, {}, {2, 3, 3}},
      {"window_max %a {" + window(1) + "}",
       {2, 5, 6},
       {},
       {2, 3, 3},
       ", tensor<2x3x3xi8>"},
  };
  for (const std::string op :
       {"relu", "sigmoid", "tanh", "neg", "exp", "abs", "erf", "softplus",
        "hard_swish", "leaky_relu", "elu", "hard_sigmoid", "gelu"})
    cases.push_back({op + " %signed", {2, 3}, {}, {2, 3}});
  for (const char *op :
       {"gelu %a {approximate = true}",
        "clip %signed {min = -0.125, max = 0.1}",
        "leaky_relu %signed {slope = -2}", "elu %signed {alpha = -2}",
        "hard_sigmoid %signed {alpha = 4}", "prelu %signed, %b",
        "where %signed, %a, %b"})
    cases.push_back({op, {4, 3}, {3}, {4, 3}});
  for (const std::string op : {"log", "sqrt"})
    cases.push_back({op + " %a", {2, 3}, {}, {2, 3}});
  for (const std::string op : {"add", "sub", "mul", "div", "pow", "min", "max"})
    cases.push_back({op + " %a, %b", {2, 1, 3}, {4, 1}, {2, 4, 3}});
  for (const std::string combiner : {"sum", "log_sum_exp", "max"})
    cases.push_back({"reduce %a {dimensions = array<i64: 0, 2>, combiner = "
                     "#stan.combiner<" +
                         combiner + ">}",
                     {2, 3, 4},
                     {},
                     {3}});

  const PrimitiveCase layers[] = {
      {"", {2, 3, 2, 2}, {5, 3, 2, 2}, {2, 5}},
      {", " + window(2), {2, 4, 5, 6}, {6, 2, 2, 3}, {2, 6, 3, 3}}};
  for (const auto &[attributes, x, w, y, unused] : layers) {
    auto product = [rest = attributes](std::string_view role) {
      return fmt::format("product %a, %b {{role = #stan.role<{}>{}}}", role,
                         rest);
    };
    cases.push_back({product("forward"), x, w, y});
    cases.push_back({product("input_grad"), y, w, x});
    cases.push_back({product("weight_grad"), y, x, w});
  }
  return cases;
}

static std::string formatType(llvm::ArrayRef<int64_t> shape,
                              std::string_view element = "f32") {
  std::string sizes;
  for (const int64_t size : shape)
    sizes += fmt::format("{}x", size);
  return fmt::format("tensor<{}{}>", sizes, element);
}

static Net wrapPrimitive(const PrimitiveCase &given) {
  const std::map<std::string, std::string> types = {
      {"%a", formatType(given.a)},
      {"%b", formatType(given.b)},
      {"%signed", formatType(given.a)},
      {"%mask", formatType(given.result, "i1")},
      {"%never", formatType(given.result, "i1")},
      {"%many", "tensor<f32>"},
      {"%tokens", "tensor<2x2xf32>"},
      {"%labels", "tensor<2xi32>"}};
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(given.op, words, " ,");
  std::vector<std::string> operands;
  for (const llvm::StringRef word : words)
    if (word.starts_with("%"))
      operands.push_back(types.at(word.str()));

  return Net(fmt::format(
      R"(stan.model "primitive" {{
           %a = stan.parameter {{shape = [{a}], constant = 1}} : {A}
           %b = stan.parameter {{shape = [{b}], constant = 1}} : {B}
           %weights = stan.feed : {Y}
           %labels = stan.feed : tensor<2xi32>
           %tokens = stan.feed : tensor<2x2xf32>
           stan.step "train" {{
             %one = stan.constant {{value = 1}} : tensor<f32>
             %many = stan.constant {{value = 99}} : tensor<f32>
             %signed = stan.sub %a, %one : ({A}, tensor<f32>) -> {A}
             %mask = stan.less %weights, %one : ({Y}, tensor<f32>) -> {Mask}
             %never = stan.less %weights, %weights : ({Y}, {Y}) -> {Mask}
             %y:{count} = stan.{op} : ({operands}) -> ({Y}{more})
             stan.minimize %y#0, %weights : {Y}
           }}
         }})",
      fmt::arg("a", fmt::join(given.a, ", ")), fmt::arg("A", types.at("%a")),
      fmt::arg("b", fmt::join(given.b, ", ")), fmt::arg("B", types.at("%b")),
      fmt::arg("Y", formatType(given.result)),
      fmt::arg("Mask", types.at("%mask")), fmt::arg("op", given.op),
      fmt::arg("count", *given.moreTypes ? 2 : 1),
      fmt::arg("operands", fmt::join(operands, ", ")),
      fmt::arg("more", given.moreTypes)));
}

TEST(Gradients, OfEveryOpThatHasARule) {
  std::set<std::string> uncovered;
  for (const mlir::RegisteredOperationName op :
       getContext().getRegisteredOperationsByDialect("stan"))
    if (op.hasInterface<GradientRule>())
      uncovered.insert(op.stripDialect().str());
  ASSERT_TRUE(uncovered.contains("product"));
  // Its rule holds only for the input's own statistics, which the layers give.
  uncovered.erase("normalize");

  for (const PrimitiveCase &given : getPrimitiveCases()) {
    SCOPED_TRACE(given.op);
    const Net net = wrapPrimitive(given);
    Store store = drawStore(net, 0, 0);
    if (!llvm::StringRef(given.op).contains("%b"))
      store.parameters.erase("b");
    Dice dice(2);
    store.feeds["weights"] = Tensor::generate(
        given.result, [&](auto) { return 1 + dice.uniform(); });
    store.feeds["labels"] = Tensor(2, {2, 0});
    store.feeds["tokens"] = Tensor({2, 2}, {2, 0, 2, 1});
    EXPECT_GT(checkGradients(net, store), 1e-6);
    uncovered.erase(given.op.substr(0, given.op.find(' ')));
  }
  EXPECT_EQ(uncovered, std::set<std::string>());
}
