//===- Products.cpp - Layers that expand to products ----------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../CostModel.h"
#include "../LayerExpander.h"

#include <cmath>

using namespace mlir;
using namespace mlir::stan;

/// PyTorch starts a weight and its bias within plus or minus this.
static double getDefaultBound(ArrayRef<int64_t> weight) {
  return 1 / std::sqrt(static_cast<double>(countElements(weight.drop_front())));
}

template <class Op>
Value LayerExpander::getWeight(Op op, Shape shape) {
  const SmallVector<int64_t> stored = op.getWeightShape();
  return getParameter(op, {1, "weight", stored, shape,
                           initially("uniform", getDefaultBound(stored))});
}

template <class Op>
Value LayerExpander::addBias(Op op, Value dot) {
  const Shape shape = getShape(dot);
  const Value bias = getParameter(
      op, {2, "bias", shape.slice(1, 1), shape.slice(1, 1),
           initially("uniform", getDefaultBound(op.getWeightShape()))});
  return bias ? b.add(dot, b.broadcast(bias, shape, {1})) : dot;
}

template <class Op>
Value LayerExpander::expandWeighted(Op op, Value input, Shape weightShape,
                                    WindowAttr window) {
  const SmallVector<int64_t> shape = asImages(getShape(op.getResult()));
  const Value weight = getWeight(op, weightShape);
  auto buildProduct = [&] {
    return TensorBuilder::named(
        b.product(ProductRole::Forward, input, weight, shape, window),
        getLayerName(op));
  };
  const Value y =
      addBias(op, training && op.getGuard()
                      ? guard(op, *op.getGuard(),
                              countElements(weightShape.drop_front()), shape,
                              buildProduct)
                      : buildProduct());
  return training && op.getThinned() ? b.apply<ThinOp>(y, b.feed("meprop")) : y;
}

/// The window along one axis alone, or with `isRest` along the other.
static WindowAttr splitWindow(WindowAttr window, size_t axis, bool isRest) {
  auto keep = [&](ArrayRef<int64_t> both, int64_t neutral) {
    SmallVector<int64_t> kept(both);
    kept[isRest ? axis : 1 - axis] = neutral;
    return kept;
  };
  return WindowAttr::get(
      window.getContext(), keep(window.getKernel(), 1),
      keep(window.getStride(), 1), keep(window.getDilation(), 1),
      keep(window.getBefore(), 0), keep(window.getAfter(), 0), 1);
}

/// Whether that saves a third of the padded work, without making the images too
/// large for a resident weight gradient.
static bool isWorthUnfolding(TargetAttr target, const ProductCosts &plain,
                             const ProductCosts &unfolded) {
  return target.isCuda() &&
         3 * unfolded.countTerms() <= 2 * plain.countTerms() &&
         (unfolded.resident(1) || !plain.resident(1));
}

/// Data has so few channels that tensor cores would mostly multiply padding. It
/// needs no gradient, so one axis of the kernel can become more channels, which
/// leaves the weights in their order.
Value LayerExpander::expand(ConvOp op) {
  const Value images = getImages(op);
  const WindowAttr window = op.getWindow();
  const SmallVector<int64_t> w = asImages(op.getWeightShape());
  const TargetAttr target = op->getParentOfType<ModelOp>().getTargetAttr();
  if (!target || !op.getInput().getDefiningOp<InputOp>() ||
      window.getGroups() > 1)
    return expandWeighted(op, images, w, window);

  const SmallVector<int64_t> y = asImages(getShape(op.getResult()));
  const size_t axis = w[2] > 1 ? 0 : 1;
  SmallVector<int64_t> newX(getShape(images));
  SmallVector<int64_t> newW(w);
  newX[1] = newW[1] = w[1] * w[2 + axis];
  newX[2 + axis] = y[2 + axis];
  newW[2 + axis] = 1;
  const WindowAttr rest = splitWindow(window, axis, /*isRest=*/true);
  // A long kernel would make the images cost more than the work that is saved.
  const int64_t padding = target.getLanePadding();
  const bool staysSmall =
      countElements(newX) <=
          2 * countElements(y) + countElements(getShape(images)) &&
      llvm::isInt<32>(countElements(newX) / newX[1] * (newX[1] + padding));
  if (!staysSmall ||
      !isWorthUnfolding(
          target,
          {target, ProductRole::WeightGrad, {getShape(images), w, y}, window},
          {target, ProductRole::WeightGrad, {newX, newW, y}, rest}))
    return expandWeighted(op, images, w, window);
  const Value unfolded = TensorBuilder::named(
      UnfoldOp::create(b, b.floats(newX), images,
                       splitWindow(window, axis, /*isRest=*/false)),
      getLayerName(op) + ".unfolded");
  return expandWeighted(op, unfolded, newW, rest);
}

