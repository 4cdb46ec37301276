//===- Layers.cpp - Writes layers as ONNX nodes ---------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Layers.h"

#include "stan/Import/Onnx.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::onnx_export;

/// The ONNX op of a layer, if the two differ only in their attributes.
static StringRef getOpType(Operation *layer) {
  static const llvm::StringMap<StringRef> types = {
      {"abs", "Abs"},
      {"add", "Add"},
      {"concat", "Concat"},
      {"div", "Div"},
      {"elu", "Elu"},
      {"erf", "Erf"},
      {"exp", "Exp"},
      {"flatten", "Flatten"},
      {"gelu", "Gelu"},
      {"hard_sigmoid", "HardSigmoid"},
      {"hard_swish", "HardSwish"},
      {"leaky_relu", "LeakyRelu"},
      {"log", "Log"},
      {"log_softmax", "LogSoftmax"},
      {"matmul", "MatMul"},
      {"max", "Max"},
      {"min", "Min"},
      {"mul", "Mul"},
      {"neg", "Neg"},
      {"pow", "Pow"},
      {"reduce_log_sum_exp", "ReduceLogSumExp"},
      {"reduce_max", "ReduceMax"},
      {"reduce_mean", "ReduceMean"},
      {"reduce_min", "ReduceMin"},
      {"reduce_sum", "ReduceSum"},
      {"relu", "Relu"},
      {"sigmoid", "Sigmoid"},
      {"softmax", "Softmax"},
      {"softplus", "Softplus"},
      {"sqrt", "Sqrt"},
      {"sub", "Sub"},
      {"tanh", "Tanh"},
      {"transpose", "Transpose"}};
  return types.lookup(layer->getName().stripDialect());
}

static Integers fromFront(Integers axes, Value tensor) {
  for (int64_t &axis : axes)
    axis += axis < 0 ? std::ssize(getShape(tensor)) : 0;
  return axes;
}

Name onnx_export::getParameter(GraphWriter &graph, Operation *layer,
                               size_t position, StringRef role,
                               ArrayRef<int64_t> shape) {
  if (position < layer->getNumOperands())
    return graph.getName(layer->getOperand(position));
  if (!llvm::is_contained(getOwnParameters(layer), role))
    return "";
  const auto settings = layer->getAttrOfType<DictionaryAttr>(role);
  const auto frozen = settings ? settings.getAs<BoolAttr>("frozen") : nullptr;
  return graph.addWeight(getLayerName(layer) + "." + role, shape,
                         role.starts_with("running_") ||
                             (frozen && frozen.getValue()));
}

static Name orFilled(GraphWriter &graph, Name name, ArrayRef<int64_t> shape,
                     float value) {
  if (!name.empty())
    return name;
  return graph.addConstant(
      {shape.vec(), std::vector(countElements(shape), value)});
}

SmallVector<Name>
onnx_export::getWeightedInputs(GraphWriter &graph, Operation *layer,
                               ArrayRef<int64_t> weightShape) {
  SmallVector<Name> inputs = {
      graph.getName(layer->getOperand(0)),
      getParameter(graph, layer, 1, "weight", weightShape),
      getParameter(graph, layer, 2, "bias", getShape(layer->getResult(0))[1])};
  if (inputs.back().empty())
    inputs.pop_back();
  return inputs;
}

static Name write(GraphWriter &graph, DenseOp dense) {
  SmallVector<Name> inputs =
      getWeightedInputs(graph, dense, dense.getWeightShape());
  if (getShape(dense.getInput()).size() > 2)
    inputs[0] = graph.add("Flatten", inputs[0]);
  return graph.add("Gemm", inputs, {{"transB", 1}});
}

static Name write(GraphWriter &graph, BatchNormOp norm) {
  const int64_t channels = getShape(norm.getInput())[1];
  auto get = [&](unsigned position, StringRef role, float otherwise) {
    return orFilled(graph, getParameter(graph, norm, position, role, channels),
                    channels, otherwise);
  };
  SmallVector<NodeAttribute> attributes = {
      {"epsilon", norm.getEpsilon()}, {"momentum", 1 - norm.getMomentum()}};
  if (norm.getUseBatch())
    attributes.push_back({"training_mode", 1});
  Name result = graph.add("BatchNormalization",
                          {graph.getName(norm.getInput()), get(3, "weight", 1),
                           get(4, "bias", 0), get(1, "running_mean", 0),
                           get(2, "running_var", 1)},
                          attributes);
  if (norm.getUseBatch()) {
    // Training mode requires the updated statistics as outputs.
    graph.addFurtherOutputs(norm, 2);
    graph.markLastNode(UseBatchMark);
  } else if (norm.getUseRunning()) {
    graph.markLastNode(UseRunningMark);
  }
  return result;
}

static Name write(GraphWriter &graph, LayerNormOp norm) {
  const int64_t axis = fromFront({norm.getAxis()}, norm.getInput()).front();
  const ArrayRef<int64_t> shape = getShape(norm.getInput()).drop_front(axis);
  const Name weight = getParameter(graph, norm, 1, "weight", shape);
  const Name bias = getParameter(graph, norm, 2, "bias", shape);
  // Not every runtime broadcasts the weight and the bias.
  const bool areWhole = llvm::all_of(
      norm.getParameters(), [&](Value x) { return getShape(x) == shape; });
  SmallVector<Name> inputs = {
      graph.getName(norm.getInput()),
      orFilled(graph, areWhole ? weight : "", shape, 1)};
  if (areWhole && !bias.empty())
    inputs.push_back(bias);
  Name result = graph.add("LayerNormalization", inputs,
                          {{"axis", axis}, {"epsilon", norm.getEpsilon()}});
  if (areWhole)
    return result;
  result = graph.add("Mul", {result, weight});
  return bias.empty() ? result : graph.add("Add", {result, bias});
}

