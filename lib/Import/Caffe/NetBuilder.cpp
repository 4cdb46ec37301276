//===- NetBuilder.cpp - Builds a model from Caffe's layers ----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "NetBuilder.h"

#include "LayerRules.h"
#include "stan/Dialect/Stan/TensorBuilder.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::caffe;

const LayerRule *caffe::findRule(StringRef type) {
  for (const ArrayRef<LayerRule> rules :
       {getDataRules(), getWindowRules(), getLearnedRules(),
        getElementwiseRules(), getShapingRules(), getLossRules()})
    for (const LayerRule &rule : rules)
      if (rule.type == type)
        return &rule;
  return nullptr;
}

NetBuilder::NetBuilder(ModelOp model, const ImportOptions &options,
                       Weights &weights)
    : ImplicitLocOpBuilder(model.getLoc(), model.getBody(),
                           model.getBody()->end()),
      model(model), options(options), parameters(*this, weights) {}

//===----------------------------------------------------------------------===//
// Ops
//===----------------------------------------------------------------------===//

Value NetBuilder::make(StringRef opName, ArrayRef<Value> operands,
                       ArrayRef<NamedAttribute> attributes, StringRef name) {
  if (llvm::is_contained(operands, Value()))
    return nullptr;
  OperationState state(getLoc(), opName, operands,
                       PendingType::get(getContext()), attributes);
  if (failed(state.name.verifyInherentAttrs(
          state.attributes, [&] { return current->emitError(); })))
    return nullptr;
  Operation *made = OpBuilder::create(state);
  if (!name.empty())
    setLayerName(made, name);
  if (failed(state.name.verifyInvariants(made)))
    return nullptr;
  const RankedTensorType type = cast<ShapeRule>(made).inferType(batchSize);
  if (!type)
    return nullptr;
  if (!llvm::isInt<32>(countElements(type.getShape()) / batchSize)) {
    current->emitError() << "has a tensor of " << formatShape(type.getShape())
                         << ", but the limit is 2^31 elements";
    return nullptr;
  }
  made->getResult(0).setType(type);
  return made->getResult(0);
}

/// Caffe lets layers share a name, but a setting such as `drop.rate` needs one
/// of its own.
std::string NetBuilder::getOpName(bool mustBeUnique) {
  const std::string &name = (*current)->name();
  const int uses = ++nameUses[name];
  return mustBeUnique && uses > 1 ? name + "#" + std::to_string(uses) : name;
}

NamedAttribute NetBuilder::attr(StringRef name, int64_t value) {
  return getNamedAttr(name, getI64IntegerAttr(value));
}

NamedAttribute NetBuilder::attr(StringRef name, double value) {
  return getNamedAttr(name, getF64FloatAttr(value));
}

NamedAttribute NetBuilder::attr(StringRef name, ArrayRef<int64_t> values) {
  return getNamedAttr(name, getI64ArrayAttr(values));
}

NamedAttribute NetBuilder::flag(StringRef name, bool value) {
  return getNamedAttr(name, getBoolAttr(value));
}

Value NetBuilder::constant(double value) {
  return op<ConstantOp>({}, attr("value", value));
}

Value NetBuilder::affine(Value x, double factor, double term) {
  if (x && factor != 1)
    x = op<MulOp>({x, constant(factor)});
  return x && term != 0 ? op<AddOp>({x, constant(term)}) : x;
}

Value NetBuilder::reshapeSamples(Value x, ArrayRef<int64_t> shape) {
  if (!x || getShape(x).drop_front() == shape)
    return x;
  if (getShape(x).size() > 2 &&
      shape == ArrayRef(countElements(getShape(x).drop_front())))
    return op<FlattenOp>(x);
  SmallVector<int64_t> withBatch = {0};
  llvm::append_range(withBatch, shape);
  return op<ReshapeOp>(x, attr("shape", withBatch));
}

Value NetBuilder::sumSamples(Value x) {
  if (!x || getShape(x).size() == 1)
    return x;
  return op<ReduceSumOp>(
      x, attr("axes", otherDimensions(getShape(x).size(), {0})));
}

