//===- NodeTest.cpp - Runs ONNX's own node tests --------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A model has one input, whose first dimension is the batch, and one output.
// So each output of a test is tried in up to three forms, and none may give a
// wrong value: with the first input as the data, and with it as a weight or a
// constant, which may have any rank and be cut along any axis.
//
//===----------------------------------------------------------------------===//

#include "Harness.h"
#include "test/Support/Dice.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

#include <gtest/gtest.h>

#include <cmath>
#include <filesystem>
#include <fstream>

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::test;
using onnx::TensorProto;
namespace fs = std::filesystem;

static constexpr int DamagedCopies = 20;

namespace {
enum class Form { Data, Weight, Constant };

struct NodeCase {
  explicit NodeCase(const fs::path &folder);

  onnx::ModelProto model;
  std::vector<TensorProto> inputs;
  std::vector<TensorProto> outputs;
};

struct Tally {
  int passed = 0;
  int total = 0;
};
} // namespace

static std::string readFile(const fs::path &path) {
  std::ifstream stream(path, std::ios::binary);
  return {std::istreambuf_iterator(stream), {}};
}

/// Sequences and optionals become tensors of no type, which are refused.
static std::vector<TensorProto> readTensors(
    const std::string &stem,
    const google::protobuf::RepeatedPtrField<onnx::ValueInfoProto> &values) {
  std::vector<TensorProto> tensors;
  for (const onnx::ValueInfoProto &value : values) {
    const std::string path = stem + std::to_string(tensors.size()) + ".pb";
    TensorProto &tensor = tensors.emplace_back();
    if (value.type().has_tensor_type()) {
      EXPECT_TRUE(tensor.ParseFromString(readFile(path)));
    }
    tensor.set_name(value.name());
  }
  return tensors;
}

NodeCase::NodeCase(const fs::path &folder) {
  EXPECT_TRUE(model.ParseFromString(readFile(folder / "model.onnx")));
  inputs =
      readTensors(folder / "test_data_set_0/input_", model.graph().input());
  outputs =
      readTensors(folder / "test_data_set_0/output_", model.graph().output());
}

template <class Element>
static std::vector<double> decode(const std::string &bytes) {
  std::vector<Element> elements(bytes.size() / sizeof(Element));
  std::ranges::copy(bytes, reinterpret_cast<char *>(elements.data()));
  return {elements.begin(), elements.end()};
}

/// Empty for the types that the tests of supported ops do not give.
static std::vector<double> getValues(const TensorProto &tensor) {
  switch (tensor.data_type()) {
  case TensorProto::FLOAT:
    return decode<float>(tensor.raw_data());
  case TensorProto::DOUBLE:
    return decode<double>(tensor.raw_data());
  case TensorProto::INT64:
    return decode<int64_t>(tensor.raw_data());
  case TensorProto::INT32:
    return decode<int32_t>(tensor.raw_data());
  case TensorProto::BOOL:
  case TensorProto::UINT8:
    return decode<uint8_t>(tensor.raw_data());
  default:
    return {};
  }
}

/// Outside `Form::Data`, the result is added to a batch of one row of zeros.
static onnx::ModelProto arrange(const NodeCase &test, const TensorProto &output,
                                Form form) {
  GraphBuilder builder({0, 1});
  onnx::GraphProto &graph = *builder.model.mutable_graph();
  *builder.model.mutable_opset_import() = test.model.opset_import();
  graph.mutable_input(0)->set_name("zeros");
  if (form == Form::Data)
    *graph.mutable_input(0) = test.model.graph().input(0);
  for (auto [i, input] : llvm::enumerate(test.inputs)) {
    if (i == 0 && form == Form::Data)
      continue;
    if (i == 0 && form == Form::Weight) {
      *graph.add_initializer() = input;
      continue;
    }
    builder.node(input.name(), "Constant", {});
    onnx::AttributeProto &value =
        *graph.mutable_node()->rbegin()->add_attribute();
    value.set_name("value");
    value.set_type(onnx::AttributeProto::TENSOR);
    *value.mutable_t() = input;
  }
  graph.mutable_node()->MergeFrom(test.model.graph().node());
  graph.mutable_output(0)->set_name(output.name());
  if (form != Form::Data) {
    builder.node("floats", "Cast", StringRef(output.name()))
        .with("to", TensorProto::FLOAT);
    builder.node("row", "Flatten", {"floats"}).with("axis", 0);
    builder.node("total", "Add", {"zeros", "row"});
  }
  return builder.model;
}

