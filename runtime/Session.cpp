//===- Session.cpp - A compiled model, live on a device -------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/Session.h"

#include "runtime/Text.h"

#include <algorithm>
#include <future>
#include <numeric>
#include <utility>

using namespace stan;
using Role = Variable::Role;

static constexpr size_t MaxFeedBytesPerRun = size_t{16} << 20;
/// One part in so many of the free memory is kept from the data, for what is
/// allocated later: feeds, graphs, libraries' workspaces and checkpoints.
static constexpr size_t SpareMemoryRatio = 4;

/// Enough to hide the wait for the device between one part and the next.
static constexpr size_t FilledBytesAtOnce = size_t{4} << 20;

static size_t countFedSamples(const Manifest &model) {
  return std::max<size_t>(1, MaxFeedBytesPerRun / model.feedBytes) *
         model.batchSize;
}

static bool keepGoing(size_t /*stepsDone*/) { return true; }

namespace {
/// Evaluation adds to the same slots as training. This lends them out empty.
class BorrowedMetrics {
public:
  explicit BorrowedMetrics(Session &session) : session(session) {
    for (const Variable &variable : session.manifest().variables) {
      if (variable.role != Role::Metric)
        continue;
      const std::vector<float> &sums =
          saved.emplace_back(&variable, session.read(variable)).second;
      if (std::ranges::any_of(sums, [](float sum) { return sum != 0; }))
        session.write(variable, std::vector<float>(sums.size()));
    }
  }

  void giveBack() const {
    for (const auto &[variable, values] : saved)
      session.write(*variable, values);
  }

private:
  Session &session;
  std::vector<std::pair<const Variable *, std::vector<float>>> saved;
};
} // namespace

Session::Session(Manifest manifest, const Settings &settings,
                 std::unique_ptr<Device> device)
    : model(std::move(manifest)), feeds(model, settings),
      device(std::move(device)), sliceSamples(countFedSamples(model)) {
  memory.stateBytes = model.stateBytes;
  memory.arenaBytes = model.arenaBytes;
  memory.feedBytes = model.feedBytes;
  memory.entryRowBytes = model.entryRowBytes;
  memory.state = allocate(model.stateBytes, "the parameters and their state",
                          "use a smaller model", Device::Use::State);
  memory.arena = allocate(model.arenaBytes, "the activations",
                          "try a smaller --batch-size");
  setWeights(drawWeights(model, settings.seed));
}

Session::Session(Manifest manifest, const Settings &settings,
                 std::unique_ptr<Device> device, const Memory &lent,
                 const Session &owner)
    : model(std::move(manifest)), feeds(model, settings),
      device(std::move(device)), memory(lent),
      tabledSamples(owner.tabledSamples),
      entryRows(model.isGuarded() ? lent.entryRows : 0),
      trainCount(owner.trainCount), evaluationCount(owner.evaluationCount),
      sliceSamples(countFedSamples(model)) {
  setWeights(drawWeights(model, settings.seed));
  if (owner.model.target.tokens && owner.model.target.tokens->isPadded)
    declareTargetPadding();
}

std::byte *Session::allocate(size_t bytes, std::string_view what,
                             std::string_view advice, Device::Use use) {
  if (bytes == 0)
    return nullptr;
  size_t held =
      use == Device::Use::Entries
          ? saturatingProduct(model.countHeldRows(bytes / model.entryRowBytes),
                              model.entryRowBytes)
          : bytes;
  if (size_t free = device->freeBytes(); held > free)
    fail("{} need {}, but {} is free on the device ({}); {}", what,
         formatBytes(held), formatBytes(free), device->description(), advice);
  return device->allocateFor(use, bytes);
}

std::byte *Session::reserve(Table &table, size_t bytes, std::string_view what,
                            std::string_view advice) {
  if (bytes > table.capacity)
    table = {allocate(bytes, what, advice, table.use), bytes, table.use};
  return table.data;
}

