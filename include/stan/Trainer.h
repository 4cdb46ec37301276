//===- Trainer.h - A compiled model as a library ----------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The whole public interface of a project from `stan build`. docs/embedding.md
// shows how to link it.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TRAINER_H
#define STAN_TRAINER_H

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace stan {

/// `stan::models::NAME()`, from <stan/models/NAME.h>, returns one.
struct CompiledModel;

struct TrainerOptions {
  /// Fixes the initial weights and the random masks; below 2^53.
  uint64_t seed = 0;
  /// CPU threads; 0 means one per core.
  int threads = 0;
  /// Flags of `stan train` without their leading dashes, and layers' own
  /// settings, with values as they would be typed. They override the model's
  /// recipe: {{"lr", "0.05"}, {"steps", "600"}, {"drop1.rate", "0.3"}}.
  // NOLINTNEXTLINE(readability-redundant-member-init): lets callers omit it.
  std::map<std::string, std::string> settings = {};
};

/// A model's weights and optimizer on its device. Failures throw
/// `std::runtime_error`, and an argument or file that is refused changes
/// nothing. One thread at a time may use a trainer.
class Trainer {
public:
  /// Row-major samples, one after another. Bytes get the model's mean and
  /// scale. Floats are taken as they are, unless the run that was loaded
  /// normalised floats.
  using Inputs = std::variant<std::span<const float>, std::span<const uint8_t>>;
  /// For each sample a label, or row-major values, as the model's loss needs.
  /// One output under binary cross-entropy takes either.
  using Targets = std::variant<std::monostate, std::span<const int32_t>,
                               std::span<const float>>;

  explicit Trainer(const CompiledModel &model,
                   const TrainerOptions &options = {});
  /// A trainer that was moved from can only be assigned to or destroyed.
  Trainer(Trainer &&) noexcept;
  Trainer &operator=(Trainer &&) noexcept;
  ~Trainer();

  size_t batchSize() const;
  /// These two are of one sample.
  std::vector<size_t> inputShape() const;
  std::vector<size_t> outputShape() const;
  /// By label; empty unless the run that was loaded had them.
  std::vector<std::string> classNames() const;
  uint64_t stepsTaken() const;

  /// Copies a batch of 1 to `batchSize()` samples, for the steps that follow.
  void feed(Inputs inputs, Targets targets = {});
  /// Trains on the batch, and returns its mean loss before the update.
  double step();
  /// The outputs for any number of samples. It leaves no trace on training.
  std::vector<float> predict(Inputs inputs);
  /// The same as probabilities: of each class, or under binary cross-entropy,
  /// that each output is 1.
  std::vector<float> predictProbabilities(Inputs inputs);

  /// Writes all that training depends on, and weights.safetensors, to `folder`.
  void save(const std::filesystem::path &folder);
  /// Goes on from a folder that `save` or `stan train` wrote.
  void load(const std::filesystem::path &folder);
  /// Takes only the weights and preprocessing from such a folder, or only the
  /// weights from a safetensors file.
  void loadWeights(const std::filesystem::path &path);

private:
  class Impl;
  std::unique_ptr<Impl> impl;
};

} // namespace stan

#endif // STAN_TRAINER_H
