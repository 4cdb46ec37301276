//===- Network.cpp - The model that is being imported ---------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Network.h"

#include "mlir/IR/Verifier.h"
#include "llvm/Support/JSON.h"

#include <cfloat>
#include <cmath>

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::onnx_import;

static constexpr size_t MostNameBytes = 1024;

static std::string toText(StringRef name) {
  name = name.take_front(MostNameBytes);
  std::string text =
      llvm::json::isUTF8(name) ? name.str() : llvm::json::fixUTF8(name);
  llvm::replace(text, '\0', '_');
  return text.empty() ? "unnamed" : text;
}

static double makeFinite(double number) {
  return std::abs(number) < FLT_MAX ? number : std::copysign(MaskSize, number);
}

namespace {
struct AttributeMaker {
  Attribute operator()(std::monostate) { return {}; }
  Attribute operator()(bool flag) { return builder.getBoolAttr(flag); }
  Attribute operator()(int64_t n) { return builder.getI64IntegerAttr(n); }
  Attribute operator()(double x) { return builder.getF64FloatAttr(x); }
  Attribute operator()(StringRef word) { return builder.getStringAttr(word); }
  Attribute operator()(const Shape &list) {
    return builder.getI64ArrayAttr(list);
  }

  Builder &builder;
};
} // namespace

Network::Network(StringRef title, MLIRContext &context) : builder(&context) {
  const Location nowhere = builder.getUnknownLoc();
  model.module = ModuleOp::create(nowhere);
  builder.setInsertionPointToEnd(model.module->getBody());
  OperationState state(nowhere, ModelOp::getOperationName());
  state.addAttribute("title", builder.getStringAttr(toText(title)));
  Block &body = state.addRegion()->emplaceBlock();
  builder.create(state);
  builder.setInsertionPointToEnd(&body);
}

std::string Network::claimName(StringRef name) {
  const std::string stem = toText(name);
  std::string claimed = stem;
  while (names.contains(claimed))
    claimed = stem + "_" + std::to_string(++names[stem]);
  names[claimed] = 0;
  return claimed;
}

static bool isWithinLimits(Operation *op, ArrayRef<int64_t> shape) {
  const int64_t limit = INT32_MAX * (findBatch(shape) ? AnyBatch : 1);
  if (shape.size() <= MaxRank && countElements(shape) <= limit)
    return true;
  emitLayerError(op) << "would be " << formatShape(shape) << ", but the limits "
                     << "are " << MaxRank << " dimensions and 2^31 elements";
  return false;
}

Value Network::add(StringRef opName, StringRef name, ValueRange operands,
                   ArrayRef<Setting> settings) {
  OperationState state(builder.getUnknownLoc(), opName);
  state.addOperands(operands);
  state.addTypes(PendingType::get(builder.getContext()));
  for (const Setting &setting : settings)
    if (const Attribute value =
            std::visit(AttributeMaker{builder}, setting.value))
      state.addAttribute(setting.name, value);
  const std::string claimed = claimName(name);
  if (failed(state.name.verifyInherentAttrs(state.attributes, [&] {
        return emitError(state.location) << "'" << claimed << "' ";
      })))
    return {};

  Operation *op = builder.create(state);
  setLayerName(op, claimed);
  if (failed(verify(op)))
    return {};
  const RankedTensorType type = cast<ShapeRule>(op).inferType(AnyBatch);
  if (!type || !isWithinLimits(op, type.getShape()))
    return {};
  Value result = op->getResult(0);
  result.setType(type);
  for (const Value operand : operands)
    if (const int64_t size = getOuterSize(operand); size > 1)
      setOuterSize(result, size);
  if (isa<AddOp, ConcatOp, DetachOp, DivOp, FlattenOp, MulOp, ReshapeOp,
          SliceOp, SubOp, TransposeOp, WhereOp>(op) &&
      llvm::any_of(operands, [&](Value x) { return mayBeInfinite(x); }))
    infinite.insert(result);
  return result;
}

Value Network::addInput(StringRef name, Shape sample,
                        std::optional<int64_t> exportedBatch, bool isWhole) {
  hasWholeInput = isWhole;
  fixedBatch = exportedBatch;
  input = add(InputOp::getOperationName(), name, {},
              {{"shape", std::move(sample)}});
  return input;
}

