//===- Page.cpp - A search's report.html ----------------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/search/Page.h"
#include "runtime/Text.h"
#include "runtime/report/Chart.h"
#include "runtime/report/Html.h"

#include <algorithm>

using namespace stan;
using namespace stan::search;
using report::Chart;
using report::Series;

namespace {
class SearchPage {
public:
  SearchPage(const Roster &roster, const Tournament &tournament)
      : agenda(roster.agenda()), tournament(tournament),
        best(*tournament.best()), ranked(tournament.rankTrials()),
        splitName(roster.samples().getValidationName()),
        unit(agenda.resourceSteps > 0
                 ? formatText("units of {} steps", agenda.resourceSteps)
                 : "epochs") {
    std::erase_if(ranked,
                  [](const Result *result) { return !result->valLoss; });
  }

  std::string showFacts(const std::optional<TestMetrics> &test) const;
  std::string showCurves() const;
  std::string showSettings() const;
  std::string showRanking() const;
  std::string showBrackets() const;

private:
  const Recipe &settingsOf(const Result &result) const {
    return agenda.trials[result.heat.trial].drawn;
  }
  /// Losses far above most would squeeze the rest, and 0 has no logarithm.
  double plot(double loss) const {
    constexpr double Headroom = 4, Floor = 1e-12;
    const double usual =
        *(ranked.empty() ? best : *ranked[ranked.size() * 3 / 4]).valLoss;
    return std::max(std::min(loss, Headroom * std::max(usual, *best.valLoss)),
                    Floor);
  }
  std::string showAxis(const Axis &axis) const;

  const Agenda &agenda;
  const Tournament &tournament;
  const Result &best;
  /// Of the trials that have a loss.
  std::vector<const Result *> ranked;
  std::string splitName;
  std::string unit;
};
} // namespace

std::string
SearchPage::showFacts(const std::optional<TestMetrics> &test) const {
  std::string html;
  auto add = [&](const std::string &value, const std::string &name) {
    html += formatText("<div><b>{}</b>{}</div>\n", value, name);
  };
  add(formatText("{:.4g}", *best.valLoss), "best " + splitName + " loss");
  if (best.valAccuracy)
    add(formatText("{:.2f}%", 100 * *best.valAccuracy), "its accuracy");
  if (test)
    add(formatText("{:.4g}", test->loss), "its test loss");
  if (test && test->accuracy)
    add(formatText("{:.2f}%", 100 * *test->accuracy), "its test accuracy");
  const size_t trials = countTrials(agenda.brackets);
  add(report::formatCount(trials), "trials");
  size_t diverged = 0;
  for (size_t trial = 0; trial < trials; ++trial)
    diverged += tournament.latestOf(trial)->valLoss ? 0 : 1;
  add(report::formatCount(diverged), "diverged");
  add(report::formatCount(countResource(tournament.brackets())),
      unit + " in all");
  return "<div class=facts>" + html + "</div>\n";
}

std::string SearchPage::showCurves() const {
  constexpr size_t MostCurves = 200;
  std::map<size_t, Series> curves = {
      {best.heat.trial, {"best", report::Amber, Series::Style::Line, {}}}};
  for (const Result *result :
       std::span(ranked).first(std::min(MostCurves, ranked.size())))
    curves.insert(
        {result->heat.trial, {"", report::Blue, Series::Style::Trace, {}}});
  for (const Result *result : tournament.results())
    if (auto curve = curves.find(result->heat.trial); curve != curves.end())
      for (auto [resource, loss] : result->curve)
        curve->second.points.push_back({resource, plot(loss)});

  Chart chart{.title = "Loss on the " + splitName + " split",
              .xLabel = unit,
              .isLogX = true,
              .isLogY = true};
  const Series winner = std::move(curves.extract(best.heat.trial).mapped());
  for (const auto &[trial, curve] : curves)
    chart.series.push_back(curve);
  chart.series.push_back(winner);
  return report::section(
      "Learning curves",
      formatText("A line for each trial, of the best {} at most. Losses far "
                 "above the rest lie along the top.",
                 MostCurves),
      "<div class=columns>" + chart.toHtml() + showBrackets() + "</div>");
}

