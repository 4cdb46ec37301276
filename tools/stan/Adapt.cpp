//===- Adapt.cpp - Flags that edit the model itself -----------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Adapt.h"

#include "Frontend.h"
#include "runtime/data/Image.h"
#include "runtime/data/InputScaling.h"
#include "runtime/data/Normalization.h"
#include "stan/Transforms/Passes.h"

#include "llvm/ADT/StringSet.h"

namespace compiler = mlir::stan;

/// Without the mean, the scale and the crop.
static stan::InputSpec describeInput(compiler::InputOp input) {
  const llvm::SmallVector<int64_t> shape = input.getShape();
  stan::InputSpec spec;
  spec.name = compiler::getLayerName(input);
  spec.shape.assign(shape.begin(), shape.end());
  spec.isBgr = input.getBgr();
  if (input.getTokens())
    spec.tokens.emplace();
  return spec;
}

/// The height and width of the data's images, if the model asks for them.
static llvm::SmallVector<int64_t>
findStoredSize(mlir::ModuleOp module, const stan::TrainOptions *run) {
  auto input = *stan::getModel(module).getOps<compiler::InputOp>().begin();
  if (!run || !input.hasOpenCrop())
    return {};
  stan::InputSpec spec = describeInput(input);
  spec.crop = true;
  if (!run->mean.empty())
    spec.meanFile = run->mean;
  else if (auto mean = mlir::dyn_cast_or_null<mlir::DictionaryAttr>(
               input.getMeanAttr()))
    spec.meanFile = mean.getAs<mlir::StringAttr>("file").str();
  const stan::ImageLayout stored(
      stan::findShapeBeforeCrop(run->data, spec, run->dataOptions()));
  return {static_cast<int64_t>(stored.height),
          static_cast<int64_t>(stored.width)};
}

static void replaceHead(compiler::ImportedModel &model,
                        const stan::CompileOptions &options) {
  const int64_t units =
      options.head == "auto"
          ? static_cast<int64_t>(stan::findClassCount(
                options.run->data, options.run->dataOptions()))
          : std::stoll(options.head);
  stan::runOnModel(*model.module, compiler::createReplaceHeadPass({units}));

  // The old head's weights go, even if the new one has their names.
  llvm::StringSet<> kept;
  for (mlir::Operation &op : *stan::getModel(*model.module).getBody()) {
    const llvm::StringRef name = compiler::getLayerName(&op);
    if (mlir::isa<compiler::ParameterOp>(op))
      kept.insert(name);
    if (name != "head")
      for (const llvm::StringRef role : compiler::getOwnParameters(&op))
        kept.insert((name + "." + role).str());
  }
  std::erase_if(model.weights,
                [&](const auto &entry) { return !kept.contains(entry.first); });
}

static void resize(mlir::ModuleOp module, const stan::CompileOptions &options) {
  llvm::SmallVector<std::string> sizes;
  for (const auto &[name, size] : options.sizes)
    sizes.push_back(name + "=" + std::to_string(size));
  stan::runOnModel(module, compiler::createResizePass(
                               {sizes, llvm::to_vector(options.paddedSizes)}));
}

static mlir::Attribute convertToAttribute(mlir::Builder &b,
                                          const stan::RecipeValue &value) {
  if (const auto *number = std::get_if<double>(&value))
    return b.getF64FloatAttr(*number);
  if (const auto *text = std::get_if<std::string>(&value))
    return b.getStringAttr(*text);
  return b.getF64ArrayAttr(std::get<std::vector<double>>(value));
}

static void setNormalization(compiler::InputOp input, llvm::StringRef preset) {
  stan::InputSpec spec = describeInput(input);
  stan::applyNormalizationPreset(preset, spec);
  mlir::Builder b(input);
  input.setMeanAttr(convertToAttribute(b, spec.mean.value_or(0.0)));
  input.setScaleAttr(convertToAttribute(b, spec.scale.value_or(1.0)));
  if (!spec.isBgr)
    input.removeBgrAttr();
}