/// The tolerances are those of ONNX's own runner.
static bool isNear(const Tensor &actual, ArrayRef<double> expected) {
  return std::ranges::equal(
      actual.getValues(), expected, [](double a, double b) {
        return a == b || std::abs(a - b) <= 1e-7 + 1e-3 * std::abs(b) ||
               (std::isnan(a) && std::isnan(b));
      });
}

/// Whether the output is imported, and so is checked.
static bool check(const NodeCase &test, const TensorProto &output, Form form) {
  Imported imported(arrange(test, output, form));
  if (!imported) {
    EXPECT_NE(imported.diagnostics.find(": '"), std::string::npos)
        << "refused, but not by name: " << imported.diagnostics;
    return false;
  }
  Tensor samples = Tensor::filled({1, 1}, 0);
  if (form == Form::Data) {
    const auto &sizes = test.inputs[0].dims();
    samples = {std::vector(sizes.begin(), sizes.end()),
               getValues(test.inputs[0])};
  }
  const bool trains = llvm::any_of(
      test.model.graph().node(0).attribute(), [](const auto &given) {
        return given.name() == "training_mode" && given.i() != 0;
      });
  const Mode mode = trains ? Mode::Train : Mode::Evaluate;
  const Tensor result = imported.run(samples, mode);
  if (form == Form::Data) {
    EXPECT_TRUE(std::ranges::equal(result.getShape(), output.dims()));
  }
  EXPECT_TRUE(isNear(result, getValues(output))) << imported.print();
  EXPECT_TRUE(isNear(Imported(imported.exportAgain()).run(samples, mode),
                     getValues(output)))
      << "after an export of " << imported.print();
  return true;
}

/// Such a test expects the mask of NumPy's generator, which ONNX does not ask
/// of anyone. Every other mask would be as right.
static bool dropsAtRandom(const NodeCase &test) {
  return test.model.graph().node(0).op_type() == "Dropout" &&
         test.inputs.size() == 3 && getValues(test.inputs[1]).front() > 0 &&
         getValues(test.inputs[2]).front() != 0;
}

static bool passes(const NodeCase &test) {
  bool isWhole = !dropsAtRandom(test);
  for (const TensorProto &output : test.outputs) {
    bool isImported = false;
    for (const Form form : {Form::Data, Form::Weight, Form::Constant})
      if (!dropsAtRandom(test) && !getValues(output).empty() &&
          (form == Form::Constant || !test.inputs.empty()))
        isImported |= check(test, output, form);
    isWhole &= isImported;
  }
  return isWhole;
}

