//===- ApplyOptimizer.cpp - Updates parameters by PyTorch's formulas ------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"

namespace mlir::stan {
#define GEN_PASS_DEF_APPLYOPTIMIZERPASS
#include "stan/Transforms/Passes.h.inc"
} // namespace mlir::stan

using namespace mlir;
using namespace mlir::stan;

namespace {
/// Builds one parameter's update.
class Update {
public:
  Update(TensorBuilder &b, ParameterOp parameter, StringRef optimizer,
         ArrayRef<std::string> settings)
      : b(b), parameter(parameter), settings(settings),
        weight(parameter.getResult()),
        rate(b.scale(b.feed("lr"), parameter.getLrScale())), method(optimizer),
        isCaffe(method.consume_front("caffe-")) {}

  /// The parameter's next value.
  Value build(Value gradient) {
    const Value decay = b.mul(getDecayFactor("weight_decay"), weight);
    if (method == "adamw")
      return descend(b.add(adam(penalize(gradient)), decay));
    const Value g = b.add(penalize(gradient), decay);
    if (method == "adam")
      return descend(adam(g));
    if (method == "adagrad")
      return descend(adagrad(g));
    if (method == "rmsprop")
      return descend(rmsprop(g));
    if (method == "adadelta")
      return descend(adadelta(g));
    // Caffe keeps the rate inside the velocity.
    return isCaffe ? b.sub(weight, sgd(b.mul(rate, g))) : descend(sgd(g));
  }

private:
  Value sgd(Value g) {
    const Value momentum = b.feed("momentum");
    const Value velocity = decayInto(state("momentum"), momentum, g);
    return method == "nesterov" ? b.add(g, b.mul(momentum, velocity))
                                : velocity;
  }

  Value adam(Value g) {
    const Value mean = decayInto(state("mean"), b.feed("beta1"),
                                 b.mul(b.feed("beta1_complement"), g));
    const Value root = b.apply<SqrtOp>(meanSquare(state("square"), g));
    const Value correction = b.feed("beta2_correction");
    const Value divisor = isCaffe ? b.mul(plusEpsilon(root), correction)
                                  : plusEpsilon(b.mul(root, correction));
    return b.div(b.mul(mean, b.feed("beta1_correction")), divisor);
  }

  Value adagrad(Value g) {
    const Value total = state("square");
    const Value next = b.add(total, b.mul(g, g));
    AssignOp::create(b, total, next);
    return b.div(g, plusEpsilon(b.apply<SqrtOp>(next)));
  }

  Value rmsprop(Value g) {
    const Value root = b.apply<SqrtOp>(meanSquare(state("square"), g));
    const Value direction = b.div(g, plusEpsilon(root));
    return isCaffe ? direction : sgd(direction);
  }

  Value adadelta(Value g) {
    const Value square = plusEpsilon(meanSquare(state("square"), g));
    const Value steps = state("step_square");
    const Value step =
        b.mul(g, b.apply<SqrtOp>(b.div(plusEpsilon(steps), square)));
    meanSquare(steps, step);
    return step;
  }

  Value getDecayFactor(StringRef feed) {
    return b.scale(b.feed(feed), parameter.getDecayScale());
  }

  /// Null unless the model or the user gives the parameter this one.
  Value getOwnPenalty(StringRef key, std::optional<double> given) {
    const std::string name = (getLayerName(parameter) + "." + key).str();
    if (!given && !llvm::is_contained(settings, name))
      return nullptr;
    return b.feed(name, b.floats({}), given.value_or(0));
  }

  /// Adds what even AdamW takes as part of the loss.
  Value penalize(Value g) {
    if (isCaffe || llvm::is_contained(settings, "l1_decay"))
      g = b.add(g, b.withSign(getDecayFactor("l1_decay"), weight));
    if (const Value l1 = getOwnPenalty("l1", parameter.getL1()))
      g = b.add(g, b.withSign(l1, weight));
    if (const Value l2 = getOwnPenalty("l2", parameter.getL2()))
      g = b.add(g, b.mul(l2, weight));
    return g;
  }