/// The largest magnitude in `value`, if it is a constant or a frozen parameter.
static std::optional<double>
findMaxMagnitude(mlir::Value value, const compiler::Weights &weights) {
  while (auto reshape = value.getDefiningOp<compiler::ReshapeOp>())
    value = reshape->getOperand(0);
  if (auto constant = value.getDefiningOp<compiler::ConstantOp>())
    return std::abs(constant.getValue());
  auto parameter = value.getDefiningOp<compiler::ParameterOp>();
  if (!parameter || !parameter.getFrozen())
    return std::nullopt;
  const auto found = weights.find(compiler::getLayerName(parameter).str());
  if (found == weights.end() || found->second.values.empty())
    return std::abs(parameter.getConstant().value_or(0));
  const auto [min, max] = std::ranges::minmax(found->second.values);
  return std::max(-min, max);
}

/// Whether the model begins by bringing values from far outside [-1, 1] to unit
/// scale, as `x / 255` and `(x - mean) / std` of raw features do.
/// Any shift and scale count for a few features, which cannot be pixels.
static bool scalesOwnInput(compiler::InputOp input,
                           const compiler::Weights &weights) {
  // What 1 in `value` amounts to in the input, and the largest offset so far.
  double unit = 1;
  double offset = 0;
  for (mlir::Value value = input.getResult(); value.hasOneUse();) {
    mlir::Operation *user = *value.user_begin();
    if (mlir::isa<compiler::AddOp, compiler::SubOp, compiler::MulOp,
                  compiler::DivOp>(user)) {
      const bool isLeft = user->getOperand(0) == value;
      const std::optional<double> magnitude =
          findMaxMagnitude(user->getOperand(isLeft ? 1 : 0), weights);
      if (mlir::isa<compiler::AddOp, compiler::SubOp>(user) && magnitude)
        offset = std::max(offset, *magnitude * unit);
      else if (mlir::isa<compiler::MulOp>(user) && magnitude > 0)
        unit /= magnitude.value_or(1);
      else if (isLeft && magnitude > 0)
        unit *= magnitude.value_or(1);
      else
        break;
    } else if (!mlir::isa<compiler::FlattenOp, compiler::ReshapeOp,
                          compiler::TransposeOp>(user)) {
      break;
    }
    value = user->getResult(0);
  }
  constexpr double MaxUnitOffset = 1.001;
  constexpr double MinRawUnit = 16;
  const llvm::SmallVector<int64_t> shape = input.getShape();
  const bool hasFeatures =
      shape.size() == 1 && std::cmp_less(shape[0], stan::MinFlatImageSize);
  return offset > MaxUnitOffset || unit >= MinRawUnit ||
         (hasFeatures && offset > 0 && unit != 1);
}

static void chooseNormalization(const compiler::ImportedModel &model,
                                const stan::CompileOptions &options) {
  auto input =
      *stan::getModel(*model.module).getOps<compiler::InputOp>().begin();
  if (!options.normalization.empty())
    return setNormalization(input, options.normalization);
  if (input.getMeanAttr() || input.getScaleAttr() || input.getTokens() ||
      !scalesOwnInput(input, model.weights))
    return;
  if (options.run) {
    // A run without a recorded scale had the default mean and scale.
    const auto stored = options.run->dataOptions().storedDecisions;
    if (stored && !stored->inputScale)
      return;
    mlir::emitRemark(input.getLoc())
        << "the model scales its own input, so the data is not normalised";
  }
  setNormalization(input, "none");
}

void stan::adapt(compiler::ImportedModel &model,
                 const CompileOptions &options) {
  const mlir::ModuleOp module = *model.module;
  setDefaults(module, options.defaults);
  if (!options.head.empty())
    replaceHead(model, options);
  resize(module, options);
  if (options.dropsMeprop)
    for (const compiler::RecipeOp recipe :
         getModel(module).getOps<compiler::RecipeOp>())
      recipe->removeAttr("meprop");
  chooseNormalization(model, options);
  runOnModel(module,
             compiler::createAugmentPass(
                 {options.cropPadding, options.flip, options.cutout,
                  options.testFlip, findStoredSize(module, options.run)}));

  if (!options.run)
    return;
  const Recipe &flags = options.run->overrides;
  for (const char *key : {"average_decay", "label_smoothing"})
    if (const auto flag = flags.find(key); flag != flags.end())
      compiler::setRecipeEntry(getModel(module), key,
                               mlir::Builder(module).getF64FloatAttr(
                                   std::get<double>(flag->second)));
}
