//===- StoreTest.cpp - Steps and the store --------------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "test/Interpreter/Checks.h"

using namespace mlir::stan;
using namespace mlir::stan::test;

static std::string getFailure(const Net &net, Store &store) {
  try {
    net.run(Mode::Train, store);
  } catch (const std::runtime_error &error) {
    return error.what();
  }
  return "";
}

#define EXPECT_FAILURE(net, store, text)                                       \
  EXPECT_PRED_FORMAT2(testing::IsSubstring, text, getFailure(net, store))

TEST(Store, ReadsSeeTheStartOfTheStep) {
  const Net net(R"(stan.model "swap" {
    %p = stan.parameter "a" {shape = []} : tensor<f32>
    %v = stan.variable "a" {role = "optimizer"} : tensor<f32>
    stan.step "train" {
      stan.assign %p, %v : tensor<f32>
      stan.assign %v, %p : tensor<f32>
    }
  })");
  Store store;
  store.parameters["a"] = 1;
  store.variables["a"] = 2;
  net.run(Mode::Train, store);
  EXPECT_TRUE(areClose(store.parameters, {{"a", 2}}));
  EXPECT_TRUE(areClose(store.variables, {{"a", 1}}));
}

TEST(Store, WhatIsMissingOrMisfitsIsAnError) {
  const Net pending(R"(stan.model "linear" {
    %x = stan.input {shape = [3]}
    %fc = stan.dense %x {units = 2}
    stan.output %fc
  })");
  const Net layers = pending.after("stan-infer-shapes{batch-size=1}");
  const Net steps = layers.after("stan-expand-layers");
  for (const Net *net : {&layers, &steps}) {
    Store store = drawStore(*net, 2, 0);
    EXPECT_FAILURE(pending, store, "run --stan-infer-shapes first");
    EXPECT_FAILURE(*net, store, "the feed 'sample_rows', but there is none");
    feedBatch(store, 1, 2, 1);
    EXPECT_FAILURE(*net, store, "an index from 0 to 1, but is given 2");
    feedBatch(store, 1, 0, 1);
    store.parameters["fc.weight"] = Tensor::filled({3, 2}, 0);
    EXPECT_FAILURE(*net, store, "'fc.weight' to be 2x3, but it is 3x2");
    EXPECT_FALSE(store.variables.contains("loss"));
  }
}

TEST(Store, AnOpWithoutACaseIsAnError) {
  const Net net(R"(stan.model "mixed" {
    stan.step "train" {
      %labels = stan.labels : tensor<1xi32>
    }
  })");
  Store store;
  EXPECT_FAILURE(net, store, "has no case in the interpreter");
}
