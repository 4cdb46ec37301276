//===- Host.cpp - What the runtime does around a step ---------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "test/Support/Host.h"

#include "test/Support/Dice.h"

#include <cmath>
#include <stdexcept>

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::test;
using interpreter::Index;

static Tensor drawParameter(ParameterOp parameter, Dice &dice) {
  const Initializer initializer = getInitializer(parameter);
  const bool isConstant = initializer.kind == "constant";
  const double centre = isConstant ? initializer.scale : 0;
  const double reach = isConstant ? 0.25 : initializer.scale;
  return Tensor::generate(
      parameter.getStoredShape().value_or(parameter.getShape()), [&](Index) {
        return static_cast<float>(centre + reach * dice.uniform());
      });
}

static bool holdsBytes(TableOp table) {
  const DictionaryAttr details = table.getDetailsAttr();
  return details && (details.contains("mean") || details.contains("scale"));
}

/// Rows of any length from 1 on.
static Tensor drawTokens(ArrayRef<int64_t> shape, int64_t count, Dice &dice) {
  int64_t length = 0;
  return Tensor::generate(shape, [&](Index i) {
    if (i[1] == 0)
      length = dice.between(1, shape[1]);
    return static_cast<double>(i[1] < length ? dice.between(1, count - 1) : 0);
  });
}

static Tensor drawTable(TableOp table, int64_t samples, Dice &dice) {
  SmallVector<int64_t> shape(getShape(table.getResult()));
  shape[0] = samples;
  int64_t choices = holdsBytes(table) ? 256 : 0;
  if (table.getRole() == "labels")
    choices = toInteger(table.getDetails()->get("classes"));
  if (const DictionaryAttr details = table.getDetailsAttr();
      details && details.contains("tokens"))
    return drawTokens(shape, toInteger(details.get("tokens")), dice);
  if (const DictionaryAttr details = table.getDetailsAttr();
      details && details.contains("binary"))
    return Tensor::generate(shape, [&](Index) {
      return static_cast<float>(0.5 + 0.5 * dice.uniform());
    });
  return Tensor::generate(shape, [&](Index) {
    return choices > 0 ? static_cast<float>(dice.between(0, choices - 1))
                       : static_cast<float>(1.5 * dice.uniform());
  });
}

/// The input's `mean` or `scale`, for each element of a sample.
static Tensor getNormalization(TableOp inputs, StringRef key, double absent) {
  Attribute given =
      holdsBytes(inputs) ? inputs.getDetails()->get(key) : nullptr;
  if (isa_and_present<StringAttr>(given))
    throw std::runtime_error("a checked net must give its input's '" +
                             key.str() + "' as numbers");
  const ArrayRef<int64_t> shape = getShape(inputs.getResult()).drop_front();
  auto list = dyn_cast_or_null<ArrayAttr>(given);
  return Tensor::generate(shape, [&](Index index) {
    if (list)
      given = list[std::ssize(list) == shape[0] ? index[0] : index.back()];
    return static_cast<float>(given ? toNumber(given) : absent);
  });
}

Store mlir::stan::test::drawStore(const Net &net, int64_t samples,
                                  uint64_t seed) {
  const Net expanded = net.after("stan-expand-layers");
  ModelOp model = expanded.getModel();
  Dice dice(seed);
  Store store;
  for (const ParameterOp parameter : model.getOps<ParameterOp>())
    store.parameters[getLayerName(parameter).str()] =
        drawParameter(parameter, dice);
  for (ParameterOp average : model.getOps<ParameterOp>())
    if (const std::optional<StringRef> original = average.getAverageOf())
      store.parameters[getLayerName(average).str()] =
          store.parameters.at(original->str());
  for (TableOp table : model.getOps<TableOp>()) {
    if (table.getRole() != "entries")
      store.tables[getLayerName(table).str()] = drawTable(table, samples, dice);
    if (table.getRole() == "inputs") {
      store.variables["input_shift"] = getNormalization(table, "mean", 0);
      store.variables["input_scale"] =
          getNormalization(table, "scale", holdsBytes(table) ? 1.0 / 255 : 1);
    }
  }
  return store;
}

bool mlir::stan::test::takesBytes(const Net &net) {
  const Net expanded = net.after("stan-expand-layers");
  return llvm::any_of(expanded.getModel().getOps<TableOp>(), holdsBytes);
}

int64_t mlir::stan::test::getBatchSize(const Net &net) {
  const Net expanded = net.after("stan-expand-layers");
  for (FeedOp feed : expanded.getModel().getOps<FeedOp>())
    if (getLayerName(feed) == "sample_rows")
      return getShape(feed.getResult())[0];
  throw std::runtime_error("the net reads no samples");
}

void mlir::stan::test::feedBatch(Store &store, int64_t batchSize, int64_t first,
                                 int64_t count) {
  store.feeds["sample_ids"] = Tensor::generate(batchSize, [&](Index slot) {
    return static_cast<double>(first + std::min(slot[0], count - 1));
  });
  store.feeds.try_emplace("zero_is_padding", 0.0);
  store.feeds["sample_rows"] = store.feeds["sample_ids"];
  store.feeds["entry_rows"] = store.feeds["sample_ids"];
  store.feeds["sample_weights"] = Tensor::generate(batchSize, [&](Index slot) {
    return slot[0] < count ? 1 / static_cast<double>(count) : 0;
  });
}

void mlir::stan::test::feedEpoch(Store &store, Epoch kind, uint32_t epochKey,
                                 uint32_t periodKey, int64_t measured) {
  store.feeds["memo_count"] = static_cast<double>(measured);
  store.feeds["epoch_key"] = epochKey;
  store.feeds["period_key"] = periodKey;
  store.feeds["memo_measuring"] = kind == Epoch::Measuring ? 1 : 0;
  store.feeds["memo_reusing"] = kind == Epoch::Reusing ? 1 : 0;
}

NamedTensors mlir::stan::test::getSavedWeights(const Net &net,
                                               const Store &store) {
  NamedTensors weights = store.parameters;
  for (ParameterOp average : net.getModel().getOps<ParameterOp>())
    if (const std::optional<StringRef> original = average.getAverageOf())
      weights[original->str()] =
          weights.extract(getLayerName(average).str()).mapped();
  return weights;
}

void mlir::stan::test::feedHyperparameters(Store &store,
                                           const Hyperparameters &values,
                                           int64_t step) {
  NamedTensors &feeds = store.feeds;
  feeds["lr"] = values.lr;
  feeds["momentum"] = values.momentum;
  feeds["weight_decay"] = values.weightDecay;
  feeds["l1_decay"] = values.l1Decay;
  feeds["clip_norm"] = values.clipNorm;
  feeds["beta1"] = values.beta1;
  feeds["beta2"] = values.beta2;
  feeds["beta1_complement"] = 1 - values.beta1;
  feeds["beta2_complement"] = 1 - values.beta2;
  feeds["beta1_correction"] = 1 / (1 - std::pow(values.beta1, step));
  feeds["beta2_correction"] = 1 / std::sqrt(1 - std::pow(values.beta2, step));
  feeds["epsilon"] = values.epsilon;
  feeds["label_smoothing"] = values.labelSmoothing;
  feeds["average_rate"] = step == 1 ? 1 : 1 - values.averageDecay;
  feeds["meprop"] = values.meprop;
  feeds["memo_threshold"] = values.memoThreshold;
}
