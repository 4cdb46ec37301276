//===- Page.cpp - An analysis as one self-contained page ------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/Text.h"
#include "runtime/analysis/Analysis.h"
#include "runtime/report/Chart.h"
#include "runtime/report/Html.h"

#include <cmath>

using namespace stan;
using namespace stan::analysis;
using namespace stan::report;

static std::string formatShare(double share) {
  return formatText("{:.0f}%", 100 * share);
}

static std::string formatDifference(double seconds) {
  return (seconds < 0 ? "−" : "") + formatSeconds(std::abs(seconds));
}

static std::string formatSpeedUp(const Prediction &prediction) {
  return formatText("{:.2f}×", prediction.speedUp());
}

/// A table's row, whose `cells` are HTML.
static std::string showRow(std::string_view name,
                           const std::vector<std::string> &cells,
                           const char *tag = "td") {
  std::string html = formatText("<tr><{}>{}", tag, escape(name));
  for (const std::string &cell : cells)
    html += formatText("<{} class=n>{}", tag, cell);
  return html + "</tr>\n";
}

static std::string startTable(std::string_view name,
                              const std::vector<std::string> &columns) {
  return "<table>" + showRow(name, columns, "th");
}

static std::string showHeadlines(const Analysis &analysis) {
  std::string html;
  auto add = [&](const std::string &value, const char *name) {
    html += formatText("<div><b>{}</b>{}</div>\n", escape(value), name);
  };
  add(analysis.recommend().flags.at(1), "is the recommended guard");
  add(formatSpeedUp(analysis.trials.front().likely),
      "the speed of dense, with last on all these layers");
  add(formatShare(analysis.shareAboveHalf()),
      "of neurons have an autocorrelation above 0.5 (the thesis: 62%)");
  add(formatSeconds(analysis.dense.dense.best), "a dense step");
  return "<div class=facts>" + html + "</div>\n";
}

static std::string showTimes(const Analysis &analysis) {
  std::string html = startTable("measured", {"best round", "median round"});
  auto add = [&](const char *name, const StepTime &time) {
    html +=
        showRow(name, {formatSeconds(time.best), formatSeconds(time.median)});
  };
  add("dense trainer: the forward pass, as in validation (tf)",
      analysis.dense.forward);
  add("dense trainer: a whole step (tf + tb)", analysis.dense.dense);
  add("guard last: a measuring step", analysis.guarded.measuring);
  add("guard last: a reusing step, at threshold 0", analysis.guarded.reusing);
  add("guard last: a reusing step that finds nothing to reuse",
      analysis.guarded.reusingNothing);
  return section(
      "Time of a step",
      formatText(
          "Each was timed on {} samples, by the two trainers that the compiler "
          "made. The backward pass and the update (tb) are the rest of a dense "
          "step: {}. Only the guard last is timed.",
          formatCount(analysis.dense.timedSamples),
          formatDifference(analysis.dense.dense.best -
                           analysis.dense.forward.best)),
      html + "</table>");
}

static std::string showSpeedUps(const Analysis &analysis) {
  std::string html =
      startTable("measured, with the guard on",
                 {"recording (te)", "saved (ti)", "speed-up", "cautiously"});
  for (const Probe &trial : analysis.trials)
    html +=
        showRow(formatNames(trial.layers),
                {formatDifference(trial.likely.recording),
                 formatDifference(trial.likely.saved),
                 formatSpeedUp(trial.likely), formatSpeedUp(trial.cautious)});
  html += "</table><br>" +
          startTable("partly apportioned, with the guard on one layer",
                     {"skipped (measured)", "recording (te)", "saved (ti)",
                      "speed-up"});
  for (const LayerAnalysis &layer : analysis.layers)
    html += showRow(layer.name, {formatDifference(layer.skippedSeconds),
                                 formatDifference(layer.prediction.recording),
                                 formatDifference(layer.prediction.saved),
                                 formatSpeedUp(layer.prediction)});
  return section(
      "Predicted speed-up",
      "The thesis's formula 5.1, with no warm-up and one reusing epoch after "
      "each measuring one: (tf + tb) / (tf + tb − (ti − te) / 2). te is a "
      "measuring step less a dense one, and ti a dense step less a reusing "
      "one; the cautious figure takes the guard's median rounds, against the "
      "best dense or measuring one. A layer's "
      "skipped time is measured by letting it alone reuse. The costs of "
      "recording and of consulting the guards are measured for all layers "
      "together, and apportioned by the size of their entries. Differences "
      "smaller than that between a best and a median round are noise.",
      html + "</table>");
}

static std::string showEntryMemory(const Analysis &analysis) {
  std::string html =
      startTable("layer", {GuardNames.begin(), GuardNames.end()});
  std::array<size_t, GuardNames.size()> totals = {};
  auto add = [&](std::string_view name, std::span<const size_t> sizes) {
    std::vector<std::string> cells;
    for (size_t bytes : sizes)
      cells.push_back(formatBytes(bytes));
    html += showRow(name, cells);
  };
  for (const LayerAnalysis &layer : analysis.layers) {
    add(layer.name, layer.entryBytes);
    for (size_t i = 0; i < totals.size(); ++i)
      totals[i] += layer.entryBytes[i];
  }
  add("in all", totals);
  return section(
      "Memory of each guard",
      formatText("The entry matrices for all {} training samples, as the "
                 "compiler lays them out. The device has {} free; --mega-batch "
                 "makes do with less.",
                 formatCount(analysis.dense.trainingSamples),
                 formatBytes(analysis.dense.freeBytes)),
      html + "</table>");
}

