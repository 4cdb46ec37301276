//===- Resize.cpp - Imports Resize and Upsample ---------------------------===//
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

static constexpr int64_t MaxInterpolationWeights = int64_t{1} << 22;

namespace {
/// How one axis is resampled.
struct ResizedAxis {
  /// Where the output element `index` lies in the input.
  double getCoordinate(int64_t index) const;
  /// The input element that is nearest to that.
  int64_t getNearest(int64_t index) const;
  /// What the input element `source` contributes to the output element `index`.
  double getWeight(int64_t source, int64_t index) const;
  /// Whether each element is just repeated, perhaps once.
  bool isRepetition() const;

  int64_t inputSize, outputSize;
  double scale;
  bool isLinear;
  StringRef coordinateMode, nearestMode;
};
} // namespace

double ResizedAxis::getCoordinate(int64_t index) const {
  const auto position = static_cast<double>(index);
  const auto last = static_cast<double>(inputSize - 1);
  double coordinate = (position + 0.5) / scale - 0.5;
  if (coordinateMode == "asymmetric")
    coordinate = position / scale;
  else if (outputSize == 1 && coordinateMode != "half_pixel")
    coordinate = 0;
  else if (coordinateMode == "align_corners")
    coordinate = position * last / static_cast<double>(outputSize - 1);
  // The rounding of `scale` must not move it off a whole or half element.
  constexpr double Resolution = 0x1p24;
  return std::clamp(std::round(coordinate * Resolution) / Resolution, 0.0,
                    last);
}

int64_t ResizedAxis::getNearest(int64_t index) const {
  const double coordinate = getCoordinate(index);
  if (nearestMode == "floor")
    return roundToInteger(std::floor(coordinate));
  if (nearestMode == "ceil")
    return roundToInteger(std::ceil(coordinate));
  return roundToInteger(nearestMode == "round_prefer_ceil"
                            ? std::floor(coordinate + 0.5)
                            : std::ceil(coordinate - 0.5));
}

double ResizedAxis::getWeight(int64_t source, int64_t index) const {
  if (!isLinear)
    return source == getNearest(index) ? 1 : 0;
  return std::max(
      0.0, 1 - std::abs(getCoordinate(index) - static_cast<double>(source)));
}

bool ResizedAxis::isRepetition() const {
  // The coordinates are monotonic, so the ends of each run tell.
  const int64_t factor = outputSize / inputSize;
  return outputSize % inputSize == 0 &&
         llvm::all_of(llvm::seq(inputSize), [&](int64_t source) {
           return getWeight(source, source * factor) == 1 &&
                  getWeight(source, (source + 1) * factor - 1) == 1;
         });
}

/// Repeats the elements of the last two axes.
static Item repeatPixels(Node &node, const Item &item, int64_t rowFactor,
                         int64_t columnFactor) {
  Shape shape(item.getShape());
  const size_t rank = shape.size();
  Shape split = shape;
  split.insert(split.end() - 1, 1);
  split.push_back(1);
  shape[rank - 2] *= rowFactor;
  shape[rank - 1] *= columnFactor;
  return reshape(
      node,
      expand(node, reshape(node, item, split), {rowFactor, 1, columnFactor}),
      shape);
}

/// Multiplies `axis` by the matrix of the interpolation's weights.
static Item interpolate(Node &node, const Item &item, size_t axis,
                        const ResizedAxis &resized) {
  if (resized.inputSize * resized.outputSize > MaxInterpolationWeights)
    return node.refuse("whose input size times output size is over 2^22, other "
                       "than by repeating elements");
  Shape order = llvm::to_vector(llvm::seq(item.getRank()));
  std::swap(order[axis], order.back());
  const Item weights =
      node.fold(Constant::Type::Float, {resized.inputSize, resized.outputSize},
                [&](ArrayRef<int64_t> index) {
                  return resized.getWeight(index[0], index[1]);
                });
  return transpose(
      node,
      node.add<MatmulOp>({node.toOperand(transpose(node, item, order)),
                          node.toOperand(weights)}),
      order);
}