Value Network::addParameter(StringRef name, Weight weight, bool isFrozen) {
  const Value parameter = add(ParameterOp::getOperationName(), name, {},
                              {{"shape", llvm::to_vector(weight.shape)},
                               Setting{"frozen", true}.unless(!isFrozen)});
  if (!parameter)
    return {};
  if (isFrozen)
    for (float &value : weight.values) {
      if (std::isinf(value))
        infinite.insert(parameter);
      if (!std::isnan(value))
        value = static_cast<float>(makeFinite(value));
    }
  model.weights[getLayerName(parameter.getDefiningOp()).str()] =
      std::move(weight);
  return parameter;
}

const Weight *Network::findWeight(Value value) const {
  auto parameter = value ? value.getDefiningOp<ParameterOp>() : nullptr;
  return parameter ? &model.weights.at(getLayerName(parameter).str()) : nullptr;
}

Value Network::addConstant(StringRef name,
                           const std::shared_ptr<const Constant> &constant) {
  Value &added = constants[constant];
  if (!added)
    added = addParameter(name,
                         {{constant->shape.begin(), constant->shape.end()},
                          {constant->values.begin(), constant->values.end()}},
                         /*isFrozen=*/true);
  return added;
}

Value Network::addNumber(StringRef name, double number) {
  const Value added = add(ConstantOp::getOperationName(), name, {},
                          {{"value", makeFinite(number)}});
  if (std::isinf(number))
    infinite.insert(added);
  return added;
}

int64_t Network::getOuterSize(Value value) const {
  return outerSizes.lookup_or(value, 1);
}

void Network::setOuterSize(Value value, int64_t size) {
  outerSizes[value] = size;
}

void Network::eraseUnused() {
  for (Operation &op :
       llvm::make_early_inc_range(llvm::reverse(*builder.getBlock()))) {
    if (!op.use_empty() || isa<InputOp, OutputOp>(op))
      continue;
    if (isa<ParameterOp>(op))
      model.weights.erase(getLayerName(&op).str());
    op.erase();
  }
}

/// A layer that alone uses `fc.weight` and `fc.bias` becomes the layer `fc`
/// that makes them, as a person would write it.
void Network::nameAfterParameters(Operation *layer) {
  SmallVector<StringRef> roles = {"weight", "bias"};
  if (isa<BatchNormOp>(layer))
    roles.insert(roles.begin(), {"running_mean", "running_var"});
  if (isa<EmbeddingOp>(layer))
    roles.pop_back();
  const SmallVector<Value> operands(layer->getOperands().drop_front());
  const StringRef owner =
      getLayerName(operands.front().getDefiningOp()).rsplit('.').first;
  if (owner.empty() || (owner != getLayerName(layer) && names.contains(owner)))
    return;
  for (auto [operand, role] : llvm::zip(operands, roles)) {
    auto parameter = operand.getDefiningOp<ParameterOp>();
    if (!parameter || !operand.hasOneUse() ||
        getLayerName(parameter) != (owner + "." + role).str() ||
        parameter.getFrozen() != role.starts_with("running_"))
      return;
  }
  if (auto norm = dyn_cast<LayerNormOp>(layer))
    for (const Value operand : operands)
      if (getShape(operand) !=
          getShape(norm.getInput()).take_back(-norm.getAxis()))
        return;

  names.try_emplace(owner);
  setLayerName(layer, owner);
  layer->eraseOperands(1, operands.size());
  for (const StringRef role : ArrayRef(roles).drop_front(operands.size()))
    layer->setAttr(role, builder.getBoolAttr(false));
  for (const Value operand : operands)
    operand.getDefiningOp()->erase();
}

ImportedModel Network::finish(Value prediction) {
  OutputOp::create(builder, builder.getUnknownLoc(), prediction, Value());
  eraseUnused();
  Block &body = *builder.getBlock();
  for (Operation &op : body)
    if (isa<ConvOp, ConvTransposeOp, DenseOp, EmbeddingOp, BatchNormOp,
            LayerNormOp>(op) &&
        op.getNumOperands() > 1)
      nameAfterParameters(&op);
  for (Operation &op : body)
    for (Value result : op.getResults())
      result.setType(PendingType::get(builder.getContext()));
  return std::move(model);
}
