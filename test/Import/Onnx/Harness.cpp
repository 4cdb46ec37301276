//===- Harness.cpp - Imports and interprets ONNX graphs -------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Harness.h"

#include "mlir/IR/Verifier.h"
#include "stan/Export/Onnx.h"

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::test;

static MLIRContext &getContext() {
  static MLIRContext context(MLIRContext::Threading::DISABLED);
  return context;
}

static void require(bool condition, const char *what) {
  if (!condition)
    throw std::runtime_error(what);
}

Imported::Imported(onnx::ModelProto proto, StringRef path) {
  const ScopedDiagnosticHandler collector(
      &getContext(),
      [&](Diagnostic &diagnostic) { diagnostics += diagnostic.str() + "\n"; });
  model = importOnnx(proto, path, getContext());
  require(!*this || succeeded(verify(*model->module)),
          "the model is not valid");
}

/// The interpreter needs one, and the sum of each sample suits every model.
static void addLoss(ModelOp model) {
  InputOp input = *model.getOps<InputOp>().begin();
  OutputOp output = *model.getOps<OutputOp>().begin();
  OpBuilder builder(output);
  const auto axes =
      llvm::seq_inclusive<int64_t>(1, std::ssize(input.getShape()));
  OperationState sum(output.getLoc(), ReduceSumOp::getOperationName(),
                     input.getResult(), PendingType::get(model.getContext()));
  sum.addAttribute("axes", builder.getI64ArrayAttr(llvm::to_vector(axes)));
  output.getLossMutable().assign(builder.create(sum)->getResult(0));
}

Tensor Imported::run(const Tensor &samples, Mode mode) {
  require(succeeded(model), diagnostics.c_str());
  const int64_t count = samples.getSize(0);
  OwningOpRef<ModuleOp> copy = model->module->clone();
  ModelOp layers = *copy->getOps<ModelOp>().begin();
  addLoss(layers);
  for (ShapeRule layer : layers.getOps<ShapeRule>()) {
    const RankedTensorType type = layer.inferType(count);
    require(type != nullptr, "the model does not take this batch size");
    layer->getResult(0).setType(type);
  }

  interpreter::Store store;
  for (const auto &[name, weight] : model->weights)
    store.parameters[name] = {weight.shape,
                              {weight.values.begin(), weight.values.end()}};
  store.tables[getLayerName(*layers.getOps<InputOp>().begin()).str()] = samples;
  store.variables["input_shift"] =
      Tensor::filled(samples.getShape().drop_front(), 0);
  store.variables["input_scale"] =
      Tensor::filled(samples.getShape().drop_front(), 1);
  store.feeds["sample_ids"] = Tensor::generate(
      count, [](interpreter::Index i) { return static_cast<double>(i[0]); });
  store.feeds["sample_rows"] = store.feeds["sample_ids"];
  store.feeds["sample_weights"] =
      Tensor::filled(count, 1.0 / static_cast<double>(count));
  store.feeds["epoch_key"] = 1;
  const auto values = interpreter::runLayers(layers, mode, store);
  require(succeeded(values), "the model does not run");
  return values->at((*layers.getOps<OutputOp>().begin()).getPrediction());
}

std::string Imported::print() {
  require(succeeded(model), diagnostics.c_str());
  std::string text;
  llvm::raw_string_ostream(text) << *model->module;
  return text;
}

onnx::ModelProto Imported::exportAgain() {
  ModelOp layers = *model->module->getOps<ModelOp>().begin();
  const SmallVector<int64_t> shape =
      (*layers.getOps<InputOp>().begin()).getShape();
  auto fill = [&](float value) {
    return Weight{{shape.begin(), shape.end()},
                  std::vector(countElements(shape), value)};
  };
  const FailureOr<std::string> bytes =
      exportOnnx(*model->module, model->weights, {fill(0), fill(1)});
  onnx::ModelProto exported;
  require(succeeded(bytes) && exported.ParseFromString(*bytes),
          "the export failed");
  return exported;
}

GraphBuilder::GraphBuilder(ArrayRef<int64_t> shape) {
  model.set_ir_version(8);
  model.add_opset_import()->set_version(17);
  model.mutable_graph()->add_output();
  onnx::ValueInfoProto &input = *model.mutable_graph()->add_input();
  input.set_name("x");
  onnx::TypeProto::Tensor &type = *input.mutable_type()->mutable_tensor_type();
  type.set_elem_type(onnx::TensorProto::FLOAT);
  for (const int64_t size : shape)
    type.mutable_shape()->add_dim()->set_dim_value(size);
}

GraphBuilder &GraphBuilder::node(StringRef output, StringRef opType,
                                 ArrayRef<StringRef> inputs) {
  onnx::NodeProto &added = *model.mutable_graph()->add_node();
  added.set_op_type(opType.str());
  added.add_output(output.str());
  for (const StringRef input : inputs)
    added.add_input(input.str());
  model.mutable_graph()->mutable_output(0)->set_name(output.str());
  return *this;
}

static onnx::AttributeProto &
addAttribute(onnx::ModelProto &model, StringRef name,
             onnx::AttributeProto::AttributeType type) {
  onnx::AttributeProto &added =
      *model.mutable_graph()->mutable_node()->rbegin()->add_attribute();
  added.set_name(name.str());
  added.set_type(type);
  return added;
}

GraphBuilder &GraphBuilder::with(StringRef name, int64_t value) {
  addAttribute(model, name, onnx::AttributeProto::INT).set_i(value);
  return *this;
}

GraphBuilder &GraphBuilder::withWord(StringRef name, StringRef value) {
  addAttribute(model, name, onnx::AttributeProto::STRING).set_s(value.str());
  return *this;
}

GraphBuilder &GraphBuilder::withList(StringRef name, ArrayRef<int64_t> values) {
  addAttribute(model, name, onnx::AttributeProto::INTS)
      .mutable_ints()
      ->Add(values.begin(), values.end());
  return *this;
}

onnx::TensorProto &GraphBuilder::floats(StringRef name, ArrayRef<int64_t> shape,
                                        ArrayRef<float> values) {
  onnx::TensorProto &tensor = *model.mutable_graph()->add_initializer();
  tensor.set_name(name.str());
  tensor.set_data_type(onnx::TensorProto::FLOAT);
  tensor.mutable_dims()->Add(shape.begin(), shape.end());
  tensor.mutable_float_data()->Add(values.begin(), values.end());
  return tensor;
}

void GraphBuilder::integers(StringRef name, ArrayRef<int64_t> values) {
  onnx::TensorProto &tensor = floats(name, std::ssize(values), {});
  tensor.set_data_type(onnx::TensorProto::INT64);
  tensor.mutable_int64_data()->Add(values.begin(), values.end());
}