/// `amount` is the output's size if `isSize`, and otherwise a scale. If that
/// cannot be imported, `node` has failed afterwards.
static ResizedAxis planAxis(Node &node, int64_t inputSize, double amount,
                            bool isSize, bool isOld) {
  const auto size = static_cast<double>(inputSize);
  // The scale is a float, so 3 * (7 / 3) must be rounded as one to give 7.
  const int64_t outputSize =
      roundToInteger(isSize ? amount : static_cast<float>(size * amount));
  ResizedAxis resized = {
      inputSize,
      outputSize,
      isSize ? amount / size : amount,
      node.getWord("mode", "nearest") == "linear",
      node.getWord("coordinate_transformation_mode",
                   isOld ? "asymmetric" : "half_pixel"),
      node.getWord("nearest_mode", isOld ? "floor" : "round_prefer_floor")};
  if (outputSize < 1 || outputSize > MaxSize)
    node.refuse("to a size that is not from 1 to 2^24");
  // ONNX and PyTorch disagree on where the last corner then is.
  else if (resized.coordinateMode == "align_corners" && !isSize &&
           static_cast<float>(size * amount) != static_cast<float>(outputSize))
    node.refuse("with align_corners, and a scale that gives a fractional size");
  return resized;
}

static Item importResize(Node &node) {
  const ArrayRef<int64_t> input = node.inputs[0].getShape();
  const int64_t rank = std::ssize(input);
  // Before opset 11, the scales come second, and there is only one convention.
  const bool isOld = node.getOpset() < 11 || node.getOpType() == "Upsample";
  const bool hasSizes = node.hasInput(3);
  const size_t scalesIndex = isOld ? 1 : 2;
  const std::vector<double> amounts =
      node.getKnownNumbers(hasSizes ? 3 : scalesIndex);
  Shape axes = node.getIntegers("axes", llvm::to_vector(llvm::seq(rank)));
  if (!node.resolveAxes(axes, rank))
    return {};
  if (amounts.size() != axes.size() || rank < 2 || llvm::is_contained(input, 0))
    return node.reject("needs a size or a scale for each dimension");

  Item result = node.inputs[0];
  Shape repeats(rank, 1);
  const bool hasRepeatableRank = rank > 2 && input.size() + 2 <= MaxRank;
  for (auto [axis, amount] : llvm::zip(axes, amounts)) {
    const auto size = static_cast<double>(input[axis]);
    if (amount == (hasSizes ? size : 1) ||
        (hasSizes && input[axis] == AnyBatch &&
         amount == node.getNetwork().getFixedBatch()))
      continue;
    if (!node.keepsSamplesApart(input, axis))
      return {};
    const ResizedAxis resized =
        planAxis(node, input[axis], amount, hasSizes, isOld);
    if (node.hasFailed())
      return {};
    if (hasRepeatableRank && axis >= rank - 2 && resized.isRepetition())
      repeats[axis] = resized.outputSize / input[axis];
    else
      result = interpolate(node, result, axis, resized);
    if (node.hasFailed())
      return {};
  }
  if (!hasRepeatableRank)
    return result;
  return repeatPixels(node, result, repeats[rank - 2], repeats[rank - 1]);
}

ArrayRef<Rule> onnx_import::getResizeRules() {
  static const Rule Rules[] = {
      // The last three attributes act only in modes that are refused.
      {"Resize",
       {1, 4},
       "mode:s=nearest|linear axes:I "
       "nearest_mode:s=floor|ceil|round_prefer_floor|round_prefer_ceil "
       "coordinate_transformation_mode:s=asymmetric|half_pixel|"
       "pytorch_half_pixel|align_corners "
       "antialias:i=0 keep_aspect_ratio_policy:s=stretch "
       "cubic_coeff_a:f exclude_outside:i extrapolation_value:f",
       importResize},
      {"Upsample", {2, 2}, "mode:s=nearest|linear", importResize},
  };
  return Rules;
}