std::optional<int64_t> NetBuilder::resolveSampleAxis(int64_t axis, Value x) {
  if (!x)
    return std::nullopt;
  const ArrayRef<int64_t> shape = getShape(x);
  const int64_t resolved = resolveAxis(axis, shape.size());
  if (resolved >= 1 && resolved < std::ssize(shape))
    return resolved;
  current->emitError() << "needs an axis after the batch, but is given axis "
                       << axis << " of " << formatShape(shape);
  return std::nullopt;
}

//===----------------------------------------------------------------------===//
// Bottoms and tops
//===----------------------------------------------------------------------===//

const Blob &NetBuilder::getBottomBlob(int index) const {
  return blobs.find((*current)->bottom(index))->second;
}

/// Makes a bottom the model's one input or its one target.
bool NetBuilder::claim(Source &source, int bottom, StringRef what) {
  const Blob &blob = getBottomBlob(bottom);
  if (source.layer && !source.provides(blob)) {
    current->emitError("bottom", bottom)
        << "reads '" << (*current)->bottom(bottom) << "' as " << what
        << ", but that is '" << (*source.layer)->top(source.top)
        << "', and a model has only one";
    return false;
  }
  source.layer = blob.layer;
  source.top = blob.top;
  return true;
}

Value NetBuilder::getBottom(int index) {
  const Blob &blob = getBottomBlob(index);
  if (blob.kind == Blob::Kind::Values)
    return blob.value;
  if (blob.kind != Blob::Kind::Data) {
    current->emitError("bottom", index)
        << "computes with '" << (*current)->bottom(index)
        << "', which is a figure for the whole batch; that is not supported";
    return nullptr;
  }
  if (!claim(input, index, "the input"))
    return nullptr;
  if (!input.value) {
    const llvm::SaveAndRestore reader(current, blob.layer);
    const Location readerLocation = getLoc();
    setLoc(blob.layer->place.getLoc());
    batchSize = caffe::getBatchSize(*blob.layer);
    input.value = buildInput(*this, *blob.layer, blob.top);
    setLoc(readerLocation);
  }
  return input.value;
}

Value NetBuilder::getLabels(int index) {
  const Blob &blob = getBottomBlob(index);
  if (blob.kind != Blob::Kind::Data || input.provides(blob) ||
      (target.value && !target.value.getDefiningOp<LabelsOp>())) {
    current->emitError("bottom", index)
        << "needs labels that come straight from a data layer, and that no "
           "other layer takes as values";
    return nullptr;
  }
  if (!claim(target, index, "the target"))
    return nullptr;
  if (!target.value)
    target.value = op<LabelsOp>({}, {}, (*blob.layer)->top(blob.top));
  return target.value;
}

Value NetBuilder::getTarget(int index, Value predicted) {
  const Blob &blob = getBottomBlob(index);
  const ArrayRef<int64_t> shape = getShape(predicted).drop_front();
  if (blob.kind != Blob::Kind::Data || input.provides(blob))
    return reshapeSamples(getBottom(index), shape);

  const Layer &source = *blob.layer;
  const bool isComputed = source->type() == "DummyData"
                              ? &source != input.layer
                              : blob.top == 0 && source->has_transform_param();
  if (isComputed || (target.value && target.value.getDefiningOp<LabelsOp>())) {
    current->emitError("bottom", index)
        << "needs a target that is read from the data as it is, and that no "
           "other layer takes as labels";
    return nullptr;
  }
  if (!claim(target, index, "the target"))
    return nullptr;
  if (!target.value)
    target.value =
        op<TargetsOp>({}, attr("shape", shape), source->top(blob.top));
  return reshapeSamples(target.value, shape);
}

void NetBuilder::setTopBlob(int index, const Blob &blob) {
  blobs.insert_or_assign((*current)->top(index), blob);
}

LogicalResult NetBuilder::setTop(Value value, int index) {
  if (!value)
    return failure();
  TensorBuilder::named(value, (*current)->name());
  setTopBlob(index, {Blob::Kind::Values, value});
  lastValues = value;
  return success();
}

//===----------------------------------------------------------------------===//
// The net
//===----------------------------------------------------------------------===//

static LogicalResult checkCount(const Layer &layer, StringRef field, int count,
                                LayerRule::Range range) {
  if (count >= range.least && count <= range.most)
    return success();
  const bool isShort = count < range.least;
  return layer.emitError(field)
         << "has " << count << " of '" << field << "', but needs "
         << (isShort ? "at least " : "at most ")
         << (isShort ? range.least : range.most);
}