static Name write(GraphWriter &graph, PreluOp prelu) {
  const Name x = graph.getName(prelu.getLhs());
  const Name slope = graph.getName(prelu.getRhs());
  if (prelu.getLhs().getType() == prelu.getType())
    return graph.add("PRelu", {x, slope});
  // ONNX broadcasts only the slope.
  const Name negative = graph.add("Min", {x, graph.addNumber(0)});
  return graph.add("Add",
                   {graph.add("Relu", x), graph.add("Mul", {negative, slope})});
}

static Name write(GraphWriter &graph, ClipOp clip) {
  SmallVector<Name> inputs = {graph.getName(clip.getInput())};
  for (const std::optional<double> bound : {clip.getMin(), clip.getMax()})
    inputs.push_back(bound ? graph.addNumber(*bound) : "");
  while (inputs.back().empty())
    inputs.pop_back();
  return graph.add("Clip", inputs);
}

static Name write(GraphWriter &graph, SliceOp slice) {
  const auto [start, count] = slice.getRange();
  const int64_t step = count > 1 ? slice.getStep() : 1;
  const int64_t stop = start + (count - 1) * step + (step > 0 ? 1 : -1);
  return graph.add(
      "Slice", {graph.getName(slice.getInput()), graph.addIntegers(start),
                graph.addIntegers(stop < 0 ? INT64_MIN : stop),
                graph.addIntegers(slice.getAxis()), graph.addIntegers(step)});
}

static Name write(GraphWriter &graph, PadOp pad) {
  Integers counts;
  for (const Integers &side : {pad.getBefore(), pad.getAfter()}) {
    counts.append(getShape(pad.getInput()).size() - side.size(), 0);
    llvm::append_range(counts, side);
  }
  return graph.add("Pad",
                   {graph.getName(pad.getInput()), graph.addIntegers(counts),
                    graph.addNumber(pad.getValue().value_or(0))},
                   {{"mode", pad.getMode()}});
}

Name onnx_export::writeLayer(GraphWriter &graph, Operation *layer) {
  SmallVector<Name> inputs = llvm::map_to_vector(
      layer->getOperands(), [&](Value x) { return graph.getName(x); });
  const StringRef type = getOpType(layer);
  auto addWith = [&](ArrayRef<NodeAttribute> attributes) {
    return graph.add(type, inputs, attributes);
  };
  return TypeSwitch<Operation *, Name>(layer)
      .Case<ConvOp, ConvTransposeOp, MaxPoolOp, AvgPoolOp, LrnOp>(
          [&](auto op) { return writeWindowed(graph, op); })
      .Case<DenseOp, BatchNormOp, LayerNormOp, PreluOp, ClipOp, SliceOp, PadOp>(
          [&](auto op) { return write(graph, op); })
      .Case<AttentionOp, EmbeddingOp, LengthsOp, LinearOp, PreviousOp>(
          [&](auto op) { return writeSequential(graph, op); })
      .Case<GruOp, LstmOp>([&](auto op) { return writeRecurrent(graph, op); })
      .Case<LastCellOp, LastHiddenOp>(
          [&](auto op) { return writeLastState(graph, op); })
      .Case([&](ParameterOp op) {
        return graph.addWeight(getLayerName(op), op.getShape(), op.getFrozen());
      })
      .Case([&](ConstantOp op) { return graph.addNumber(op.getValue()); })
      .Case([&](DetachOp) {
        Name result = graph.add("Identity", inputs);
        graph.markLastNode(DetachMark);
        return result;
      })
      .Case([&](WhereOp) {
        inputs[0] = graph.add("Greater", {inputs[0], graph.addNumber(0)});
        return graph.add("Where", inputs);
      })
      .Case([&](DropoutOp op) {
        return graph.add("Dropout", {inputs[0], graph.addNumber(op.getRate())});
      })
      .Case([&](ReshapeOp op) {
        return graph.addReshape(inputs[0], getShape(op.getResult()));
      })
      .Case([&](TransposeOp op) {
        return addWith({{"perm", fromFront(op.getOrder(), op.getInput())}});
      })
      .Case<ConcatOp, SoftmaxOp, LogSoftmaxOp>(
          [&](auto op) { return addWith({{"axis", op.getAxis()}}); })
      .Case<ReduceSumOp, ReduceMeanOp, ReduceMaxOp, ReduceMinOp,
            ReduceLogSumExpOp>([&](auto op) {
        inputs.push_back(
            graph.addIntegers(fromFront(op.getAxes(), op.getInput())));
        return addWith({{"keepdims", op.getKeepDims() ? 1 : 0}});
      })
      .Case([&](LeakyReluOp op) { return addWith({{"alpha", op.getSlope()}}); })
      .Case([&](EluOp op) { return addWith({{"alpha", op.getAlpha()}}); })
      .Case([&](HardSigmoidOp op) {
        return addWith({{"alpha", op.getAlpha()}, {"beta", op.getBeta()}});
      })
      .Case([&](GeluOp op) {
        return addWith(
            {{"approximate", op.getApproximate() ? "tanh" : "none"}});
      })
      .Default([&](Operation *) { return type.empty() ? "" : addWith({}); });
}