std::byte *Session::upload(Table &table, const Rows &rows, size_t count,
                           std::string_view what) {
  size_t width = rows.rowBytes();
  std::byte *to = reserve(table, count * width, what,
                          "use fewer samples, or a device with more memory");
  rows.forEachBlock(count, [&](size_t first, std::span<const std::byte> block) {
    device->upload(to + first * width, block);
  });
  return to;
}

size_t Session::pinnableBytes() const {
  const SpillLink *link = device->spillLink();
  return link ? link->pinnableBytes() : 0;
}

void Session::allocateEntries(size_t rows) {
  memory.entries = allocate(saturatingProduct(rows, model.entryRowBytes),
                            "the entry matrices", "try a smaller --memo-memory",
                            Device::Use::Entries);
  memory.entryRows = entryRows = rows;
}

void Session::spillEntries(size_t rows, size_t sliceRows) {
  allocateEntries(EntryRing::Slots * sliceRows);
  ring.emplace(*device->spillLink(), model, rows, memory.entries, sliceRows);
  entryRows = rows;
}

void Session::adopt(const Dataset &data) {
  window.reset();
  sliceSamples =
      std::min(countFedSamples(model), ring ? ring->mostSliceRows() : SIZE_MAX);
  memory.inputsAreBytes = data.inputsAreBytes;
  if (!data.targetWords.empty())
    declareTargetPadding();
  trainCount = data.trainCount;
  evaluationCount = std::max(data.validationCount, data.testCount);
}

void Session::bindInputs(std::byte *rows, size_t count) {
  if (!tabledSamples) {
    memory.inputs = rows;
    return;
  }
  memory.entries = rows;
  memory.entryRows = count;
}

void Session::setData(const Dataset &data) {
  adopt(data);
  bindInputs(upload(inputs, data.inputRows(), data.size(), "the data's inputs"),
             data.size());
  memory.targets =
      upload(targets, data.targetRows(), data.size(), "the data's targets");
}

size_t Session::roomForData(size_t limit) const {
  size_t free = device->freeBytes();
  return std::min(limit, free - free / SpareMemoryRatio);
}

size_t Session::setOrStreamData(const Dataset &data, size_t limit) {
  if (data.size() * data.sampleBytes() > roomForData(limit))
    return streamData(data, limit);
  setData(data);
  return 0;
}

size_t Session::setOrStreamTable(const Dataset &table, Rows samples,
                                 size_t limit) {
  tabledSamples = samples;
  inputs = {.use = Device::Use::Entries};
  return setOrStreamData(table, limit);
}

size_t Session::streamData(const Dataset &data, size_t limit) {
  adopt(data);
  size_t free = device->freeBytes();
  size_t room = roomForData(limit);
  size_t slice = DataWindow::chooseSlice(data, model.batchSize, room);
  size_t windowBytesPerSample = DataWindow::Slots * data.sampleBytes();
  if (slice == 0)
    fail("streaming the data needs {}, but {}; try a smaller --batch-size",
         formatBytes(model.batchSize * windowBytesPerSample),
         room == limit ? formatText("--data-memory is {}", formatBytes(limit))
                       : formatText("the device ({}) can spare {}",
                                    device->description(), formatBytes(room)));
  // On a CPU, the readers' stacks and the checkpoints need the same memory.
  size_t modest =
      DataWindow::chooseSlice(data, model.batchSize, free / SpareMemoryRatio);
  sliceSamples =
      std::min({sliceSamples, slice, std::max(modest, model.batchSize),
                batchesIn(data.size()) * model.batchSize});
  window.emplace(*device, data, sliceSamples);
  bindInputs(window->inputs(), DataWindow::Slots * sliceSamples);
  memory.targets = window->targets();
  return sliceSamples * windowBytesPerSample;
}

void Session::forEachSlice(std::span<const int32_t> ids,
                           const DataWindow::Visitor &visit) {
  if (window) {
    window->forEachSlice(ids, visit);
    return;
  }
  for (size_t at = 0; at < ids.size(); at += sliceSamples)
    if (!visit(Slice{ids, ids}.part(at, sliceSamples)))
      return;
}

