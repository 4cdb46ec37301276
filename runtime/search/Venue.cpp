//===- Venue.cpp - The data and the devices that trials share -------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/search/Venue.h"
#include "runtime/Text.h"

#include <algorithm>

using namespace stan;
using namespace stan::search;

/// The rest of the free memory is for feeds, graphs and checkpoints.
static constexpr size_t UsedQuarters = 3;

Venue::Holder::Holder(const Roster &roster, size_t trial, const RunPlan &plan,
                      std::unique_ptr<Device> device, Console &console)
    : session(plan.manifest, plan.settings, std::move(device)) {
  if (plan.manifest.fill) {
    roster.modelOf(trial).initialize(session, plan);
    table.emplace(plan, roster.samples(), session, console);
  } else {
    session.setOrStreamData(roster.samples(), plan.options.dataMemory);
  }
  if (session.isStreaming())
    fail(
        "trials share one copy of the data, which must fit the device ({}) and "
        "--data-memory; use fewer samples",
        session.deviceDescription());
}

size_t Venue::Group::trialBytes() const {
  return layout.stateBytes + layout.arenaBytes +
         (layout.entries
              ? 0
              : saturatingProduct(layout.entryRows, layout.entryRowBytes));
}

/// All that may make one trial's table differ from another's, in one program.
static std::string describeTable(const RunPlan &plan) {
  std::string text;
  for (const std::string &name :
       plan.manifest.fill.value_or(FillSpec()).reads) {
    if (auto setting = plan.settings.layerSettings.find(name);
        setting != plan.settings.layerSettings.end())
      text += formatText("{} ", setting->second);
    for (const Variable &variable : plan.manifest.variables) {
      if (variable.name != name)
        continue;
      text += formatShape(variable.shape);
      if (variable.init != Variable::Init::Constant &&
          !plan.initialWeights->contains(name))
        text += formatText("{} ", plan.settings.seed);
    }
  }
  return text;
}

static size_t countEntryRows(const RunPlan &plan) {
  return plan.manifest.isGuarded() ? plan.timetable().entryRows() : 0;
}

Venue::Venue(const Roster &roster, const DeviceFactory &makeDevice,
             Console &console)
    : roster(roster), makeDevice(makeDevice) {
  std::map<std::tuple<size_t, size_t, std::string>, size_t> numbers;
  for (const TrialSpec &spec : roster.agenda().trials) {
    const size_t trial = membership.size();
    const RunPlan plan = roster.planOf(trial);
    auto [entry, isNew] = numbers.try_emplace(
        {spec.program, countEntryRows(plan), describeTable(plan)},
        groups.size());
    if (isNew)
      groups.push_back(makeGroup(trial, plan, console));
    membership.push_back(entry->second);
    ++groups[entry->second].members;
  }
  if (roster.programOf(0).device == "cpu")
    shareCpu();
  else
    shareGpu();
}

Venue::Group Venue::makeGroup(size_t trial, const RunPlan &plan,
                              Console &console) {
  const size_t program = roster.agenda().trials[trial].program;
  const Manifest &model = plan.manifest;
  const Holder *holder = samples;
  if (model.fill || !holder)
    holder = &holders.emplace_back(
        roster, trial, plan, makeDevice({roster.options().threads, program}),
        console);
  if (!model.fill)
    samples = holder;

  Memory layout = holder->session.addresses();
  layout.stateBytes = model.stateBytes;
  layout.arenaBytes = model.arenaBytes;
  layout.feedBytes = model.feedBytes;
  layout.entryRowBytes = model.entryRowBytes;
  if (!model.fill)
    layout.entryRows = countEntryRows(plan);
  return {program, holder, layout};
}

size_t Venue::countFitting(const Group &group, size_t room) const {
  const Memory &layout = group.layout;
  size_t count = room / group.trialBytes();
  if (const auto limit = roster.options().memoMemory;
      limit && !layout.entries && layout.entryRows > 0)
    count = std::min(count, *limit / saturatingProduct(layout.entryRows,
                                                       layout.entryRowBytes));
  if (count == 0)
    fail("a trial needs {}, which the device ({}) or --memo-memory cannot "
         "spare; try a smaller {}",
         formatBytes(group.trialBytes()),
         group.holder->session.deviceDescription(),
         layout.entryRows > 0 ? "--mega-batch" : "--batch-size");
  return count;
}

void Venue::shareGpu() {
  // A pack's memory is its own throughout, so each gets one seat before any
  // gets two.
  size_t room = holders.front().session.freeBytes() / 4 * UsedQuarters;
  for (const Group &group : groups) {
    countFitting(group, room);
    room -= group.trialBytes();
  }
  const auto mutex = std::make_shared<std::mutex>();
  for (size_t number = 0; number < groups.size(); ++number) {
    Group &group = groups[number];
    std::unique_ptr<Device> device = makeDevice({0, group.program});
    const size_t seats = std::min(
        {group.members, roster.options().pack.value_or(device->trialsAtOnce()),
         countFitting(group, group.trialBytes() + room / groups.size())});
    group.layout.trials = static_cast<int>(seats);
    group.pack = std::make_shared<Pack>(std::move(device), group.layout, mutex);
    threads.insert(threads.end(), seats, number);
  }
}

void Venue::shareCpu() {
  const Session &session = holders.front().session;
  const size_t cores = makeDevice({roster.options().threads})->trialsAtOnce();
  size_t atOnce = std::min(roster.options().pack.value_or(cores),
                           countTrials(roster.agenda().brackets));
  for (const Group &group : groups)
    atOnce = std::min(
        atOnce, countFitting(group, session.freeBytes() / 4 * UsedQuarters));
  threads.resize(atOnce);
  threadsPerTrial = static_cast<int>(std::max<size_t>(1, cores / atOnce));
}

std::string Venue::describe() const {
  size_t atOnce = threads.size();
  if (groups.front().pack)
    atOnce = std::ranges::max(groups, {}, [](const Group &group) {
               return group.layout.trials;
             }).layout.trials;
  return formatText("{}, up to {} at once",
                    holders.front().session.deviceDescription(), atOnce);
}

std::shared_ptr<Pack> Venue::findPack(size_t number) const {
  const Group &group = groups[number];
  if (group.pack)
    return group.pack;
  return std::make_shared<Pack>(makeDevice({threadsPerTrial, group.program}),
                                group.layout, std::make_shared<std::mutex>());
}
