//===- Onnx.cpp - Writes a trained model as ONNX --------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "stan/Export/Onnx.h"

#include "Layers.h"
#include "onnx.pb.h"
#include "stan/Dialect/Stan/Augmentation.h"
#include "stan/Import/Onnx.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::onnx_export;

/// The first with Gelu, and the IR version that came with it.
static constexpr int64_t Opset = 20;
static constexpr int64_t IrVersion = 9;

static SmallVector<Operation *> findNeededLayers(ModelOp model,
                                                 Value prediction) {
  DenseSet<Operation *> needed = {prediction.getDefiningOp()};
  SmallVector<Operation *> layers;
  for (Operation &op : llvm::reverse(*model.getBody())) {
    if (!needed.contains(&op))
      continue;
    layers.push_back(&op);
    for (const Value operand : op.getOperands())
      needed.insert(operand.getDefiningOp());
  }
  std::ranges::reverse(layers);
  return layers;
}

static void describe(onnx::ValueInfoProto &info, const Name &name,
                     ArrayRef<int64_t> sample, bool areTokens) {
  info.set_name(name);
  onnx::TypeProto::Tensor &type = *info.mutable_type()->mutable_tensor_type();
  type.set_elem_type(areTokens ? onnx::TensorProto::INT64
                               : onnx::TensorProto::FLOAT);
  type.mutable_shape()->add_dim()->set_dim_param("batch");
  for (const int64_t size : sample)
    type.mutable_shape()->add_dim()->set_dim_value(size);
}

/// One number, or one for each channel, if that is all that `table` holds.
static Weight compress(const Weight &table) {
  const ArrayRef<float> values = table.values;
  if (llvm::all_equal(values))
    return {{}, {values.front()}};
  const size_t area = values.size() / table.shape.front();
  Weight channels{std::vector<int64_t>(table.shape.size(), 1), {}};
  channels.shape.front() = table.shape.front();
  for (size_t start = 0; start < values.size(); start += area) {
    if (!llvm::all_equal(values.slice(start, area)))
      return table;
    channels.values.push_back(values[start]);
  }
  return channels;
}

static Name preprocess(GraphWriter &graph, Name samples,
                       ArrayRef<int64_t> shape,
                       const Preprocessing &preprocessing) {
  if (const Weight shift = compress(preprocessing.shift);
      shift.values != std::vector{0.0F})
    samples = graph.add("Sub", {samples, graph.addConstant(shift)});
  if (const Weight scale = compress(preprocessing.scale);
      scale.values != std::vector{1.0F})
    samples = graph.add("Mul", {samples, graph.addConstant(scale)});
  if (ArrayRef(preprocessing.shift.shape) == shape)
    return samples;
  Integers starts;
  Integers ends;
  for (auto [stored, size] : llvm::zip(preprocessing.shift.shape, shape)) {
    starts.push_back((stored - size) / 2);
    ends.push_back(starts.back() + size);
  }
  return graph.add("Slice",
                   {samples, graph.addIntegers(starts), graph.addIntegers(ends),
                    graph.addIntegers(llvm::to_vector(
                        llvm::seq_inclusive<int64_t>(1, std::ssize(shape))))});
}

static Name castAndWrite(GraphWriter &graph, Operation *layer) {
  llvm::MapVector<Value, Name> integers;
  for (OpOperand &use : layer->getOpOperands())
    if (takesIntegersAsFloats(use))
      integers[use.get()] = graph.getName(use.get());
  for (const auto &[value, name] : integers)
    graph.setName(
        value,
        graph.add("Cast", name, {{"to", int64_t{onnx::TensorProto::FLOAT}}}));
  Name result = writeLayer(graph, layer);
  for (const auto &[value, name] : integers)
    graph.setName(value, name);
  return result;
}

/// `images` has the batch `shape`, and samples whose elements are in `layout`.
static Name mirror(GraphWriter &graph, Name images, ArrayRef<int64_t> shape,
                   ImageLayout layout) {
  Integers imageShape = layout.getShape();
  imageShape.insert(imageShape.begin(), AnyBatch);
  const bool needsReshape = shape != ArrayRef(imageShape);
  if (needsReshape)
    images = graph.addReshape(images, imageShape);
  images = graph.add("Slice", {images, graph.addIntegers(-1),
                               graph.addIntegers(INT64_MIN),
                               graph.addIntegers(layout.getWidthAxis()),
                               graph.addIntegers(-1)});
  return needsReshape ? graph.addReshape(images, shape) : images;
}

