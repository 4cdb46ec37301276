//===- Session.h - A compiled model, live on a device -----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_SESSION_H
#define STAN_RUNTIME_SESSION_H

#include "runtime/DataWindow.h"
#include "runtime/Device.h"
#include "runtime/EntryRing.h"
#include "runtime/Feeds.h"
#include "runtime/Manifest.h"
#include "runtime/SampleOrder.h"
#include "runtime/SampleSelection.h"
#include "runtime/Settings.h"
#include "runtime/Weights.h"
#include "runtime/data/Dataset.h"
#include "runtime/data/Normalization.h"

#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace stan {

/// Sums over samples.
struct MetricSums {
  double loss = 0;
  double correct = 0;
  double skipped = 0;
  /// Of binary outputs: the target value at the largest one.
  double topCorrect = 0;
};

/// One model with its state and data. It knows nothing of epochs' order, files
/// or terminals. Samples are named by their rows in the data, and a list of
/// them is cut into batches, of which the last may be short.
class Session {
public:
  /// Allocates the state, and draws the parameters from the settings' seed.
  Session(Manifest manifest, const Settings &settings,
          std::unique_ptr<Device> device);

  /// The same in `lent`, which is zeroed and has any entries. It uses the data
  /// of `owner`, which must not stream it.
  Session(Manifest manifest, const Settings &settings,
          std::unique_ptr<Device> device, const Memory &lent,
          const Session &owner);

  const Memory &addresses() const { return memory; }
  const Manifest &manifest() const { return model; }
  Device::Peaks devicePeaks() const {
    return device->peaks(model.precision == "bf16");
  }
  std::string deviceDescription() const { return device->description(); }

  std::string deviceArithmetic() const { return device->arithmetic(); }
  size_t freeBytes() const { return device->freeBytes(); }
  /// Of the host's memory; 0 if entries cannot be spilled to it.
  size_t pinnableBytes() const;

  /// To train a guarded model, call one of these once, before setting data.
  /// Spilled entries come to the device `sliceRows` at a time.
  void allocateEntries(size_t rows);
  void spillEntries(size_t rows, size_t sliceRows);

  /// Copies a whole data set, or just the next batch, to the device. Space from
  /// an earlier call is used again if it is large enough.
  void setData(const Dataset &data);
  /// As `setData`, if the samples fit the device and `limit` bytes; the result
  /// is then 0. Otherwise they will pass through a window, whose size is the
  /// result, and `data` must outlive the session.
  size_t setOrStreamData(const Dataset &data, size_t limit);
  bool isStreaming() const { return window.has_value(); }
  /// As `setOrStreamData`, for data that is read only once, and so is always
  /// streamed.
  size_t streamData(const Dataset &data, size_t limit);

  /// With `--memoize exact`, each batch otherwise goes through `Step::Fill`
  /// before its step. This does for `table` what `setOrStreamData` does: its
  /// inputs are what `fillTable` gave for `samples`, which must outlive the
  /// session too.
  size_t setOrStreamTable(const Dataset &table, Rows samples, size_t limit);

  /// Leaves nothing for `fillTable` to set up on the current data.
  void warmUpFill();

  using RowConsumer = std::function<void(std::span<const std::byte>)>;

  /// Hands over the samples' rows of entries, in order and some at a time, on
  /// another thread.
  /// `progress` hears of samples, and not of steps.
  void fillTable(std::span<const int32_t> ids, const RowConsumer &take,
                 const std::function<void(size_t)> &progress);

  void setNormalization(const Normalization &normalization);
  /// Makes target token 0 padding, as text has it. Setting text data calls it.
  void declareTargetPadding();

  /// Leaves nothing for `train` and `evaluate` to set up on the current data,
  /// if `train` gets at most `mostSamples` a call.
  void warmUp(size_t mostSamples);

  /// Takes a step for each batch, and adds to `trainingSums`. Returns the
  /// number of steps, which is smaller if `progress` asked to stop.
  size_t train(OrderedSamples samples, RunPosition first,
               const Device::Progress &progress);
  MetricSums trainingSums() const;
  void clearTrainingSums();