void Session::setNormalization(const Normalization &normalization) {
  for (const Variable &variable : model.variables) {
    if (variable.role == Role::InputShift)
      write(variable, normalization.shift);
    if (variable.role == Role::InputScale)
      write(variable, normalization.scale);
  }
}

void Session::declareTargetPadding() {
  if (model.target.tokens)
    model.target.tokens->isPadded = true;
  feeds.declareTargetPadding();
}

size_t Session::batchesIn(size_t samples) const {
  return (samples + model.batchSize - 1) / model.batchSize;
}

void Session::warmUp(size_t mostSamples) {
  device->warmUp(Step::Train, memory,
                 batchesIn(std::min(mostSamples, sliceSamples)));
  if (evaluationCount > 0)
    device->warmUp(Step::Evaluate, memory,
                   batchesIn(std::min(evaluationCount, sliceSamples)));
  prepare();
}

void Session::prepare() {
  if (isPrepared)
    return;
  std::vector<std::byte> unread(model.feedBytes);
  device->run(Step::Prepare, memory, 1, unread, keepGoing);
  isPrepared = true;
}

size_t Session::reserveFilled(size_t samples) {
  size_t rows = batchesIn(samples) * model.batchSize;
  if (rows > filledRows.size()) {
    filledRows.resize(rows);
    std::iota(filledRows.begin(), filledRows.end(), 0);
  }
  memory.entries = reserve(filled, rows * model.entryRowBytes,
                           "the stored results", "try a smaller --batch-size");
  memory.entryRows = filledRows.size();
  return rows;
}

Slice Session::fill(Slice samples, const Device::Progress &progress) {
  prepare();
  reserveFilled(samples.size());
  samples.entryRows = partOf(filledRows, 0, samples.size());
  size_t steps = batchesIn(samples.size());
  size_t views = model.countViews();
  for (size_t view = 0; view < views; ++view)
    device->run(
        Step::Fill, memory, steps, feeds.forFilling(samples, view == 1),
        [&](size_t done) { return progress((view * steps + done) / views); });
  return samples;
}

Slice Session::withTable(Slice samples) {
  if (!tabledSamples)
    return fill(samples, keepGoing);
  samples.entryRows = samples.rows;
  return samples;
}

void Session::warmUpFill() {
  size_t rows = reserveFilled(std::clamp<size_t>(
      FilledBytesAtOnce / model.entryRowBytes, 1, sliceSamples));
  device->warmUp(Step::Fill, memory, batchesIn(rows));
  prepare();
}

void Session::fillTable(std::span<const int32_t> ids, const RowConsumer &take,
                        const std::function<void(size_t)> &progress) {
  warmUpFill();
  size_t done = 0;
  // One part is taken while the device fills the next.
  std::vector<std::byte> rows;
  std::future<void> taking;
  forEachSlice(ids, [&](Slice slice) {
    for (size_t at = 0; at < slice.size(); at += filledRows.size()) {
      Slice part = fill(slice.part(at, filledRows.size()), [&](size_t steps) {
        progress(std::min(done + steps * model.batchSize, ids.size()));
        return true;
      });
      if (taking.valid())
        taking.get();
      rows.resize(part.size() * model.entryRowBytes);
      device->download(rows, memory.entries);
      taking = std::async(std::launch::async | std::launch::deferred,
                          [&] { take(rows); });
      done += part.size();
    }
    return true;
  });
  if (taking.valid())
    taking.get();
}

size_t Session::train(OrderedSamples samples, RunPosition first,
                      const Device::Progress &progress) {
  prepare();
  size_t done = 0;
  bool isWanted = true;
  if (ring)
    ring->begin(samples.entryRows, sliceSamples, first.memo);
  forEachSlice(samples.ids, [&](Slice slice) {
    slice.entryRows =
        ring ? ring->enter()
             : partOf(samples.entryRows, done * model.batchSize, slice.size());
    if (model.fill)
      slice = withTable(slice);
    size_t ran = device->run(Step::Train, memory, batchesIn(slice.size()),
                             feeds.forTraining(slice, first), [&](size_t more) {
                               isWanted = isWanted && progress(done + more);
                               return isWanted;
                             });
    done += ran;
    first.step += ran;
    return isWanted;
  });
  if (ring)
    ring->end(done * model.batchSize);
  return done;
}

