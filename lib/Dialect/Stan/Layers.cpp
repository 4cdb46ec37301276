//===- Layers.cpp - Checks the attributes of layers -----------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ShapeRules.h"
#include "stan/Dialect/Stan/Augmentation.h"
#include "stan/Dialect/Stan/Sequences.h"

#include <cmath>

using namespace mlir;
using namespace mlir::stan;

//===----------------------------------------------------------------------===//
// Parameters
//===----------------------------------------------------------------------===//

static LogicalResult verifySpread(Operation *op, NamedAttribute entry) {
  const Attribute value = entry.getValue();
  auto word = dyn_cast<StringAttr>(value);
  if (word ? word == "lecun" || word == "he" || word == "glorot"
           : isNumber(value) && toNumber(value) >= 0)
    return success();
  return emitLayerError(op)
         << "needs '" << entry.getName().getValue()
         << R"(' to be a number, 0 or more, or "lecun", "he" or "glorot", )"
         << "but it is " << value;
}

static LogicalResult verifyParameterSetting(Operation *op,
                                            NamedAttribute entry) {
  const StringRef key = entry.getName();
  const Attribute value = entry.getValue();
  if (key == "uniform" || key == "normal")
    return verifySpread(op, entry);
  if (key == "frozen") {
    if (isa<BoolAttr>(value))
      return success();
    return emitLayerError(op)
           << "needs 'frozen' to be true or false, but it is " << value;
  }
  const bool isScale = key.ends_with("_scale") || key == "l1" || key == "l2";
  if (!isNumber(value) || (isScale && toNumber(value) < 0))
    return emitLayerError(op)
           << "needs '" << key << "' to be a number"
           << (isScale ? ", 0 or more" : "") << ", but it is " << value;
  if (key == "density" && (toNumber(value) < 0 || toNumber(value) > 1))
    return emitLayerError(op)
           << "needs a 'density' from 0 to 1, but has " << toNumber(value);
  return success();
}

static LogicalResult verifyParameterSettings(Operation *op,
                                             ArrayRef<NamedAttribute> entries) {
  static constexpr StringRef Keys[] = {
      "constant", "uniform",     "normal", "mean", "density",
      "lr_scale", "decay_scale", "l1",     "l2",   "frozen"};
  int initializers = 0;
  for (const NamedAttribute entry : entries) {
    const StringRef key = entry.getName();
    if (!llvm::is_contained(Keys, key))
      return emitLayerError(op) << "has no parameter setting '" << key << "'"
                                << suggest(key, Keys);
    if (failed(verifyParameterSetting(op, entry)))
      return failure();
    if (key == "constant" || key == "uniform" || key == "normal")
      ++initializers;
  }
  if (initializers > 1)
    return emitLayerError(op)
           << "takes only one of 'constant', 'uniform' and 'normal'";
  return success();
}

LogicalResult ParameterOp::verify() {
  if (getStoredShape() &&
      countElements(*getStoredShape()) != countElements(getShape()))
    return emitLayerError(*this) << "is stored with another number of elements";
  NamedAttrList settings((*this)->getAttrs());
  for (const StringRef other : {"shape", "stored_shape", "stan.name"})
    settings.erase(other);
  // Only a pass may set these.
  if (auto model = dyn_cast<ModelOp>((*this)->getParentOp());
      model && isa<StepOp>(model.getBody()->back())) {
    settings.erase(getZeroRowAttrName());
    settings.erase(getAverageOfAttrName());
    settings.erase(getWholeRowsAttrName());
  }
  return verifyParameterSettings(*this, settings);
}

Initializer stan::getInitializer(ParameterOp parameter) {
  const Attribute uniform = parameter.getUniformAttr();
  const Attribute spread = uniform ? uniform : parameter.getNormalAttr();
  if (!spread)
    return {"constant", parameter.getConstant().value_or(0)};
  const StringRef kind = uniform ? "uniform" : "normal";
  auto rule = dyn_cast<StringAttr>(spread);
  if (!rule)
    return {kind, toNumber(spread)};

  SmallVector<int64_t> shape =
      parameter.getStoredShape().value_or(parameter.getShape());
  shape.resize(std::max<size_t>(shape.size(), 2), 1);
  const auto elements = static_cast<double>(countElements(shape));
  const double fanIn = elements / static_cast<double>(shape[0]);
  const double fanOut = elements / static_cast<double>(shape[1]);
  double variance = 2 / (fanIn + fanOut);
  if (rule != "glorot")
    variance = (rule == "he" ? 2 : 1) / fanIn;
  return {kind, std::sqrt(uniform ? 3 * variance : variance)};
}

