//===- WeightsTest.cpp - The blobs of a caffemodel ------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "caffe.pb.h"
#include "test/Import/Caffe/Example.h"

#include <google/protobuf/text_format.h>

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::test;
using Floats = std::vector<float>;

static std::string serialize(const std::string &text) {
  stan_caffe::NetParameter net;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &net));
  return net.SerializeAsString();
}

/// Throws the error, if there is one.
static Weights read(StringRef bytes) {
  std::string message;
  const ScopedDiagnosticHandler handler(
      &getContext(), [&](Diagnostic &error) { message = error.str(); });
  const OwningOpRef<ModuleOp> module =
      ModuleOp::create(UnknownLoc::get(&getContext()));
  FailureOr<Weights> weights =
      readWeightsFile(writeFile("weights", bytes), *module);
  if (failed(weights))
    throw std::runtime_error(message);
  return std::move(*weights);
}

static std::string getError(StringRef bytes) {
  try {
    read(bytes);
    return "";
  } catch (const std::runtime_error &error) {
    return error.what();
  }
}

TEST(Caffemodel, HasCaffesFieldNumbers) {
  // layer (100) { name (1), type (2), blobs (7) { data (5), shape (7) { dim } }
  // }
  constexpr llvm::StringLiteral Bytes = llvm::StringLiteral::withInnerNUL(
      "\xA2\x06\x16\x0A\x01z\x12\x04"
      "Bias\x3A\x0B"
      "\x2A\x04\x00\x00\xC0\x3F\x3A\x03\x0A\x01\x01");
  const Weight bias = read(Bytes).at("z.bias");
  EXPECT_EQ(bias.shape, Sizes{1});
  EXPECT_EQ(bias.values, Floats{1.5});
}

TEST(Caffemodel, OldBlobsLoseTheirLeadingOnes) {
  const Weights weights = read(serialize(R"(
      layers { name: "conv" type: CONVOLUTION
               blobs { num: 1 channels: 1 height: 1 width: 2 data: [1, 2] }
               blobs { num: 1 channels: 1 height: 1 width: 1 data: 3 } }
      layers { name: "ip" type: INNER_PRODUCT
               blobs { num: 1 channels: 1 height: 1 width: 2 data: [4, 5] } })"));
  EXPECT_EQ(weights.at("conv.weight").shape, (Sizes{1, 1, 1, 2}));
  EXPECT_EQ(weights.at("conv.bias").shape, Sizes{1});
  EXPECT_EQ(weights.at("ip.weight").shape, (Sizes{1, 2}));
  EXPECT_EQ(weights.at("ip.weight").values, (Floats{4, 5}));
}

TEST(Caffemodel, MayHoldDoubles) {
  const Weights weights = read(serialize(R"(layer { name: "bn" type: "BatchNorm"
      blobs { shape { dim: 2 } double_data: [4, -8] }
      blobs { shape { dim: 2 } double_data: [2, 12] }
      blobs { shape { dim: 1 } double_data: 4 } })"));
  EXPECT_EQ(weights.at("bn.running_mean").values, (Floats{1, -2}));
  EXPECT_EQ(weights.at("bn.running_var").values, (Floats{0.5, 3}));
  EXPECT_EQ(weights.at("bn.running_count").values, Floats{4});
}

TEST(Caffemodel, DamageIsRefused) {
  auto write = [](const std::string &type, const std::string &blob) {
    return serialize("layer { name: 'a' type: '" + type + "' blobs {" + blob +
                     "} }");
  };
  const std::string whole = write("Scale", "shape { dim: 2 } data: [1, 2]");
  EXPECT_EQ(getError(whole), "");
  for (size_t size = 1; size < whole.size(); ++size)
    EXPECT_TRUE(
        has(getError(whole.substr(0, size)), "cannot read the weights"));
  EXPECT_TRUE(
      has(getError(write("Scale",
                         "shape { dim: [4000000000, 4000000000] } data: 1")),
          "'a' has 1 values for its weight"));
  EXPECT_TRUE(has(getError(write("Scale", "shape { dim: 1 } data: nan")),
                  "not finite"));
  EXPECT_TRUE(has(getError(write("BatchNorm", "shape { dim: 1 } data: 1")),
                  "needs three blobs"));
}

TEST(Caffemodel, ASolverMayNameSeveral) {
  auto write = [](StringRef name, const std::string &blobs) {
    writeFile(name,
              serialize("layer { name: 'y' type: 'Scale' " + blobs + "}"));
  };
  write(
      "first",
      "blobs { shape { dim: 1 } data: 1 } blobs { shape { dim: 1 } data: 2 }");
  write("second", "blobs { shape { dim: 1 } data: 3 }");
  const Import import(
      "base_lr: 1 lr_policy: 'fixed' weights: 'first,second' net_param {" +
      input({1, 1}) +
      layer("Scale", "x", "y", "scale_param { bias_term: true }") + "}");
  EXPECT_EQ(import.weights.at("y.weight").values, Floats{3});
  EXPECT_EQ(import.weights.at("y.bias").values, Floats{2});
}
