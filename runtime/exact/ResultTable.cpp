//===- ResultTable.cpp - The frozen layers' results for all samples -------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/exact/ResultTable.h"

#include "runtime/Text.h"
#include "runtime/exact/TableFile.h"
#include "runtime/exact/TableSlot.h"

#include <algorithm>

using namespace stan;
using namespace stan::exact;

static double secondsSince(Console::Clock::time_point start) {
  return std::chrono::duration<double>(Console::Clock::now() - start).count();
}

static std::string describeStored(const Manifest &model) {
  std::vector<std::string> layers;
  for (const EntryMatrix &matrix : model.entries)
    if (std::ranges::count(layers, matrix.layer()) == 0)
      layers.push_back(matrix.layer());
  return formatText("--memoize exact: steps start from the results of {}, of "
                    "which a sample{} has {}",
                    formatNames(layers),
                    model.countViews() > 1 ? " with its mirror image" : "",
                    formatBytes(model.entryRowBytes));
}

namespace {

/// Gets the rows of a table to be the inputs of a data set, in the host's
/// memory if they fit as samples would, and otherwise on disk.
class TableSource {
public:
  TableSource(const RunPlan &plan, const Dataset &samples, Session &session,
              Console &console, Dataset &table)
      : plan(plan), samples(samples), session(session), console(console),
        table(table), key(TableKey::make(session, plan.settings, samples,
                                         plan.options.threads)) {}

  void obtain();

  /// What the fill took, in this run or in the one that made the table.
  double fillSeconds = 0;
  /// What was spent on the kind of setting up that no run counts.
  double setUpSeconds = 0;

private:
  bool tryCache();
  bool tryReading(const TableSlot &slot);
  void adopt(const TableSlot &slot, TableFile file);
  void fill(const Session::RowConsumer &take);

  /// Takes the next rows, if the table is to be in memory.
  void hold(std::span<const std::byte> rows);

  const RunPlan &plan;
  const Dataset &samples;
  Session &session;
  Console &console;
  Dataset &table;
  TableKey key;
  size_t heldRows = 0;
};

} // namespace

void TableSource::hold(std::span<const std::byte> rows) {
  if (table.inputsOnDisk)
    return;
  table.inputs.resize(key.tableBytes());
  for (size_t at = 0; at < rows.size(); at += key.rowBytes)
    std::ranges::copy(rows.subspan(at, key.rowBytes),
                      &table.inputs[key.samples[heldRows++] * key.rowBytes]);
}

void TableSource::fill(const Session::RowConsumer &take) {
  size_t count = key.samples.size();
  console.note(formatText("filling a table of {} for {} samples",
                          formatBytes(key.tableBytes()), count));
  Console::Clock::time_point start = Console::Clock::now();
  session.streamData(samples, plan.options.dataMemory);
  session.warmUpFill();
  setUpSeconds = secondsSince(start);

  start = Console::Clock::now();
  size_t batchSize = plan.manifest.batchSize;
  size_t steps = (count + batchSize - 1) / batchSize;
  console.startProgress(0, Calendar(steps), steps, start, "filling");
  heldRows = 0;
  auto holdAndTake = [&](std::span<const std::byte> rows) {
    hold(rows);
    take(rows);
  };
  session.fillTable(key.samples, holdAndTake, [&](size_t done) {
    console.showProgress(done / batchSize, Console::Clock::now());
  });
  fillSeconds = secondsSince(start);
}

void TableSource::adopt(const TableSlot &slot, TableFile file) {
  if (table.inputsOnDisk)
    table.inputsOnDisk->addInPlace(slot.file(), file.offset, key.rowBytes,
                                   key.samples.size());
  fillSeconds = file.fillSeconds;
}

bool TableSource::tryReading(const TableSlot &slot) {
  if (std::error_code ignored; !exists(slot.file(), ignored))
    return false;
  try {
    adopt(slot,
          TableFile::read(slot.file(), key, [&](auto rows) { hold(rows); }));
  } catch (const Error &error) {
    console.warning(formatText("{}; replacing it", error.what()));
    return false;
  }
  slot.markUsed();
  console.note(formatText("reusing the table '{}'", slot.file().string()));
  return true;
}

bool TableSource::tryCache() {
  size_t limit = plan.options.memoCache;
  std::optional<TableSlot> slot;
  try {
    if (key.tableBytes() > limit)
      fail("--memo-cache is {}", formatBytes(limit));
    slot.emplace(key.digest, [&] {
      console.note("waiting for another run that has the same table");
    });
    if (tryReading(*slot))
      return true;
    slot->makeRoom(key.tableBytes(), limit);
  } catch (const Error &error) {
    console.note(formatText("the table will not be kept: {}", error.what()));
    return false;
  }

  TableWriter writer(slot->file(), key);
  fill([&](std::span<const std::byte> filled) { writer.append(filled); });
  adopt(*slot, writer.commit(fillSeconds));
  return true;
}

void TableSource::obtain() {
  if (key.tableBytes() <= roomForSamples(plan.options.dataOptions())) {
    if (!tryCache())
      fill([](std::span<const std::byte>) {});
    return;
  }

  table.inputsOnDisk = std::make_shared<DiskTable>(key.rowBytes);
  DiskTable &disk = *table.inputsOnDisk;
  if (!tryCache()) {
    disk.addSpooled(key.samples.size());
    fill([&](std::span<const std::byte> rows) { disk.spool(rows); });
  }
  disk.renumber(key.rows());
}

ResultTable::ResultTable(const RunPlan &plan, const Dataset &samples,
                         Session &session, Console &console) {
  console.note(describeStored(plan.manifest));
  Console::Clock::time_point start = Console::Clock::now();
  TableSource source(plan, samples, session, console, data);
  source.obtain();
  data.targets = samples.targets;
  data.targetsOnDisk = samples.targetsOnDisk;
  data.trainCount = samples.trainCount;
  data.validationCount = samples.validationCount;
  data.testCount = samples.testCount;
  if (size_t window = session.setOrStreamTable(data, samples.inputRows(),
                                               plan.options.dataMemory))
    console.note(formatText(
        "streaming the table from {}, through a window of {}",
        data.inputsOnDisk ? "disk" : "the host's memory", formatBytes(window)));
  else
    data.releaseSamples();

  spentSeconds = secondsSince(start) - source.setUpSeconds;
  size_t views = plan.manifest.countViews();
  secondsPerRow = source.fillSeconds / static_cast<double>(views * data.size());
}

std::string ResultTable::describeSaving(uint64_t rowsRead) const {
  return formatText("the table took {:.3g} s, and spared the training steps "
                    "about {:.3g} s of frozen layers",
                    spentSeconds,
                    secondsPerRow * static_cast<double>(rowsRead));
}
