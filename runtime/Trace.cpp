//===- Trace.cpp - The schedule of a step, for a viewer -------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/Trace.h"

#include "runtime/Text.h"

#include <nlohmann/json.hpp>

#include <set>

using namespace stan;

std::string stan::nameQueue(const Manifest &model, int queue) {
  if (queue == LaunchSpec::Link)
    return "the link";
  return model.device == "cpu" ? "the cores" : formatText("stream {}", queue);
}

std::string stan::formatTrace(const Manifest &model,
                              std::span<const double> seconds) {
  using nlohmann::json;
  json events = json::array();
  std::set<int> queues;
  for (size_t i = 0; i < seconds.size(); ++i) {
    const LaunchSpec &launch = model.launches.at(i);
    // A viewer's threads count from 1.
    const int thread = launch.queue - LaunchSpec::Link + 1;
    if (queues.insert(launch.queue).second)
      events.push_back({{"ph", "M"},
                        {"name", "thread_name"},
                        {"pid", 1},
                        {"tid", thread},
                        {"args", {{"name", nameQueue(model, launch.queue)}}}});
    json details = {{"launch", i + 1}, {"stages", launch.summaries}};
    if (launch.queue != LaunchSpec::Link)
      details["measured_us"] = 1e6 * seconds[i];
    events.push_back({{"ph", "X"},
                      {"name", formatNames(launch.stages)},
                      {"cat", launch.kind},
                      {"pid", 1},
                      {"tid", thread},
                      {"ts", 1e6 * launch.start},
                      {"dur", 1e6 * (launch.finish - launch.start)},
                      {"args", details}});
  }
  return json{{"traceEvents", events}}.dump(1) + "\n";
}