//===----------------------------------------------------------------------===//
// Layers with weights
//===----------------------------------------------------------------------===//

static bool isLeftOut(Operation *layer, StringRef role) {
  auto flag = layer->getAttrOfType<BoolAttr>(role);
  return flag && !flag.getValue();
}

SmallVector<StringRef> stan::getOwnParameters(Operation *layer) {
  if (const auto recurrent = RecurrentLayer::match(layer);
      recurrent && recurrent->parameters.empty())
    return llvm::to_vector(RecurrentLayer::Roles);
  if (!isa<ConvOp, ConvTransposeOp, DenseOp, LinearOp, EmbeddingOp, BatchNormOp,
           LayerNormOp>(layer) ||
      layer->getNumOperands() > 1)
    return {};
  if (isa<EmbeddingOp>(layer))
    return {"weight"};
  SmallVector<StringRef> roles;
  if (auto norm = dyn_cast<BatchNormOp>(layer)) {
    roles = {"running_mean", "running_var"};
    if (norm.getDebias())
      roles.push_back("running_count");
  }
  for (const StringRef role : {"weight", "bias"})
    if (!isLeftOut(layer, role))
      roles.push_back(role);
  return roles;
}

static bool layerHasBias(Operation *op) {
  return op->getNumOperands() > 1 ? op->getNumOperands() == 3
                                  : !isLeftOut(op, "bias");
}

bool ConvOp::hasBias() { return layerHasBias(*this); }
bool ConvTransposeOp::hasBias() { return layerHasBias(*this); }
bool DenseOp::hasBias() { return layerHasBias(*this); }

LogicalResult stan::verifyOwnParameters(Operation *op,
                                        ArrayRef<StringRef> roles,
                                        bool areGiven) {
  for (const StringRef role : roles) {
    const Attribute settings = op->getAttr(role);
    if (!settings)
      continue;
    if (areGiven)
      return emitLayerError(op)
             << "has its parameters as operands, so it takes no '"
             << llvm::join(roles, "' or '") << "' attribute";
    if (!isa<BoolAttr, DictionaryAttr>(settings))
      return emitLayerError(op)
             << "needs '" << role << "' to be true, false or settings such as "
             << "{constant = 0}, but it is " << settings;
    if (auto entries = dyn_cast<DictionaryAttr>(settings))
      if (failed(verifyParameterSettings(op, entries.getValue())))
        return failure();
  }
  return success();
}

static LogicalResult verifyWeightedLayer(Operation *op) {
  if (op->getNumOperands() > 3)
    return emitLayerError(op) << "takes an input, a weight and a bias at most";
  return verifyOwnParameters(op, {"weight", "bias"}, op->getNumOperands() > 1);
}

template <class Conv>
static LogicalResult verifyConv(Conv op) {
  if (op.getFilters() % op.getGroups() != 0)
    return emitLayerError(op)
           << "has " << op.getFilters() << " filters, which do not divide into "
           << op.getGroups() << " groups";
  return verifyWeightedLayer(op);
}

LogicalResult ConvOp::verify() { return verifyConv(*this); }
LogicalResult ConvTransposeOp::verify() { return verifyConv(*this); }
LogicalResult DenseOp::verify() { return verifyWeightedLayer(*this); }
LogicalResult LinearOp::verify() { return verifyWeightedLayer(*this); }

LogicalResult BatchNormOp::verify() {
  if (getEpsilon() <= 0 || getMomentum() < 0 || getMomentum() > 1)
    return emitLayerError(*this)
           << "needs a positive 'epsilon', and a 'momentum' from 0 to 1";
  if (getUseRunning() && getUseBatch())
    return emitLayerError(*this)
           << "takes 'use_running' or 'use_batch', not both";
  if (getDebias() && !getParameters().empty())
    return emitLayerError(*this)
           << "takes 'debias' only if it makes its own parameters";
  if (getParameters().size() == 1 || getParameters().size() > 4)
    return emitLayerError(*this)
           << "takes, after its input, nothing or a mean, a variance, perhaps "
              "a weight and perhaps a bias";
  if (!getUseRunning() && !getParameters().empty()) {
    for (const Value statistic : getParameters().take_front(2)) {
      auto parameter = statistic.getDefiningOp<ParameterOp>();
      if (!parameter || !parameter.getFrozen())
        return emitLayerError(*this)
               << "updates its mean and variance, so each "
                  "must be a frozen 'stan.parameter'";
    }
    if (getParameters()[0] == getParameters()[1])
      return emitLayerError(*this)
             << "has one parameter as its mean and its variance";
  }
  return verifyOwnParameters(*this, {"weight", "bias"},
                             !getParameters().empty());
}