MetricSums Session::trainingSums() const {
  MetricSums sums;
  for (const Variable &variable : model.variables) {
    if (variable.role != Role::Metric)
      continue;
    std::vector<float> slots = read(variable);
    double sum = std::accumulate(slots.begin(), slots.end(), 0.0);
    if (variable.name == "loss")
      sums.loss += sum;
    else if (variable.name == "correct")
      sums.correct += sum;
    else if (variable.name == "top_correct")
      sums.topCorrect += sum;
    else if (variable.name == "skipped")
      sums.skipped += sum;
    else
      fail("the manifest has the unknown metric '{}'", variable.name);
  }
  return sums;
}

void Session::clearTrainingSums() {
  for (const Variable &variable : model.variables)
    if (variable.role == Role::Metric)
      write(variable, std::vector<float>(elementCount(variable.shape)));
}

void Session::runEvaluation(Slice samples) {
  prepare();
  if (model.fill)
    samples = withTable(samples);
  device->run(Step::Evaluate, memory, batchesIn(samples.size()),
              feeds.forEvaluation(samples), keepGoing);
}

MetricSums Session::evaluate(std::span<const int32_t> ids) {
  BorrowedMetrics metrics(*this);
  forEachSlice(ids, [&](Slice slice) {
    runEvaluation(slice);
    return true;
  });
  MetricSums sums = trainingSums();
  metrics.giveBack();
  return sums;
}

MetricSums Session::evaluate(std::span<const int32_t> ids,
                             const OutputVisitor &visit) {
  auto output =
      std::ranges::find(model.variables, Role::Output, &Variable::role);
  if (output == model.variables.end())
    fail("'{}' has no output to predict", model.name);
  BorrowedMetrics metrics(*this);
  forEachSlice(ids, [&](Slice slice) {
    for (size_t at = 0; at < slice.size(); at += model.batchSize) {
      Slice batch = slice.part(at, model.batchSize);
      runEvaluation(batch);
      std::vector<float> values = read(*output);
      values.resize(values.size() / model.batchSize * batch.size());
      visit(batch.ids, values);
    }
    return true;
  });
  MetricSums sums = trainingSums();
  metrics.giveBack();
  return sums;
}

std::vector<float> Session::predict(std::span<const int32_t> ids) {
  std::vector<float> outputs;
  evaluate(ids, [&](std::span<const int32_t>, std::span<const float> values) {
    outputs.insert(outputs.end(), values.begin(), values.end());
  });
  return outputs;
}

void Session::encode(std::span<const int32_t> ids) {
  prepare();
  forEachSlice(ids, [&](Slice slice) {
    device->run(Step::Encode, memory, 1, feeds.forEvaluation(slice), keepGoing);
    return true;
  });
}

void Session::decodeToken(size_t width) {
  const std::vector<int32_t> unread(width * model.batchSize);
  const std::span<const std::byte> records =
      feeds.forEvaluation({unread, unread});
  device->run(Step::Decode, memory, 1, records, keepGoing);
  device->run(Step::Pick, memory, width, records, keepGoing);
}

std::vector<double> Session::timeLaunches() {
  prepare();
  // The device copies the entries, so it is shown only one batch's.
  Memory few = memory;
  few.entryRows = std::min(memory.entryRows, model.batchSize);
  std::vector<int32_t> ids(std::min(trainCount, model.batchSize));
  std::iota(ids.begin(), ids.end(), 0);
  return device->timeLaunches(
      few, feeds.forEvaluation({ids, ids, partOf(ids, 0, few.entryRows)}));
}

