//===- NetWriter.h - Writes a random net, block by block --------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TEST_SUPPORT_NETWRITER_H
#define STAN_TEST_SUPPORT_NETWRITER_H

#include "test/Support/Dice.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <format>
#include <numeric>
#include <vector>

namespace mlir::stan::test::random {

using Sizes = std::vector<int64_t>;
using Attributes = std::vector<std::string>;

struct Operand {
  std::string name;
  /// Of one sample.
  Sizes shape;

  bool isImage() const { return shape.size() == 3; }
  int64_t count() const {
    return std::reduce(shape.begin(), shape.end(), int64_t{1},
                       std::multiplies<>());
  }
};

struct WindowKind {
  /// A word of the dialect's, or how many numbers give it.
  std::string_view padding;
  bool isPool, roundsUp, isDilated, isStrided;
};

/// A window along the height or the width.
struct Axis {
  int64_t kernel = 1, stride = 1, dilation = 1;
  int64_t before = 0, after = 0;
  int64_t outputs = 0;
};

class Writer {
public:
  explicit Writer(uint64_t seed) : dice(seed) {}
  std::string write();
  std::string writeTranslator();

private:
  Operand emit(std::string_view op, const std::vector<Operand> &operands,
               Sizes shape, const Attributes &attributes = {});
  Operand apply(std::string_view op, const Operand &x) {
    return emit(op, {x}, x.shape);
  }
  Operand constant(double value) {
    return emit("constant", {}, {}, {fmt::format("value = {:.3f}", value)});
  }
  Operand parameter(const Sizes &shape, std::string_view initializer);
  Operand weighted(std::string_view op, const Operand &x, const Sizes &shape,
                   const Sizes &weightShape, Attributes attributes);
  Operand project(const Operand &x, int64_t channels);
  Operand combine(const Operand &x, const Operand &other);
  Axis pickAxis(int64_t size, const WindowKind &kind);
  std::array<Axis, 2> pickWindow(const Operand &x, bool isPool,
                                 Attributes &attributes);
  int64_t pickWidth() {
    return dice.oneIn(5) ? dice.pick({8, 16, 17, 24, 33}) : dice.between(2, 7);
  }

  Operand addInput();
  Operand addBlock(const Operand &x);
  void addOutput(Operand x);

  Operand conv(const Operand &input);
  Operand pool(const Operand &x);
  Operand lrn(const Operand &x);
  Operand dense(const Operand &x);
  Operand activation(const Operand &x);
  Operand dropout(const Operand &x);
  Operand softmax(const Operand &x);
  Operand flatten(const Operand &x) {
    return emit("flatten", {x}, {x.count()});
  }
  Operand withParameter(const Operand &x);
  Operand branch(const Operand &x);
  Operand sharedWeights(const Operand &input);

  // TensorBlocks.cpp
  std::string nameAxis(const Operand &x, int64_t dim);
  Operand reshape(const Operand &x, const Sizes &shape);
  Operand curve(const Operand &x);
  Operand pairwise(const Operand &x);
  Operand normalize(const Operand &input);
  Operand upsample(const Operand &input);
  Operand signal(const Operand &input);
  Operand matmul(const Operand &x);
  Operand reduce(const Operand &x);
  Operand alongAxis(const Operand &x);
  Operand pad(const Operand &x);
  Operand shuffle(const Operand &x);

  // SequenceBlocks.cpp
  struct Tokens {
    Operand rows, lengths;
    int64_t count;
  };
  Tokens addTokens(std::string_view op);
  Operand perStep(std::string_view op, const Operand &x, int64_t units);
  Operand recurrent(std::string_view op, const std::vector<Operand> &operands,
                    int64_t units, bool mayLookAhead);
  Operand attend(const Operand &queries, const Operand &memory,
                 const Operand &lengths, bool isCausal);

  Dice dice;
  std::string body;
  int numValues = 0;
  bool hasMemo = false;
};

inline std::string list(const Sizes &sizes) {
  return fmt::format("[{}]", fmt::join(sizes, ", "));
}

} // namespace mlir::stan::test::random

#endif // STAN_TEST_SUPPORT_NETWRITER_H
