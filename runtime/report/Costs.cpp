//===- Costs.cpp - Time and memory by layer -------------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/Text.h"
#include "runtime/report/Html.h"
#include "runtime/report/Sections.h"

#include <algorithm>
#include <numeric>

using namespace stan;
using namespace stan::report;

static std::string listNames(std::span<const std::string> names) {
  std::string html;
  for (const std::string &name : names)
    html += (html.empty() ? "" : ", ") + escape(name);
  return html;
}

static double shareOf(double part, double whole) {
  return whole > 0 ? part / whole : 0;
}

std::string report::showTime(const Manifest &model,
                             std::span<const double> seconds) {
  if (seconds.empty())
    return "";
  double total = std::accumulate(seconds.begin(), seconds.end(), 0.0);
  double longest = std::ranges::max(seconds);
  std::string html =
      "<div class=scroll><table><tr><th class=n>#<th>layers and their stages"
      "<th class=n>time<th class=n>share<th>";
  for (size_t i = 0; i < seconds.size(); ++i)
    html += formatText(
        "</tr>\n<tr><td class=n>{}<td>{}<small>{}</small><td class=n>{}<td "
        "class=n>{:.1f}%{}",
        i + 1, listNames(model.launches[i].layers),
        listNames(model.launches[i].stages), formatSeconds(seconds[i]),
        100 * shareOf(seconds[i], total), bar(shareOf(seconds[i], longest)));
  return section(
      "Time by layer",
      formatText(
          "One training step, timed after the run: {} in {} launches. Layers "
          "that the compiler fused run as one launch, and so share a row.",
          formatSeconds(total), seconds.size()),
      html + "</table></div>");
}

std::string report::showMemory(const Manifest &model, size_t entryBytes) {
  size_t largest = 0;
  for (const LayerSpec &layer : model.layers)
    largest = std::max(largest, layer.stateBytes + layer.arenaBytes);
  auto cell = [](size_t amount, std::string (*format)(size_t)) {
    return "<td class=n>" + (amount == 0 ? "–" : format(amount));
  };

  std::string html =
      "<div class=scroll><table><tr><th>layer<th class=n>parameters"
      "<th class=n>state<th class=n>activations<th>";
  for (const LayerSpec &layer : model.layers)
    html +=
        "</tr>\n<tr><td>" + escape(layer.name) +
        cell(layer.parameters, formatCount) +
        cell(layer.stateBytes, formatBytes) +
        cell(layer.arenaBytes, formatBytes) +
        bar(shareOf(static_cast<double>(layer.stateBytes + layer.arenaBytes),
                    static_cast<double>(largest)));
  return section(
      "Memory by layer",
      formatText(
          "State is the parameters, their copies and the optimizer's "
          "history: {} in all. Activations and their gradients take "
          "turns in {}, and those that stay inside a launch need none.{}",
          formatBytes(model.stateBytes), formatBytes(model.arenaBytes),
          entryBytes == 0 ? ""
                          : formatText(" Entry matrices take {}.",
                                       formatBytes(entryBytes))),
      html + "</table></div>");
}