TEST(OnnxNodes, PassOrAreRefusedByNameAsTheDocsSay) {
  if (!fs::is_directory(STAN_NODE_TESTS))
    GTEST_SKIP() << "libonnx-testdata is not installed";
  std::map<std::string, Tally> byOp;
  Tally all;
  for (const fs::path &folder : fs::directory_iterator(STAN_NODE_TESTS)) {
    SCOPED_TRACE(folder.filename().string());
    const NodeCase test(folder);
    const int passed = passes(test) ? 1 : 0;
    all = {all.passed + passed, all.total + 1};
    if (test.model.graph().node_size() > 1)
      continue;
    Tally &tally = byOp[test.model.graph().node(0).op_type()];
    tally = {tally.passed + passed, tally.total + 1};
  }

  SmallVector<std::string> entries;
  for (const auto &[op, tally] : byOp)
    if (tally.passed > 0)
      entries.push_back(op + " " + std::to_string(tally.passed) + "/" +
                        std::to_string(tally.total));
  const std::string summary = std::to_string(all.passed) + " of " +
                              std::to_string(all.total) +
                              " pass: " + llvm::join(entries, ", ") + ".";
  std::string docs = readFile(STAN_ONNX_DOCS);
  llvm::replace(docs, '\n', ' ');
  EXPECT_NE(docs.find(summary), std::string::npos)
      << "docs/onnx.md should say:\n"
      << summary;
}

static int64_t drawAwkward(Dice &dice) {
  return dice.oneIn(2) ? dice.between(-5, 5)
                       : dice.pick<int64_t>({INT64_MIN, INT64_MAX, INT32_MAX,
                                             MaxSize, AnyBatch, -AnyBatch});
}

static void damage(google::protobuf::RepeatedField<int64_t> &list, Dice &dice) {
  if (list.empty() || dice.oneIn(4))
    list.Resize(static_cast<int>(dice.between(0, 7)), 1);
  else
    list[static_cast<int>(dice.between(0, list.size() - 1))] =
        drawAwkward(dice);
}

/// Changes a shape, an attribute or a list of integers, or swaps two inputs.
static void damage(NodeCase &test, Dice &dice) {
  onnx::NodeProto &node = *test.model.mutable_graph()->mutable_node(0);
  auto choose = [&](int count) {
    return static_cast<int>(dice.between(0, count - 1));
  };
  TensorProto &input = test.inputs[choose(test.model.graph().input_size())];
  if (node.attribute_size() > 0 && dice.oneIn(2)) {
    onnx::AttributeProto &attribute =
        *node.mutable_attribute(choose(node.attribute_size()));
    attribute.set_i(drawAwkward(dice));
    damage(*attribute.mutable_ints(), dice);
  } else if (node.input_size() > 1 && dice.oneIn(4)) {
    node.mutable_input()->SwapElements(0, choose(node.input_size()));
  } else if (input.data_type() == TensorProto::INT64) {
    for (const double value : getValues(input))
      input.add_int64_data(static_cast<int64_t>(value));
    input.clear_raw_data();
    damage(*input.mutable_int64_data(), dice);
    input.clear_dims();
    input.add_dims(input.int64_data_size());
  } else {
    input.mutable_dims()->Resize(choose(7), 1);
    int64_t count = 1;
    for (int64_t &size : *input.mutable_dims())
      count *= size = dice.between(dice.oneIn(8) ? 0 : 1, 3);
    input.mutable_raw_data()->resize(count * sizeof(float));
  }
}

TEST(OnnxNodes, WhenDamagedAreImportedOrRefusedWithAReason) {
  if (!fs::is_directory(STAN_NODE_TESTS))
    GTEST_SKIP() << "libonnx-testdata is not installed";
  for (const fs::path &folder : fs::directory_iterator(STAN_NODE_TESTS)) {
    const NodeCase original(folder);
    if (original.inputs.empty() || original.inputs[0].raw_data().size() > 4096)
      continue;
    for (const int seed : llvm::seq(DamagedCopies)) {
      SCOPED_TRACE(folder.filename().string() + " " + std::to_string(seed));
      Dice dice(llvm::xxh3_64bits(folder.filename().string()) + seed);
      NodeCase test = original;
      for (int64_t times = dice.between(1, 3); times > 0; --times)
        damage(test, dice);
      const Imported imported(
          arrange(test, test.outputs[0],
                  dice.pick({Form::Data, Form::Weight, Form::Constant})));
      EXPECT_NE(static_cast<bool>(imported), !imported.diagnostics.empty());
    }
  }
}