/// Writes `layers` again for the mirror image, and returns the mean of the two
/// predictions.
static Name averageWithMirrorImage(GraphWriter &graph,
                                   ArrayRef<Operation *> layers, InputOp input,
                                   Value prediction) {
  const Name unmirrored = graph.getName(prediction);
  for (Operation *layer : layers) {
    const Value result = layer->getResult(0);
    graph.beginLayer(layer);
    if (layer == input)
      graph.setName(result, mirror(graph, graph.getName(result),
                                   getShape(result), getImageLayout(input)));
    else if (layer->getNumOperands() > 0)
      graph.setName(result, castAndWrite(graph, layer));
  }
  Name mirrored = graph.getName(prediction);
  if (const std::optional<ImageLayout> layout =
          findAlignedLayout(input, prediction))
    mirrored = mirror(graph, mirrored, getShape(prediction), *layout);
  return graph.add("Mean", {unmirrored, mirrored});
}

static bool fits(const Preprocessing &preprocessing, ArrayRef<int64_t> shape) {
  const std::vector<int64_t> &stored = preprocessing.shift.shape;
  return stored == preprocessing.scale.shape &&
         std::ranges::equal(stored, shape, std::greater_equal());
}

FailureOr<std::string> stan::exportOnnx(ModuleOp module, const Weights &weights,
                                        const Preprocessing &preprocessing) {
  ModelOp model = *module.getOps<ModelOp>().begin();
  InputOp input = *model.getOps<InputOp>().begin();
  const Value prediction = (*model.getOps<OutputOp>().begin()).getPrediction();
  if (!fits(preprocessing, input.getShape()))
    return emitLayerError(input) << "is " << formatShape(input.getShape())
                                 << ", but the preprocessing is for "
                                 << formatShape(preprocessing.shift.shape);

  onnx::ModelProto file;
  file.set_ir_version(IrVersion);
  file.set_producer_name(StanProducerName.str());
  file.add_opset_import()->set_version(Opset);
  onnx::GraphProto &proto = *file.mutable_graph();
  proto.set_name(model.getTitle().empty() ? "model" : model.getTitle().str());
  GraphWriter graph(proto, weights);
  const Name inputName =
      graph.claim(getLayerName(input).empty() ? "input" : getLayerName(input));
  const Name outputName = graph.claim("output");

  describe(*proto.add_input(), inputName, preprocessing.shift.shape,
           input.getTokens().has_value());
  if (input.getBgr())
    proto.mutable_input(0)->set_doc_string(BgrMark.str());
  else if (input.getSplit())
    proto.mutable_input(0)->set_doc_string(
        (SplitMark + *input.getSplit()).str());
  const SmallVector<Operation *> layers = findNeededLayers(model, prediction);
  for (Operation *layer : layers) {
    const RankedTensorType type = cast<ShapeRule>(layer).inferType(AnyBatch);
    if (!type)
      return failure();
    layer->getResult(0).setType(type);
    graph.beginLayer(layer);
    Name name;
    if (layer == input) {
      name = input.getTokens() ? inputName
                               : preprocess(graph, inputName, input.getShape(),
                                            preprocessing);
    } else if (auto targets = dyn_cast<TargetsOp>(layer);
               targets && targets.getTokens()) {
      name = graph.claim(getLayerName(layer).empty() ? "targets"
                                                     : getLayerName(layer));
      describe(*proto.add_input(), name, targets.getShape(),
               /*areTokens=*/true);
    } else {
      name = castAndWrite(graph, layer);
    }
    if (name.empty())
      return emitLayerError(layer)
             << "needs targets, so the prediction cannot depend on it";
    graph.setName(layer->getResult(0), std::move(name));
  }
  if (graph.lacksWeights())
    return failure();
  graph.add("Identity",
            input.getTestFlip()
                ? averageWithMirrorImage(graph, layers, input, prediction)
                : graph.getName(prediction));
  proto.mutable_node()->rbegin()->set_output(0, outputName);
  describe(*proto.add_output(), outputName, getShape(prediction).drop_front(),
           /*areTokens=*/false);

  if (file.ByteSizeLong() > INT32_MAX)
    return emitError(model.getLoc(),
                     "the model is over the 2 GB that an ONNX file can hold");
  return file.SerializeAsString();
}
