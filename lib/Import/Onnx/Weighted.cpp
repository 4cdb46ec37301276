//===- Weighted.cpp - Imports products and normalisations -----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Rules.h"

#include <cmath>

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::onnx_import;

static Value scale(Node &node, Value value, double factor) {
  return factor == 1 ? value : node.add<MulOp>({value, node.addNumber(factor)});
}

static Item importGemm(Node &node) {
  const ArrayRef<int64_t> a = node.inputs[0].getShape();
  const ArrayRef<int64_t> b = node.inputs[1].getShape();
  if (a.size() != 2 || b.size() != 2)
    return node.reject("needs two matrices, but is given " + formatShape(a) +
                       " and " + formatShape(b));
  const bool turnsA = node.getInteger("transA", 0) != 0;
  const bool turnsB = node.getInteger("transB", 0) != 0;
  const double alpha = node.getNumber("alpha", 1);
  const double beta = node.getNumber("beta", 1);

  Value product;
  if (!turnsA && turnsB && a[0] == AnyBatch && !findBatch(b)) {
    SmallVector<Value> operands = {node.getOperand(0), node.getOperand(1)};
    const bool takesBias = alpha == 1 && beta == 1 && node.hasInput(2) &&
                           node.inputs[2].getShape() == b.take_front();
    if (takesBias)
      operands.push_back(node.getOperand(2));
    product = node.add<DenseOp>(operands, {{"units", b[0]}});
    if (takesBias)
      return product;
  } else {
    auto getMatrix = [&](size_t i, bool isTurned) {
      const Value matrix = node.getOperand(i);
      return isTurned ? transpose(node, matrix, {1, 0}).value : matrix;
    };
    product = node.add<MatmulOp>({getMatrix(0, turnsA), getMatrix(1, turnsB)});
  }
  product = scale(node, product, alpha);
  if (!node.hasInput(2))
    return product;
  return node.add<AddOp>({product, scale(node, node.getOperand(2), beta)});
}

static Item importMatMul(Node &node) {
  if (const std::optional<Item> attention = matchAttention(node))
    return *attention;
  return node.add<MatmulOp>({node.getOperand(0), node.getOperand(1)});
}

static Setting getEpsilon(Node &node) {
  const double epsilon = node.getNumber("epsilon", 1e-5);
  return Setting{"epsilon", epsilon}.unless(epsilon == 1e-5);
}

/// Running statistics change in training, so they are never shared.
static Value getStatistic(Node &node, size_t i) {
  const Value given = node.getOperand(i);
  const Weight *weight = node.getNetwork().findWeight(given);
  if (!weight)
    return node.refuse("whose running statistics are computed");
  auto parameter = given.getDefiningOp<ParameterOp>();
  const bool isShared = node.inputs[i].constant || !parameter.getFrozen();
  return isShared ? node.getNetwork().addParameter(getLayerName(parameter),
                                                   *weight, /*isFrozen=*/true)
                  : given;
}

/// Training and evaluation decide which statistics it uses, unless it is
/// marked.
static Item importBatchNorm(Node &node) {
  if (node.inputs[0].getRank() > 4)
    return node.refuse("in 3-D");
  // ONNX's momentum is the share that the old statistic keeps.
  const double momentum =
      std::round((1 - node.getNumber("momentum", 0.9)) * 1e9) / 1e9;
  return node.add<BatchNormOp>(
      {node.getOperand(0), getStatistic(node, 3), getStatistic(node, 4),
       node.getOperand(1), node.getOperand(2)},
      {getEpsilon(node), Setting{"momentum", momentum}.unless(momentum == 0.1),
       Setting{"use_running", true}.unless(node.getMark() != UseRunningMark),
       Setting{"use_batch", true}.unless(node.getMark() != UseBatchMark)});
}

static Value normalize(Node &node, int64_t axis, ArrayRef<Value> operands) {
  const Item &input = node.inputs[0];
  if (!node.resolveAxes(axis, input.getRank()) ||
      !node.keepsSamplesApart(
          input.getShape(), llvm::to_vector(llvm::seq(axis, input.getRank()))))
    return {};
  axis -= input.getRank();
  const bool isPlain = operands.size() == 1;
  return node.add<LayerNormOp>(
      operands, {Setting{"axis", axis}.unless(axis == -1), getEpsilon(node),
                 Setting{"weight", false}.unless(!isPlain),
                 Setting{"bias", false}.unless(!isPlain)});
}

static Item importLayerNorm(Node &node) {
  SmallVector<Value> operands = {node.getOperand(0), node.getOperand(1)};
  if (node.hasInput(2))
    operands.push_back(node.getOperand(2));
  return normalize(node, node.getInteger("axis", -1), operands);
}

static Item importInstanceNorm(Node &node) {
  const Value normalized = normalize(node, 2, node.getOperand(0));
  if (!normalized)
    return {};
  Shape channels(getShape(normalized).size() - 1, 1);
  channels.front() = getShape(normalized)[1];
  auto getPerChannel = [&](size_t i) {
    return node.toOperand(reshape(node, node.inputs[i], channels));
  };
  return node.add<AddOp>(
      {node.add<MulOp>({normalized, getPerChannel(1)}), getPerChannel(2)});
}

ArrayRef<Rule> onnx_import::getWeightedRules() {
  static const Rule Rules[] = {
      {"BatchNormalization",
       {5, 5},
       "epsilon:f momentum:f training_mode:i",
       importBatchNorm},
      {"Gemm", {2, 3}, "alpha:f beta:f transA:i transB:i", importGemm},
      {"InstanceNormalization", {3, 3}, "epsilon:f", importInstanceNorm},
      {"LayerNormalization",
       {2, 3},
       "axis:i epsilon:f stash_type:i=1",
       importLayerNorm},
      {"MatMul", {2, 2}, "", importMatMul},
  };
  return Rules;
}