static std::string showLegend(const Analysis &analysis) {
  auto epochs = static_cast<double>(analysis.guarded.losses.size());
  return section(
      "Reading the layers",
      formatText(
          "A trace is one neuron's dot product, before the bias, on one sample "
          "in each epoch. Few epochs understate its lag-1 autocorrelation: "
          "over these {}, a straight line has {:.2f}. The guards are replayed "
          "on the dense run's traces, with odd epochs measuring and even ones "
          "reusing, so errors do not build up as they would in training; corr "
          "reuses nothing before epoch 6. The error is the root mean square "
          "change to the dot products, over their own root mean square. It is "
          "taken before the activation, so it counts changes that a ReLU would "
          "discard. The guard lite reuses the same outputs as last.",
          epochs, 1 - 3 / epochs),
      "");
}

static std::string drawHistogram(const LayerStatistics &statistics) {
  Series bars{"", Blue, Series::Style::Area, {{-1, 0}}};
  double width = 2.0 / static_cast<double>(statistics.histogram.size());
  double highest = 0;
  for (size_t bin = 0; bin < statistics.histogram.size(); ++bin) {
    double height = 100 * statistics.histogram[bin];
    highest = std::max(highest, height);
    for (size_t edge : {bin, bin + 1})
      bars.points.push_back({static_cast<double>(edge) * width - 1, height});
  }
  bars.points.push_back({1, 0});
  Series half{formatShare(statistics.shareAboveHalf) + " are above 0.5",
              Amber,
              Series::Style::Guide,
              {{0.5, 0}, {0.5, highest}}};
  return Chart{
      "Distribution", "lag-1 autocorrelation", false, "%", {bars, half}}
      .toHtml();
}

static constexpr std::array<const char *, 3> SeriesColors = {Blue, Amber,
                                                             Green};

static std::string drawTraces(std::span<const Trace> traces) {
  Chart chart{"Single neurons, by autocorrelation", "epoch", true, "", {}};
  for (size_t i = 0; i < traces.size(); ++i) {
    Series series{formatText("{:.2f}", autocorrelation(traces[i].dots)),
                  SeriesColors.at(i),
                  Series::Style::Line,
                  {}};
    for (float dot : traces[i].dots)
      series.points.push_back(
          {static_cast<double>(series.points.size() + 1), dot});
    chart.series.push_back(std::move(series));
  }
  return chart.toHtml();
}

static std::string drawReuse(const LayerStatistics &statistics,
                             const char *title, double Reuse::*value,
                             const std::vector<Guard> &guards) {
  Chart chart{title, "--memo-threshold", false, "%", {}};
  for (Guard guard : guards) {
    Series series{GuardNames[static_cast<size_t>(guard)],
                  SeriesColors.at(chart.series.size()),
                  Series::Style::Line,
                  {}};
    for (const Reuse &reuse : statistics.reuseOf(guard))
      series.points.push_back({reuse.threshold, 100 * reuse.*value});
    chart.series.push_back(std::move(series));
  }
  return chart.toHtml();
}

static std::string showLayer(const LayerAnalysis &layer) {
  using enum Guard;
  const LayerStatistics &statistics = layer.statistics;
  auto compare = [&](const std::vector<Guard> &sharing,
                     const std::vector<Guard> &erring) {
    return drawReuse(statistics, "Share reused", &Reuse::share, sharing) +
           drawReuse(statistics, "Error", &Reuse::error, erring);
  };
  auto columns = [](const std::string &charts) {
    return "<div class=columns>" + charts + "</div><br>";
  };
  return section(
      layer.name,
      formatText("{} traces, drawn from {} neurons. Their median "
                 "autocorrelation is {:.2f}; {} never change, and count as "
                 "0.<small>{}</small>",
                 formatCount(layer.followed), formatCount(layer.neurons),
                 statistics.medianCorrelation,
                 formatShare(statistics.shareConstant), escape(layer.lowering)),
      columns(drawHistogram(statistics) + drawTraces(statistics.examples)) +
          columns(compare({Last, Counter}, {Last, Counter, Lite})) +
          columns(compare({Corr, Random}, {Corr, Random})));
}

std::string Analysis::toHtml() const {
  std::string page = startPage(
      model.name, "memoization analysis",
      formatText("{} dense epochs on {} of {} training samples, in which the "
                 "loss went from {:.3g} to {:.3g} · batches of {} · {} · {}",
                 guarded.losses.size(), formatCount(guarded.usedSamples),
                 formatCount(guarded.trainingSamples), guarded.losses.front(),
                 guarded.losses.back(), model.batchSize, escape(guarded.device),
                 escape(model.precision)));
  page += showHeadlines(*this) + showTimes(*this) + showSpeedUps(*this) +
          showEntryMemory(*this) + showLegend(*this);
  for (const LayerAnalysis &layer : layers)
    page += showLayer(layer);
  Recommendation advice = recommend();
  return page +
         section("Recommended flags", escape(advice.reason),
                 "<code>" + escape(advice.commandLine()) + "</code>") +
         "<footer>Analyzed by STAN.</footer>\n";
}