  Value state(StringRef name) {
    const Value variable = b.variable(getLayerName(parameter) + "." + name,
                                      "optimizer", getShape(weight));
    variable.getDefiningOp<VariableOp>().setWholeRowsAttr(
        parameter.getWholeRowsAttr());
    return variable;
  }

  /// `variable = factor * variable + term`
  Value decayInto(Value variable, Value factor, Value term) {
    const Value next = b.add(b.mul(factor, variable), term);
    AssignOp::create(b, variable, next);
    return next;
  }

  Value meanSquare(Value variable, Value x) {
    return decayInto(variable, b.feed("beta2"),
                     b.mul(b.feed("beta2_complement"), b.mul(x, x)));
  }

  Value plusEpsilon(Value x) { return b.add(x, b.feed("epsilon")); }

  Value descend(Value direction) {
    return b.sub(weight, b.mul(rate, direction));
  }

  TensorBuilder &b;
  ParameterOp parameter;
  ArrayRef<std::string> settings;
  Value weight;
  Value rate;
  StringRef method;
  bool isCaffe;
};
} // namespace

/// Scales all gradients alike, so that their norm is at most `clip_norm`.
static void clip(TensorBuilder &b, MutableArrayRef<GradientOp> gradients,
                 bool isCaffe) {
  b.setInsertionPoint(gradients.front());
  Value total;
  for (GradientOp op : gradients) {
    const Value g = op.getValue();
    auto parameter = op.getStorage().getDefiningOp<ParameterOp>();
    Value square = TensorBuilder::named(
        b.sum(b.mul(g, g), otherDimensions(getShape(g).size(), {})),
        getLayerName(parameter) + ".grad.norm");
    if (parameter.getWholeRows())
      square = b.sumOverRanks(square);
    total = total ? b.add(total, square) : square;
  }
  constexpr double PyTorchEpsilon = 1e-6;
  const Value root = b.apply<SqrtOp>(total);
  const Value norm = isCaffe ? root : b.add(root, b.constant(PyTorchEpsilon));
  const Value ratio = b.div(b.feed("clip_norm"), norm);
  const Value factor =
      TensorBuilder::named(b.apply<MinOp>(ratio, b.constant(1)), "clip");
  for (GradientOp op : gradients)
    op.getValueMutable().assign(b.mul(op.getValue(), factor));
}

namespace {
struct ApplyOptimizer : stan::impl::ApplyOptimizerPassBase<ApplyOptimizer> {
  using Base::Base;

  void runOnOperation() override {
    ModelOp model = getOperation();
    StringRef name = optimizer;
    if (name.empty()) {
      const Attribute entry = getRecipeEntry(model, "optimizer");
      name = entry ? cast<StringAttr>(entry).getValue() : "sgd";
    }
    if (!requireGradients(model) ||
        !requireChoice(model, "optimizer", name, getOptimizerNames()))
      return signalPassFailure();

    TensorBuilder b(model.getLoc(), &getContext());
    setRecipeEntry(model, "optimizer", b.getStringAttr(name));
    SmallVector<std::string> asked(*settings);
    if (getRecipeEntry(model, "l1_decay"))
      asked.emplace_back("l1_decay");

    for (StepOp step : model.getOps<StepOp>()) {
      auto gradients = llvm::to_vector(step.getOps<GradientOp>());
      if (!gradients.empty() && (clips || getRecipeEntry(model, "clip_norm")))
        clip(b, gradients, name.starts_with("caffe-"));
      for (GradientOp op : gradients) {
        b.setInsertionPoint(op);
        b.setLoc(op.getLoc());
        Update update(b, op.getStorage().getDefiningOp<ParameterOp>(), name,
                      asked);
        AssignOp::create(b, op.getStorage(), update.build(op.getValue()));
        op.erase();
      }
    }
  }
};
} // namespace