LogicalResult LayerNormOp::verify() {
  if (getEpsilon() <= 0)
    return emitLayerError(*this) << "needs a positive 'epsilon'";
  return verifyWeightedLayer(*this);
}

//===----------------------------------------------------------------------===//
// Other layers
//===----------------------------------------------------------------------===//

static LogicalResult verifyPreprocessing(InputOp op, StringRef key,
                                         ArrayRef<StringRef> words) {
  const Attribute value = op->getAttr(key);
  if (!value || isNumber(value))
    return success();
  if (auto entries = dyn_cast<DictionaryAttr>(value);
      entries && key == "mean" && entries.size() == 1 &&
      entries.getAs<StringAttr>("file"))
    return success();
  if (auto word = dyn_cast<StringAttr>(value)) {
    if (llvm::is_contained(words, word.getValue()))
      return success();
    return emitLayerError(op) << "has no " << key << " " << word
                              << suggest(word.getValue(), words);
  }
  const SmallVector<int64_t> shape = op.getShape();
  const int64_t channels =
      shape.size() == 3 ? getImageLayout(op).channels : shape.front();
  auto list = dyn_cast<ArrayAttr>(value);
  if (list && llvm::is_contained({channels, shape.front()}, std::ssize(list)) &&
      llvm::all_of(list, isNumber))
    return success();
  return emitLayerError(op)
         << "needs '" << key << "' to be a number, or a list with one for each "
         << "of its " << channels << " channels, but it is " << value;
}

template <class Op>
static LogicalResult verifyTokens(Op op) {
  static constexpr StringRef Splits[] = {"space", "character"};
  if (op.getSplit() && !op.getTokens())
    return emitLayerError(op) << "takes 'split' only with 'tokens'";
  if (op.getSplit() && !llvm::is_contained(Splits, *op.getSplit()))
    return emitLayerError(op) << "has no split '" << *op.getSplit() << "'"
                              << suggest(*op.getSplit(), Splits);
  if (op.getTokens() && (op.getShape().size() != 1 || op->hasAttr("mean") ||
                         op->hasAttr("scale")))
    return emitLayerError(op) << "holds tokens, so its shape is one length, "
                                 "and it takes no 'mean' or 'scale'";
  return success();
}

LogicalResult TargetsOp::verify() {
  if (getPadded() && !getTokens())
    return emitLayerError(*this) << "takes 'padded' only with 'tokens'";
  return verifyTokens(*this);
}

LogicalResult InputOp::verify() {
  if (getShape().empty() || getShape().size() > 3)
    return emitLayerError(*this)
           << "needs a shape of 1 to 3 sizes, without the batch";
  if (failed(verifyTokens(*this)) || failed(verifyAugmentation(*this)) ||
      failed(verifyPreprocessing(*this, "mean", {"channel", "image"})))
    return failure();
  return verifyPreprocessing(*this, "scale", {"std"});
}

LogicalResult LrnOp::verify() {
  if (getK() <= 0 || getAlpha() < 0)
    return emitLayerError(*this)
           << "needs a positive 'k', and an 'alpha' of 0 or more";
  return success();
}

LogicalResult DropoutOp::verify() {
  if (getRate() < 0 || getRate() >= 1)
    return emitLayerError(*this)
           << "needs a rate from 0 to below 1, but has " << getRateAttr();
  return success();
}

LogicalResult PadOp::verify() {
  static constexpr StringRef Modes[] = {"constant", "reflect", "edge"};
  if (!llvm::is_contained(Modes, getMode()))
    return emitLayerError(*this)
           << "has no mode '" << getMode() << "'" << suggest(getMode(), Modes);
  if (getValue() && getMode() != "constant")
    return emitLayerError(*this) << "takes a 'value' only in the constant mode";
  auto isNegative = [](int64_t count) { return count < 0; };
  if (getBefore().size() != getAfter().size() ||
      llvm::any_of(getBefore(), isNegative) ||
      llvm::any_of(getAfter(), isNegative))
    return emitLayerError(*this)
           << "needs as many counts in 'before' as in 'after', each 0 or more";
  return success();
}