std::string SearchPage::showBrackets() const {
  std::string rows;
  for (const Bracket &bracket : agenda.brackets) {
    std::string rungs;
    for (const Rung &rung : bracket)
      rungs += formatText("{}{} to {}", rungs.empty() ? "" : ", ", rung.trials,
                          rung.resource);
    rows += formatText("<tr><td>{}<td>{}\n", bracket.size() - 1, rungs);
  }
  return formatText("<div><h3>Schedule</h3><table><tr><th>bracket<th>trials, "
                    "to so many {}\n{}</table></div>\n",
                    unit, rows);
}

std::string SearchPage::showAxis(const Axis &axis) const {
  Chart chart{.title = axis.name, .isLogX = axis.isLogarithmic, .isLogY = true};
  chart.series = {{"stopped early", report::Grey, Series::Style::Dots, {}},
                  {"to the end", report::Blue, Series::Style::Dots, {}},
                  {"best", report::Amber, Series::Style::Line, {}}};
  auto add = [&](Series &series, const Result &result) {
    const auto setting = settingsOf(result).find(axis.name);
    if (setting == settingsOf(result).end())
      return;
    const auto *number = std::get_if<double>(&setting->second);
    std::vector<std::string> &names = chart.categories;
    const auto place =
        std::ranges::find(names, formatValue(setting->second)) - names.begin();
    if (!number && place == std::ssize(names))
      names.push_back(formatValue(setting->second));
    series.points.push_back(
        {number ? *number : static_cast<double>(place), plot(*result.valLoss)});
  };
  for (const Result *result : ranked) {
    const Heat &last = tournament.latestOf(result->heat.trial)->heat;
    add(chart.series[last.rung + 1 == agenda.brackets[last.bracket].size() ? 1
                                                                           : 0],
        *result);
  }
  add(chart.series[2], best);
  std::erase_if(chart.series,
                [](const Series &series) { return series.points.empty(); });
  return chart.series.empty() ? "" : chart.toHtml();
}

std::string SearchPage::showSettings() const {
  std::string charts;
  for (const Axis &axis : agenda.axes)
    charts += showAxis(axis);
  return report::section("Loss against each setting",
                         "A dot is a trial's least " + splitName +
                             " loss after any of its rungs.",
                         "<div class=charts>" + charts + "</div>");
}

std::string SearchPage::showRanking() const {
  constexpr size_t MostRows = 10;
  std::vector<const Result *> rows = tournament.results();
  std::erase_if(rows, [&](const Result *result) {
    return !tournament.isFinal(result->heat) || !result->valLoss;
  });
  std::ranges::sort(rows, {}, &Result::valLoss);
  rows.insert(rows.end(), ranked.begin(),
              ranked.begin() +
                  static_cast<ptrdiff_t>(std::min(MostRows, ranked.size())));

  std::string html =
      "<table><tr><th>trial<th>" + unit + "<th>" + splitName + " loss";
  for (const Axis &axis : agenda.axes)
    html += "<th>" + report::escape(axis.name);
  for (const Result *result : rows) {
    const Heat &heat = result->heat;
    html += formatText("\n<tr><td>{}{}<td>{}<td>{:#.4g}",
                       tournament.originalOf(heat.trial),
                       tournament.isFinal(heat) ? ", retrained" : "",
                       tournament.endOf(heat), *result->valLoss);
    for (const Axis &axis : agenda.axes) {
      const auto setting = settingsOf(*result).find(axis.name);
      html += "<td>" + (setting == settingsOf(*result).end()
                            ? ""
                            : report::escape(formatValue(setting->second)));
    }
  }
  return report::section(
      "The best trials",
      "The first is the run in <a href='best/report.html'>best</a>.",
      html + "</table>");
}

std::string search::makePage(const Roster &roster, const Tournament &tournament,
                             const std::optional<TestMetrics> &test) {
  const SearchPage page(roster, tournament);
  const Manifest &model = roster.programOf(0);
  return report::startPage(
             model.name, "search report",
             report::escape(formatText("{} · {} · {}", roster.options().data,
                                       model.device, model.precision))) +
         page.showFacts(test) + page.showRanking() + page.showCurves() +
         page.showSettings() +
         "<footer>Compiled and searched by STAN.</footer>\n";
}