Value LayerExpander::expand(ConvTransposeOp op) {
  const SmallVector<int64_t> shape = asImages(getShape(op.getResult()));
  const WindowAttr window = op.getWindow();
  Value input = getImages(op);
  // The product must be the gradient of a convolution with just these shapes.
  Pair after;
  for (const int64_t i : {0, 1}) {
    const int64_t stride = window.getStride()[i];
    const int64_t size = getShape(input)[2 + i];
    const int64_t reach = (window.getKernel()[i] - 1) * window.getDilation()[i];
    const int64_t unread = window.getBefore()[i] + shape[2 + i] -
                           ((size - 1) * stride + reach + 1);
    after[i] = std::max<int64_t>(-unread, 0);
    input = b.restride(input, 2 + i,
                       {0, size + std::max<int64_t>(unread, 0) / stride});
  }
  const Value dot =
      b.product(ProductRole::InputGrad, input,
                getWeight(op, asImages(op.getWeightShape())), shape,
                WindowAttr::get(b.getContext(), window.getKernel(),
                                window.getStride(), window.getDilation(),
                                window.getBefore(), after, window.getGroups()));
  return addBias(op, TensorBuilder::named(dot, getLayerName(op)));
}

/// Images are not flattened. The weight takes their shape instead.
Value LayerExpander::getDenseInput(Value input) {
  const Value source = skipReshape(input);
  const Shape shape = getShape(source);
  return shape.size() == 4
             ? source
             : b.reshape(source, {shape[0], countElements(shape.drop_front())});
}

Value LayerExpander::expand(DenseOp op) {
  const Value input = getDenseInput(values.lookup(op.getInput()));
  SmallVector<int64_t> weightShape(getShape(input));
  weightShape[0] = op.getUnits();
  return expandWeighted(op, input, weightShape, nullptr);
}

//===----------------------------------------------------------------------===//
// Matrix products
//===----------------------------------------------------------------------===//

static Value swapLast(TensorBuilder &b, Value value) {
  auto order = llvm::to_vector(llvm::seq(std::ssize(getShape(value))));
  std::swap(order.end()[-1], order.end()[-2]);
  return b.transpose(value, order);
}

/// Every row of `lhs` times one matrix, which is read as it is stored.
static Value multiplyRows(TensorBuilder &b, Value lhs, Value matrix) {
  const int64_t depth = getShape(matrix)[0];
  const int64_t count = countElements(getShape(lhs)) / depth;
  const Value rows = b.reshape(lhs, {count, depth});
  const Pair shape = {count, getShape(matrix)[1]};
  if (matrix.getDefiningOp<TransposeOp>())
    return b.product(ProductRole::Forward, rows, swapLast(b, matrix), shape,
                     nullptr);
  return b.product(ProductRole::InputGrad, rows, matrix, shape, nullptr);
}

/// A sum over the middle of [..., rows, depth, columns], which is never stored.
static Value multiplyBatches(TensorBuilder &b, Value lhs, Value rhs) {
  SmallVector<int64_t> shape(getShape(lhs).drop_back(2));
  broadcastInto(shape, getShape(rhs).drop_back(2));
  const int64_t leading = std::ssize(shape);
  llvm::append_range(shape, getShape(lhs).take_back(2));
  shape.push_back(getShape(rhs).back());

  auto spread = [&](Value value, int64_t last) {
    SmallVector<int64_t> sizes;
    SmallVector<int64_t> places;
    const ArrayRef<int64_t> own = getShape(value);
    for (const int64_t dim : llvm::seq(std::ssize(own))) {
      const int64_t fromEnd = std::ssize(own) - dim;
      const int64_t place =
          fromEnd <= 2 ? last + 1 - fromEnd : leading + 2 - fromEnd;
      if (own[dim] == shape[place]) {
        sizes.push_back(own[dim]);
        places.push_back(place);
      }
    }
    return b.broadcast(b.reshape(value, sizes), shape, places);
  };
  const Value left = spread(lhs, leading + 1);
  return b.sum(b.mul(left, spread(rhs, leading + 2)), leading + 1);
}

Value LayerExpander::expand(MatmulOp op) {
  Value lhs = values.lookup(op.getLhs());
  Value rhs = values.lookup(op.getRhs());
  auto transposed = op.getRhs().getDefiningOp<TransposeOp>();
  const bool isDense = getShape(lhs).size() == 2 && getShape(rhs).size() == 2 &&
                       transposed && transposed->hasOneUse() &&
                       resolveAxis(transposed.getOrder()[0], 2) == 1;
  if (isDense) {
    const Value input = getDenseInput(lhs);
    SmallVector<int64_t> weightShape(getShape(input));
    weightShape[0] = getShape(rhs)[1];
    return b.product(ProductRole::Forward, input,
                     regroup(transposed.getInput(), weightShape),
                     getShape(op.getResult()), nullptr);
  }

  if (getShape(lhs).size() == 1)
    lhs = b.reshape(lhs, {1, getShape(lhs)[0]});
  if (getShape(rhs).size() == 1)
    rhs = swapLast(b, b.reshape(rhs, {1, getShape(rhs)[0]}));
  if (getShape(rhs).size() == 2)
    return multiplyRows(b, lhs, rhs);
  if (getShape(lhs).size() > 2)
    return multiplyBatches(b, lhs, rhs);

  const Value columns = swapLast(b, rhs);
  SmallVector<int64_t> shape(getShape(columns));
  shape.back() = getShape(lhs)[0];
  const Value product = TensorBuilder::named(
      multiplyRows(b, columns, swapLast(b, lhs)), getLayerName(op));
  return swapLast(b, b.reshape(product, shape));
}
