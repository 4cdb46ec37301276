//===- EntryPlacement.cpp - Where the entry matrices will live ------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/EntryPlacement.h"

#include "runtime/Text.h"

#include <algorithm>

using namespace stan;

/// Entries and data leave one part in so many of a memory free, for what is
/// allocated later. Where the run would fail otherwise, they leave less.
static constexpr size_t UsualSpareRatio = 4;
static constexpr size_t LeastSpareRatio = 16;
/// The data can be streamed without changing the result, so the entries leave
/// it at most one part in so many.
static constexpr size_t DataRatio = 4;

namespace {
class EntryPlacer {
public:
  EntryPlacer(RunPlan &plan, Session &session)
      : plan(plan), model(plan.manifest), session(session),
        free(session.freeBytes()) {}

  std::string place();

private:
  size_t rows() const { return plan.timetable().entryRows(); }
  size_t bytes() const {
    return saturatingProduct(model.countHeldRows(rows()), model.entryRowBytes);
  }
  size_t roomOnDevice(size_t spareRatio) const;
  size_t roomOnHost() const;
  uint64_t largestMegaBatch() const;

  std::string describeSize() const;
  std::string describeShortage(size_t room) const;
  std::string advise() const;

  std::string keepOnDevice();
  std::string spill(size_t sliceRows);

  RunPlan &plan;
  const Manifest &model;
  Session &session;
  size_t free;
};
} // namespace

size_t EntryPlacer::roomOnDevice(size_t spareRatio) const {
  size_t room = free - free / spareRatio;
  room -= std::min({plan.data.size() * plan.data.sampleBytes(),
                    plan.options.dataMemory, room / DataRatio});
  return std::min(room, plan.options.memoMemory.value_or(SIZE_MAX));
}

size_t EntryPlacer::roomOnHost() const {
  size_t pinnable = session.pinnableBytes();
  return pinnable - pinnable / UsualSpareRatio;
}

uint64_t EntryPlacer::largestMegaBatch() const {
  size_t held = roomOnDevice(UsualSpareRatio) / model.entryRowBytes;
  size_t borrowed = model.countHeldRows(0);
  return (held - std::min(held, borrowed)) /
         (model.countHeldRows(model.batchSize) - borrowed);
}

std::string EntryPlacer::describeSize() const {
  std::string size = formatBytes(bytes());
  if (model.sharding.ranks > 1)
    size += " a rank";
  if (plan.settings.megaBatch)
    size += formatText(" with --mega-batch {}", *plan.settings.megaBatch);
  return size;
}

std::string EntryPlacer::describeShortage(size_t room) const {
  return formatText(
      "the entry matrices need {}, but {}", describeSize(),
      room == plan.options.memoMemory
          ? formatText("--memo-memory is {}", formatBytes(room))
          : formatText("the device ({}) can spare {} of the {} that is free",
                       session.deviceDescription(), formatBytes(room),
                       formatBytes(free)));
}

std::string EntryPlacer::advise() const {
  if (plan.continuesRun)
    return "a resumed run keeps its mega-batch, so give it more memory";
  if (model.guardsSamples())
    return "give it more memory";
  std::string smaller = model.guard == "lite"
                            ? "fewer --memo-layers"
                            : "fewer --memo-layers or --memoize lite";
  if (largestMegaBatch() == 0)
    return "try a smaller --batch-size, " + smaller;
  return formatText(
      "try --mega-batch {}{}, or {}", largestMegaBatch(),
      plan.settings.suitsMegaBatches(model)
          ? ""
          : formatText(" with --memo-measure {}", Settings::LeastValuesOfCorr),
      smaller);
}

std::string EntryPlacer::keepOnDevice() {
  session.allocateEntries(rows());
  return formatText("the entry matrices take {}, on the device ({})",
                    describeSize(), session.deviceDescription());
}

std::string EntryPlacer::spill(size_t sliceRows) {
  try {
    session.spillEntries(rows(), sliceRows);
  } catch (const Error &error) {
    fail("cannot spill {} of entry matrices: {}; {}", formatBytes(bytes()),
         error.what(), advise());
  }
  return formatText(
      "{}; spilling them to pinned host memory, through a ring of {}",
      describeShortage(roomOnDevice(UsualSpareRatio)),
      formatBytes(EntryRing::Slots * sliceRows * model.entryRowBytes));
}

std::string EntryPlacer::place() {
  size_t room = roomOnDevice(UsualSpareRatio);
  if (bytes() <= room)
    return keepOnDevice();
  size_t sliceRows = EntryRing::chooseSlice(model, room);
  if (sliceRows > 0 && bytes() <= roomOnHost())
    return spill(sliceRows);

  bool mayChoose = !plan.continuesRun &&
                   (!plan.settings.megaBatch || plan.isMegaBatchChosen) &&
                   plan.settings.suitsMegaBatches(model);
  if (uint64_t megaBatch = largestMegaBatch(); mayChoose && megaBatch > 0) {
    std::string shortage = describeShortage(room);
    plan.chooseMegaBatch(megaBatch);
    session.allocateEntries(rows());
    return formatText("{}; choosing --mega-batch {}, with which they take {} "
                      "on the device",
                      shortage, megaBatch, formatBytes(bytes()));
  }

  // A mega-batch that was chosen to fill the usual room must still fit when a
  // little less is free.
  room = roomOnDevice(LeastSpareRatio);
  if (bytes() <= room)
    return keepOnDevice();
  bool isHostShort = sliceRows > 0 && roomOnHost() > 0;
  fail("{}{}; {}", describeShortage(room),
       isHostShort ? ", and the host can spare " + formatBytes(roomOnHost())
                   : "",
       advise());
}

std::string stan::placeEntries(RunPlan &plan, Session &session) {
  return EntryPlacer(plan, session).place();
}
