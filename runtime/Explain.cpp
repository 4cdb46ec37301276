//===- Explain.cpp - What --explain prints --------------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/Explain.h"

#include "runtime/Text.h"
#include "runtime/Trace.h"

#include <algorithm>

using namespace stan;

static std::string_view describeKind(const LaunchSpec &launch) {
  if (launch.kind == "stack")
    return "a stack, which takes each sample through";
  if (launch.kind == "repeat")
    return "a loop, which keeps weights on the chip through";
  if (launch.kind == "recurrence")
    return "a recurrence, through the steps of";
  if (launch.kind == "exchange")
    return "an exchange between the ranks, which is not timed";
  if (launch.kind == "call")
    return "a library's call, for";
  return launch.stages.size() > 1 ? "a launch, with these side by side"
                                  : "a launch, for";
}

static void showSchedule(const Manifest &model, Console &console) {
  console.print("The schedule, as predicted:");
  double end = 0;
  for (size_t i = 0; i < model.launches.size(); ++i) {
    const LaunchSpec &launch = model.launches[i];
    console.print(formatText("{:5}. from {:.1f} to {:.1f} us on {}: {}", i + 1,
                             launch.start * 1e6, launch.finish * 1e6,
                             nameQueue(model, launch.queue),
                             formatNames(launch.stages)));
    end = std::max(end, launch.finish);
  }
  console.print(formatText("It ends after {:.1f} us.", end * 1e6));
}

void stan::explain(Session &session, Console &console, const Path &trace) {
  const Device::Peaks peaks = session.devicePeaks();
  console.print(formatText(
      "A roofline is the least time at {:.3g} TFLOP/s and {:.3g} TB/s, the "
      "peaks of {}. Data in a cache can beat it.",
      peaks.flops / 1e12, peaks.bytes / 1e12, session.deviceDescription()));
  const std::vector<double> seconds = session.timeLaunches();
  double total = 0;
  double totalRoofline = 0;
  for (size_t i = 0; i < seconds.size(); ++i) {
    const LaunchSpec &launch = session.manifest().launches.at(i);
    const double arithmetic = launch.flops / peaks.flops;
    const double memory = launch.bytes / peaks.bytes;
    console.print(formatText(
        "{}. {:.2f} us, against a roofline of {:.2f} us for {} ({:.3g} MFLOP, "
        "{}): {}",
        i + 1, seconds[i] * 1e6, std::max(arithmetic, memory) * 1e6,
        arithmetic > memory ? "arithmetic" : "memory", launch.flops / 1e6,
        formatBytes(static_cast<size_t>(launch.bytes)), describeKind(launch)));
    for (const std::string &summary : launch.summaries)
      console.print("     " + summary);
    total += seconds[i];
    totalRoofline += std::max(arithmetic, memory);
  }
  console.print(formatText("A step takes {:.2f} us, against {:.2f} us.",
                           total * 1e6, totalRoofline * 1e6));
  const Manifest &model = session.manifest();
  if (std::ranges::count(model.launches, 0.0, &LaunchSpec::finish) ==
      std::ssize(model.launches))
    return;
  showSchedule(model, console);
  writeTextFile(trace, formatTrace(model, seconds));
  console.print(formatText("wrote {}", trace.string()));
}
