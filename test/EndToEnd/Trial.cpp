//===- Trial.cpp - A short run, and how it should end ---------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "test/EndToEnd/Trial.h"

#include "runtime/Random.h"
#include "test/Support/Dice.h"

#include <cmath>
#include <format>
#include <numeric>
#include <stdexcept>

using namespace mlir::stan;
using namespace mlir::stan::test;
using std::format;

static constexpr int64_t StepsPerEpoch = 3;
/// What the defaults of `--memoize samples` leave of those.
static constexpr int64_t StepsInShortEpoch = 2;
static constexpr uint64_t RunSeed = 7;

/// Each guard then reuses a good share of the outputs, and not all.
static Hyperparameters getSettings(const std::string &guard) {
  Hyperparameters settings;
  if (guard == "corr")
    settings.memoThreshold = -0.125;
  else if (guard == "samples")
    settings.memoThreshold = 0.5;
  else if (guard == "random")
    settings.memoThreshold = 0.875;
  return settings;
}

/// The fewest in which all of a guard's state has an effect.
static std::vector<Epoch> getEpochs(const std::string &guard) {
  std::vector<Epoch> epochs = {Epoch::Dense, Epoch::Measuring, Epoch::Reusing};
  if (guard == "corr" || guard == "counter" || guard == "samples")
    epochs.insert(epochs.begin() + 1, 2, Epoch::Measuring);
  return epochs;
}

static NamedTensors subtract(NamedTensors from, const NamedTensors &tensors) {
  for (auto &[name, tensor] : from)
    for (auto [value, other] :
         llvm::zip(tensor.getValues(), tensors.at(name).getValues()))
      value -= other;
  return from;
}