  /// Hears of each batch's samples, and of their row-major outputs.
  using OutputVisitor = std::function<void(std::span<const int32_t> ids,
                                           std::span<const float> outputs)>;

  /// These leave no trace on training.
  std::vector<double> timeLaunches();
  MetricSums evaluate(std::span<const int32_t> ids);
  MetricSums evaluate(std::span<const int32_t> ids, const OutputVisitor &visit);
  /// One row-major output after another.
  std::vector<float> predict(std::span<const int32_t> ids);

  /// Runs `Step::Encode` with a sample for each slot, and then the steps of one
  /// token of a beam that is `width` wide.
  void encode(std::span<const int32_t> ids);
  void decodeToken(size_t width);

  /// The averages, of those parameters that have one.
  Weights weights() const;
  /// Sets the parameters that `weights` names, and their averages.
  void setWeights(const Weights &weights);

  /// Values are in row-major order.
  std::vector<float> read(const Variable &variable) const;
  void write(const Variable &variable, std::span<const float> values);

  /// A variable as it lies in memory, padding included.
  std::vector<float> download(const Variable &variable) const;

  /// Rows of the data, as they are stored.
  std::vector<std::byte> readInput(int32_t id, size_t rowBytes) const;
  std::vector<std::byte> readTargets(int32_t first, size_t count) const;

  /// The entry matrices, as opaque bytes.
  size_t entryBytes() const { return entryRows * model.entryRowBytes; }
  void readEntries(size_t offset, std::span<std::byte> to) const;
  void writeEntries(size_t offset, std::span<const std::byte> from);

  /// By the losses that the entries of `--memoize samples` hold.
  SampleSelection selectSamples(SampleQuota quota);

private:
  /// Device memory that only grows.
  struct Table {
    std::byte *data = nullptr;
    size_t capacity = 0;
    Device::Use use = Device::Use::Other;
  };

  std::byte *allocate(size_t bytes, std::string_view what,
                      std::string_view advice,
                      Device::Use use = Device::Use::Other);
  std::byte *reserve(Table &table, size_t bytes, std::string_view what,
                     std::string_view advice);
  std::byte *upload(Table &table, const Rows &rows, size_t count,
                    std::string_view what);
  /// All of `setData` but the samples.
  void adopt(const Dataset &data);
  void bindInputs(std::byte *rows, size_t count);
  size_t roomForData(size_t limit) const;

  /// Makes room for the entries of up to `samples` samples, and returns for how
  /// many there is.
  size_t reserveFilled(size_t samples);
  Slice fill(Slice samples, const Device::Progress &progress);

  /// With the rows of any entries that its steps start from.
  Slice withTable(Slice samples);
  void forEachSlice(std::span<const int32_t> ids,
                    const DataWindow::Visitor &visit);
  size_t batchesIn(size_t samples) const;
  void prepare();
  void runEvaluation(Slice samples);

  Manifest model;
  FeedBuilder feeds;
  std::unique_ptr<Device> device;
  Memory memory;
  Table inputs, targets;
  Table filled = {.use = Device::Use::Entries};
  /// 0, 1, 2 and so on: the rows of `filled`.
  std::vector<int32_t> filledRows;
  /// Present if the data's inputs are a table's rows: the samples behind them.
  std::optional<Rows> tabledSamples;
  std::optional<DataWindow> window;
  std::optional<EntryRing> ring;
  /// Wherever they live; `memory` counts those on the device.
  size_t entryRows = 0;
  size_t trainCount = 0;
  /// Of the largest split that is evaluated.
  size_t evaluationCount = 0;
  /// The most samples that one `Device::run` is given.
  size_t sliceSamples;
  /// Whether the kernels' copies of the parameters are up to date.
  bool isPrepared = false;
};

} // namespace stan

#endif // STAN_RUNTIME_SESSION_H