LogicalResult NetBuilder::buildLayer() {
  const Layer &layer = *current;
  const LayerRule &rule = *findRule(layer->type());
  const int tops = layer->top_size();
  if (failed(checkCount(layer, "bottom", layer->bottom_size(), rule.bottoms)) ||
      failed(checkCount(layer, "top", tops, rule.tops)) ||
      (!layer->loss_weight().empty() &&
       failed(checkCount(layer, "loss_weight", layer->loss_weight_size(),
                         {tops, tops}))))
    return failure();
  for (int i = 0; i < layer->bottom_size(); ++i)
    if (!blobs.contains(layer->bottom(i)))
      return layer.emitError("bottom", i)
             << "reads '" << layer->bottom(i)
             << "', which no earlier layer of the training net writes"
             << suggest(layer->bottom(i), llvm::to_vector(blobs.keys()));

  setLoc(layer.place.getLoc());
  if (failed(rule.translate(*this, layer)) ||
      failed(checkCount(layer, "param", layer->param_size(),
                        {0, parameters.takeCount()})))
    return failure();
  return addLosses();
}

/// Any top with a weight is a loss: Caffe minimises the sum of its elements.
LogicalResult NetBuilder::addLosses() {
  const Layer &layer = *current;
  for (int i = 0; i < layer->top_size(); ++i) {
    const double weight =
        layer->loss_weight().empty()
            ? static_cast<double>(i == 0 &&
                                  StringRef(layer->type()).ends_with("Loss"))
            : widen(layer->loss_weight(i));
    if (weight == 0)
      continue;
    const Blob &blob = blobs.find(layer->top(i))->second;
    if (!blob.value)
      return layer.emitError("loss_weight", i) << "cannot be a loss";
    const Value term = blob.kind == Blob::Kind::Loss
                           ? affine(blob.value, weight)
                           : affine(sumSamples(blob.value),
                                    weight * static_cast<double>(batchSize));
    loss = loss ? op<AddOp>({loss, term}) : term;
    if (!loss)
      return failure();
    if (blob.prediction && std::abs(weight) >= predictionWeight) {
      prediction = blob.prediction;
      predictionWeight = std::abs(weight);
    }
  }
  return success();
}

/// The convolutions and inner products, in order.
static SmallVector<std::string> listLearnedLayers(ModelOp model) {
  SmallVector<std::string> names;
  for (Operation &op : *model.getBody())
    if (isa<ConvOp, ConvTransposeOp, DenseOp>(op))
      names.emplace_back(getLayerName(&op));
  return names;
}

LogicalResult NetBuilder::finish(const Net &net) {
  if (!prediction)
    prediction = lastValues;
  if (!prediction)
    return net.place.emitError() << "the training net computes nothing";
  // Scores of batch x classes x 1 x 1 become rows, under any softmax.
  const ArrayRef<int64_t> sample = getShape(prediction).drop_front();
  if (sample.size() > 1 && countElements(sample) == sample.front()) {
    auto softmax = prediction.getDefiningOp<SoftmaxOp>();
    prediction =
        softmax && softmax.getAxis() == 1
            ? op<SoftmaxOp>(reshapeSamples(softmax.getInput(), sample.front()),
                            {}, getLayerName(softmax))
            : reshapeSamples(prediction, sample.front());
  }
  if (!prediction)
    return failure();
  OutputOp::create(*this, prediction, loss);
  SmallVector<std::string> dropped = listLearnedLayers(model);
  eraseDeadOps(*model.getBody());
  const llvm::StringSet<> kept(llvm::from_range, listLearnedLayers(model));
  llvm::erase_if(dropped, [&](StringRef name) { return kept.contains(name); });
  if (!dropped.empty())
    mlir::emitRemark(getUnknownLoc())
        << "dropping '" << llvm::join(dropped, "', '")
        << "', on which neither a loss nor the prediction depends; a model has "
           "one prediction";
  for (const ShapeRule layer : model.getOps<ShapeRule>())
    layer->getResult(0).setType(PendingType::get(getContext()));
  return success();
}

LogicalResult NetBuilder::build(const Net &net) {
  if (failed(parameters.findShared(net)))
    return failure();
  for (const Layer &layer : net.layers) {
    current = &layer;
    if (failed(buildLayer()))
      return failure();
  }
  return finish(net);
}