std::vector<std::byte> Session::readInput(int32_t id, size_t rowBytes) const {
  std::vector<std::byte> row(rowBytes);
  if (tabledSamples)
    tabledSamples->gather({&id, 1}, row.data());
  else if (window)
    window->inputSource().gather({&id, 1}, row.data());
  else
    device->download(row, memory.inputs + id * rowBytes);
  return row;
}

std::vector<std::byte> Session::readTargets(int32_t first, size_t count) const {
  std::vector<std::byte> rows(count * model.target.rowBytes());
  if (!window) {
    device->download(rows, memory.targets + first * model.target.rowBytes());
    return rows;
  }
  std::vector<int32_t> ids(count);
  std::iota(ids.begin(), ids.end(), first);
  window->targetSource().gather(ids, rows.data());
  return rows;
}

Weights Session::weights() const {
  Weights weights;
  for (const Variable &variable : model.variables)
    if (variable.role == Role::Average)
      weights[variable.name] = read(variable);
  for (const Variable &variable : model.variables)
    if (variable.role == Role::Parameter && !weights.contains(variable.name))
      weights[variable.name] = read(variable);
  return weights;
}

void Session::setWeights(const Weights &weights) {
  for (const Variable &variable : model.variables)
    if (variable.holdsWeights() && weights.contains(variable.name))
      write(variable, weights.at(variable.name));
}

std::vector<float> Session::download(const Variable &variable) const {
  std::vector<float> stored(variable.extent());
  device->download(writableBytesOf(stored), memory.state + variable.offset);
  return stored;
}

static bool isRowMajor(const Variable &variable) {
  size_t stride = 1;
  for (size_t dim = variable.shape.size(); dim-- > 0;) {
    if (variable.shape[dim] > 1 && variable.strides[dim] != stride)
      return false;
    stride *= variable.shape[dim];
  }
  return true;
}

std::vector<float> Session::read(const Variable &variable) const {
  std::vector<float> stored = download(variable);
  if (isRowMajor(variable))
    return stored;
  std::vector<float> values(elementCount(variable.shape));
  float *next = values.data();
  forEachOffset(variable.shape, variable.strides,
                [&](size_t offset) { *next++ = stored[offset]; });
  return values;
}

void Session::write(const Variable &variable, std::span<const float> values) {
  if (values.size() != elementCount(variable.shape))
    fail("'{}' has shape {}, but was given {} values", variable.name,
         formatShape(variable.shape), values.size());
  std::vector<float> stored;
  if (!isRowMajor(variable)) {
    // What lies between the elements is not ours to change.
    stored = download(variable);
    const float *next = values.data();
    forEachOffset(variable.shape, variable.strides,
                  [&](size_t offset) { stored[offset] = *next++; });
    values = stored;
  }
  device->upload(memory.state + variable.offset, std::as_bytes(values));
  isPrepared = isPrepared && !variable.holdsWeights();
}

void Session::readEntries(size_t offset, std::span<std::byte> to) const {
  if (ring)
    std::copy_n(ring->table() + offset, to.size(), to.begin());
  else
    device->download(to, memory.entries + offset);
}

void Session::writeEntries(size_t offset, std::span<const std::byte> from) {
  if (ring)
    std::ranges::copy(from, ring->table() + offset);
  else
    device->upload(memory.entries + offset, from);
}

SampleSelection Session::selectSamples(SampleQuota quota) {
  const EntryMatrix &matrix = model.entries.at(0);
  LossColumn column{memory.entries + matrix.offset, model.entryRowBytes,
                    matrix.bits == 16};
  if (std::vector<float> gains(entryRows);
      !ring && device->selectSamples(column, quota, gains))
    return {std::move(gains)};

  std::vector<std::byte> rows(entryBytes());
  readEntries(0, rows);
  std::vector<float> losses;
  for (size_t at = 0; at < rows.size(); at += model.entryRowBytes)
    losses.push_back(matrix.numberAt(std::span(rows).subspan(at), 0));
  return SampleSelection::make(losses, quota);
}