static double getLength(const Tensor &tensor) {
  const llvm::ArrayRef<double> values = tensor.getValues();
  return std::sqrt(
      std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
}

/// The mean of a metric, which is then cleared.
static double takeMean(Store &store, const std::string &metric,
                       int64_t samples) {
  const Tensor slots = store.variables[metric];
  store.variables.erase(metric);
  const llvm::ArrayRef<double> values = slots.getValues();
  return std::reduce(values.begin(), values.end()) /
         static_cast<double>(samples);
}

static uint32_t getMaskKey(int64_t epoch) {
  return static_cast<uint32_t>(
      stan::RandomStream(RunSeed, "masks", epoch).next());
}

Trial::Trial(const Net &net, const std::string &guard, uint64_t seed)
    : net(net), guard(guard), settings(getSettings(guard)),
      epochs(getEpochs(guard)), batchSize(getBatchSize(net)),
      trainCount(StepsPerEpoch * batchSize - batchSize / 2),
      validationCount(batchSize + 1),
      start(drawStore(net, trainCount + validationCount, seed)),
      expected(interpret(start)) {}

double Trial::countSteps() const {
  const int64_t last = guard == "samples" ? StepsInShortEpoch : StepsPerEpoch;
  return static_cast<double>((std::ssize(epochs) - 1) * StepsPerEpoch + last);
}

/// The host's rule has tests of its own. Here it judges the interpreter's
/// losses.
stan::SampleSelection Trial::selectSamples(const Store &store,
                                           int64_t epoch) const {
  if (guard != "samples" || epochs[epoch] != Epoch::Reusing)
    return {std::vector<float>(trainCount, 1)};

  const llvm::ArrayRef<double> recorded =
      store.tables.at("samples.loss").getValues().take_front(trainCount);
  ::stan::Settings run;
  run.seed = RunSeed;
  run.memoHard = 0.25;
  run.memoThreshold = settings.memoThreshold;
  ::stan::Pass pass;
  pass.epoch = epoch;
  pass.samples = StepsInShortEpoch * batchSize;
  return ::stan::SampleSelection::make(
      std::vector<float>(recorded.begin(), recorded.end()),
      makeQuota(pass, trainCount, run));
}

static void feedSelected(Store &store, int64_t batchSize,
                         const stan::SampleSelection &selection,
                         std::span<const int32_t> selected, int64_t first) {
  feedBatch(store, batchSize, first,
            std::min(batchSize, std::ssize(selected) - first));
  Tensor ids = store.feeds["sample_ids"];
  Tensor weights = store.feeds["sample_weights"];
  for (auto [id, weight] : llvm::zip(ids.getValues(), weights.getValues())) {
    id = selected[static_cast<size_t>(id)];
    weight *= selection.gains[static_cast<size_t>(id)];
  }
  for (const char *feed : {"sample_ids", "sample_rows", "entry_rows"})
    store.feeds[feed] = ids;
  store.feeds["loss_weights"] = weights;
}

Outcome Trial::interpret(Store store, interpreter::Observer observer) const {
  const NamedTensors first = store.parameters;
  std::vector<int32_t> order(trainCount);
  std::iota(order.begin(), order.end(), 0);
  Metrics metrics;
  int64_t step = 0;
  for (const Epoch kind : epochs) {
    const int64_t epoch = std::ssize(metrics);
    feedEpoch(store, kind, getMaskKey(epoch),
              getMaskKey(std::min<int64_t>(epoch, 1)),
              std::max<int64_t>(epoch - 1, 0));
    const ::stan::SampleSelection selection = selectSamples(store, epoch);
    const std::vector<int32_t> selected = selection.filter(order);
    const int64_t shown = std::ssize(selected);
    for (int64_t at = 0; at < shown; at += batchSize) {
      Hyperparameters now = settings;
      now.lr *= 1 - static_cast<double>(step) / countSteps();
      feedHyperparameters(store, now, ++step);
      feedSelected(store, batchSize, selection, selected, at);
      net.run(Mode::Train, store, observer);
    }
    auto &line = metrics.emplace_back();
    line["epoch"] = static_cast<double>(epoch + 1);
    line["step"] = static_cast<double>(step);
    line["train_loss"] = takeMean(store, "loss", shown);
    line["skipped"] =
        takeMean(store, "skipped", trainCount) + 1 -
        static_cast<double>(shown) / static_cast<double>(trainCount);

    for (int64_t at = 0; at < validationCount; at += batchSize) {
      feedBatch(store, batchSize, trainCount + at,
                std::min(batchSize, validationCount - at));
      net.run(Mode::Evaluate, store, observer);
    }
    line["val_loss"] = takeMean(store, "loss", validationCount);
    if (store.variables.contains("correct"))
      line["val_accuracy"] = takeMean(store, "correct", validationCount);
  }
  return {subtract(getSavedWeights(net, store), first), metrics};
}

Command Trial::getOptimizerFlags() const {
  Command flags = {format("--lr={}", settings.lr), "--schedule=linear",
                   format("--weight-decay={}", settings.weightDecay)};
  const std::pair<std::string, double> optional[] = {
      {"momentum", settings.momentum},
      {"beta1", settings.beta1},
      {"beta2", settings.beta2},
      {"epsilon", settings.epsilon},
      {"l1_decay", settings.l1Decay},
      {"clip_norm", settings.clipNorm},
      {"label_smoothing", settings.labelSmoothing}};
  for (const FeedOp feed : net.getModel().getOps<FeedOp>()) {
    if (getLayerName(feed) == "average_rate")
      flags.push_back(format("--average-decay={}", settings.averageDecay));
    for (auto [name, value] : optional) {
      if (getLayerName(feed) != name)
        continue;
      llvm::replace(name, '_', '-');
      flags.push_back(format("--{}={}", name, value));
    }
  }
  return flags;
}

Command Trial::stage(const Path &folder) const {
  const Path data = folder / "data";
  std::filesystem::create_directories(data);
  for (TableOp op : net.getModel().getOps<TableOp>()) {
    if (op.getRole() == "entries")
      continue;
    const Tensor &table = start.tables.at(getLayerName(op).str());
    const bool isInput = op.getRole() == "inputs";
    const bool asBytes = isInput && takesBytes(net);
    const std::string suffix = isInput ? "_x.npy" : "_y.npy";
    writeNpy(data / ("train" + suffix), table, 0, trainCount, asBytes);
    writeNpy(data / ("val" + suffix), table, trainCount, table.getSize(0),
             asBytes);
  }
  writeSafetensors(folder / "init.safetensors", getSavedWeights(net, start));

  Command flags = {"--data=" + data.string(),
                   "--init=" + (folder / "init.safetensors").string(),
                   "--out=" + (folder / "run").string(),
                   "--no-shuffle",
                   format("--epochs={}", epochs.size()),
                   format("--seed={}", RunSeed)};
  llvm::append_range(flags, getOptimizerFlags());
  if (guard == "samples")
    flags.emplace_back("--memo-cooldown=0");
  if (!guard.empty())
    flags.insert(flags.end(),
                 {"--memo-warmup=1",
                  format("--memo-measure={}", epochs.size() - 2),
                  format("--memo-threshold={}", settings.memoThreshold)});
  return flags;
}

Outcome Trial::readOutcome(const Path &folder) const {
  const NamedTensors weights =
      readSafetensors(folder / "run/weights.safetensors");
  if (!llvm::equal(weights, expected.changes, [](auto &a, auto &b) {
        return a.first == b.first && a.second.getShape() == b.second.getShape();
      }))
    throw std::runtime_error("the saved weights have other names or shapes");
  Metrics metrics = readMetrics(folder / "run/metrics.jsonl");
  for (auto &line : metrics)
    line.erase("train_seconds");
  if (!llvm::equal(metrics, expected.metrics, [](auto &a, auto &b) {
        return llvm::equal(llvm::make_first_range(a),
                           llvm::make_first_range(b));
      }))
    throw std::runtime_error("the metrics have other lines or fields");
  return {subtract(weights, start.parameters), metrics};
}

Deviation Trial::compare(const Outcome &outcome, const Bounds &bounds) const {
  Deviation worst;
  auto consider = [&](double error, double bound, const std::string &what) {
    const double size = std::isnan(error) ? INFINITY : error / bound;
    if (size >= worst.size)
      worst = {size, what};
  };

  for (const auto &[name, error] :
       subtract(outcome.changes, expected.changes)) {
    const double change = getLength(expected.changes.at(name));
    // Each step rounds the weights themselves to fp32.
    const double storage =
        countSteps() * 0x1p-24 * getLength(start.parameters.at(name));
    consider(getLength(error), bounds.change * change + storage,
             format("'{}' is off by {:.2g} of its change", name,
                    getLength(error) / change));
  }

  for (auto [line, wanted] : llvm::zip(outcome.metrics, expected.metrics)) {
    for (const auto &[name, value] : wanted) {
      double bound = bounds.metric;
      if (name.ends_with("loss"))
        bound *= std::abs(value);
      else if (name == "val_accuracy")
        bound = (bounds.guesses + 0.5) / static_cast<double>(validationCount);
      consider(std::abs(line.at(name) - value), bound,
               format("{} in epoch {} is {:.7g}, not {:.7g}", name,
                      wanted.at("epoch"), line.at(name), value));
    }
  }
  return worst;
}

/// Whether a back end is likely to keep `value` in the run's precision. Besides
/// operands and entries, that is an image which a library writes or several ops
/// read. Reductions stay in fp32.
static bool isRounded(mlir::Value value) {
  mlir::Operation *op = value.getDefiningOp();
  if (op->hasTrait<Storage>())
    return false;
  return llvm::any_of(value.getUsers(),
                      llvm::IsaPred<ProductOp, RecurOp, RecurGradOp, ScatterOp,
                                    WindowMaxOp, WindowSumOp>) ||
         (getShape(value).size() == 4 &&
          (llvm::isa<ProductOp>(op) ||
           (!value.hasOneUse() && !llvm::isa<ReduceOp>(op))));
}

bool Trial::isSteady(const Bounds &bounds) const {
  auto round = [&](mlir::Value value, Tensor &tensor) {
    if (!isRounded(value))
      return;
    for (double &element : tensor.getValues()) {
      int exponent = 0;
      const double fraction = std::frexp(element, &exponent);
      element = std::ldexp(std::rint(std::ldexp(fraction, bounds.bits)),
                           exponent - bounds.bits);
    }
  };
  // A kink that one direction moves away from, the other crosses.
  return llvm::all_of(std::array{1, -1}, [&](int direction) {
    Dice dice(0);
    Store store = start;
    auto disturb = [&](Tensor &tensor) {
      for (double &value : tensor.getValues())
        value *= 1 + direction * std::ldexp(dice.uniform(), -bounds.bits);
    };
    llvm::for_each(llvm::make_second_range(store.parameters), disturb);
    disturb(store.variables.at("input_scale"));
    return compare(interpret(store, round), bounds).size < 0.5;
  });
}
