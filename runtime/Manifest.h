//===- Manifest.h - What a compiled model says of itself --------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// docs/architecture.md describes the JSON that this is read from.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_MANIFEST_H
#define STAN_RUNTIME_MANIFEST_H

#include "runtime/Recipe.h"
#include "runtime/Shape.h"

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace stan {

/// Of samples or targets that are rows of tokens.
struct TokenSpec {
  size_t count = 0;
  /// Whether text is split into characters, and not at spaces.
  bool splitsCharacters = false;
  /// Whether the model declares that token 0 is padding, and that token 2 ends
  /// a row. Text data declares both.
  bool isPadded = true;
  bool hasEndToken = true;
};

struct InputSpec {
  std::string name;
  /// Of one sample.
  Shape shape;
  std::optional<RecipeValue> mean;
  std::optional<RecipeValue> scale;
  /// A Caffe mean file, in place of `mean`.
  std::optional<std::string> meanFile = std::nullopt;
  /// Whether stored images may be larger than `shape`.
  bool crop = false;
  /// Whether image files are to be read with blue first.
  bool isBgr = false;
  std::optional<TokenSpec> tokens = std::nullopt;
};

struct TargetSpec {
  enum class Kind { Labels, Values, None };
  /// What the model's outputs are, if a binary cross-entropy compares each with
  /// a target value.
  enum class BinaryOutputs { Logits, Probabilities };

  Kind kind = Kind::None;
  size_t classes = 0;
  /// Of one sample's values; empty for a label.
  Shape shape;
  std::optional<TokenSpec> tokens = std::nullopt;
  std::optional<BinaryOutputs> binary = std::nullopt;
  /// Whether the outputs are what a cross-entropy takes the softmax of.
  bool hasClassLogits = false;

  /// Of one sample's label or values.
  size_t rowBytes() const {
    return kind == Kind::None ? 0 : elementCount(shape) * sizeof(float);
  }
};

/// An fp32 array in the device's state.
struct Variable {
  enum class Role {
    Parameter,
    Optimizer,
    InputShift,
    InputScale,
    Metric,
    Output,
    /// Of the parameter with the same name.
    Average,
    /// What decoding passes from step to step, or shows of its work.
    Decoder,
    /// What `findNanSource` sets; 0 in training.
    Probe
  };
  enum class Init { Constant, Uniform, Normal };

  std::string name;
  Role role = Role::Parameter;
  /// In bytes.
  size_t offset = 0;
  Shape shape;
  /// In elements.
  Shape strides;
  Shape sourceShape;
  Init init = Init::Constant;
  double initScale = 0;
  double initMean = 0;
  /// The chance that an initial value is drawn, and not left at zero.
  double initDensity = 1;
  /// An index of the first dimension whose values start at 0.
  std::optional<size_t> initZeroRow = std::nullopt;
  /// If its rows are split over the ranks, how many there are in all.
  size_t wholeRows = 0;

  std::string_view roleName() const;

  bool holdsWeights() const {
    return role == Role::Parameter || role == Role::Average;
  }

  /// Whether each use starts afresh, so that it is never saved.
  bool isTransient() const {
    return role == Role::Output || role == Role::Decoder || role == Role::Probe;
  }
  /// The elements from its first to its last, padding included.
  size_t extent() const;
};

/// One of a guarded or stored layer's tables, as it lies in a row of the
/// entries.
struct EntryMatrix {
  /// The layer's name, a dot, and what the table holds.
  std::string name;
  size_t offset = 0;
  /// Up to the next matrix, so with all padding.
  size_t bytes = 0;
  /// Of an entry. Those of 16 and 32 are bf16 and fp32.
  size_t bits = 0;
  /// Of a batch of one sample.
  Shape shape;
  /// In entries.
  Shape strides;

  /// The number at `index`, in entries, if they have 16 or 32 bits.
  float numberAt(std::span<const std::byte> row, size_t index) const;

  std::string layer() const { return name.substr(0, name.rfind('.')); }
};

struct FeedField {
  std::string name;
  /// In bytes.
  size_t offset = 0;
  /// Present for a layer's own setting.
  std::optional<double> value;
};

/// One launch of the training step.
struct LaunchSpec {
  std::vector<std::string> stages;
  std::vector<std::string> layers;
  /// "launch", "stack", "call", "recurrence", "exchange" or "repeat".
  std::string kind = {};
  /// For each stage: what was fused into it, and why it has its algorithm.
  std::vector<std::string> summaries = {};
  double flops = 0;
  double bytes = 0;
  /// A stream, or `Link` for an exchange.
  static constexpr int Link = -1;
  int queue = 0;
  /// As predicted, in seconds from the start of the step; 0 for a loop.
  double start = 0;
  double finish = 0;
};

struct LayerSpec {
  std::string name;
  size_t parameters = 0;
  size_t stateBytes = 0;
  /// Of the training step's buffers, each counted as if it shared no space.
  size_t arenaBytes = 0;
};

/// A layer that `findNanSource` can bypass.
struct ProbeSpec {
  /// Empty if it has no name.
  std::string layer;
  std::string op;
  /// Those that no earlier layer uses.
  std::vector<std::string> parameters;
};

/// What the results of `Step::Fill` depend on, besides the samples.
struct FillSpec {
  /// A hash of its ops and kernels.
  std::string program;
  /// The names of the variables and feeds that it reads.
  std::vector<std::string> reads;
};

struct Manifest;

/// How the ranks share each step.
struct Sharding {
  /// 0 for a program that needs no ranks.
  size_t ranks = 0;
  std::string scheme;
  /// Of the manifest's text, which all ranks must agree on.
  uint32_t checksum = 0;
  /// What one rank's program has.
  std::shared_ptr<const Manifest> own;
};

struct Manifest {
  std::string name;
  /// The layers, as a model file whose weights are those of its run folder.
  std::string source;
  std::string device;
  std::string precision;
  std::string optimizer;
  /// "off", "samples", "last", "lite", "counter", "corr" or "random".
  std::string guard;
  /// As `--loss` and `--freeze` gave them.
  std::string loss;
  std::vector<std::string> frozen;
  size_t batchSize = 0;
  /// Whether training normalises by the statistics of each batch.
  bool hasBatchStatistics = false;
  InputSpec input;
  TargetSpec target;
  Recipe recipe;
  size_t stateBytes = 0;
  size_t arenaBytes = 0;
  size_t feedBytes = 0;
  size_t entryRowBytes = 0;
  std::vector<Variable> variables;
  /// In the order of their offsets.
  std::vector<EntryMatrix> entries;
  /// Present with `--memoize exact`.
  std::optional<FillSpec> fill;
  std::vector<FeedField> feeds;
  std::vector<LaunchSpec> launches;
  std::vector<LayerSpec> layers;
  /// In the model's order.
  std::vector<ProbeSpec> probes;
  /// Of the layers, whatever they were compiled for.
  uint32_t checksum = 0;
  /// The revision of the compiler's defaults that the model was compiled with.
  int64_t defaults = 1;
  /// With ranks, the rest describes the model that they make up together.
  Sharding sharding;

  static Manifest parse(std::string_view json);

  bool isGuarded() const { return guard != "off"; }
  bool guardsSamples() const { return guard == "samples"; }

  /// As `--memoize` names it.
  std::string memoization() const { return fill ? "exact" : guard; }
  /// How many ways round `Step::Fill` is to see each sample.
  size_t countViews() const { return readsFeed("mirrors") ? 2 : 1; }

  /// Whether a measuring pass builds on what earlier ones recorded.
  bool keepsStatistics() const {
    return guard == "counter" || guard == "corr" || guardsSamples();
  }
  /// Samples are ranked over a whole epoch.
  bool allowsMegaBatches() const { return !guardsSamples(); }
  /// Whether evaluation counts the samples that are right.
  bool scoresAnswers() const {
    return target.kind == TargetSpec::Kind::Labels || target.tokens ||
           target.binary;
  }
  /// How many rows of entries one device needs, for a table of `rows`. A rank
  /// has its share, and room for a batch of its own to borrow.
  size_t countHeldRows(size_t rows) const {
    return sharding.own ? (rows + sharding.ranks - 1) / sharding.ranks +
                              sharding.own->batchSize
                        : rows;
  }
  bool readsFeed(std::string_view feed) const;
};

} // namespace stan

#endif // STAN_RUNTIME_MANIFEST_H
