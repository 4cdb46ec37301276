//===- Chart.cpp - Line and scatter charts in SVG -------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/report/Chart.h"

#include "runtime/Text.h"
#include "runtime/report/Html.h"

#include <algorithm>
#include <cmath>

using namespace stan;
using namespace stan::report;

// The picture, and the edges of the plot inside it.
static constexpr double Width = 520;
static constexpr double Height = 290;
static constexpr double Left = 52;
static constexpr double Right = 504;
static constexpr double Top = 26;
static constexpr double Bottom = 248;

/// A longer line has no dots, which would merge.
static constexpr size_t MostDotsOnLine = 40;

namespace {
/// Maps values to pixels, over a range that ends on round numbers.
class Scale {
public:
  Scale(const Chart &chart, double Point::*coordinate, bool isLog,
        double leastStep, double from, double to)
      : isLog(isLog), from(from), to(to) {
    double least = HUGE_VAL;
    double most = -HUGE_VAL;
    for (const Series &series : chart.series) {
      for (const Point &point : series.points) {
        least = std::min(least, stretch(point.*coordinate));
        most = std::max(most, stretch(point.*coordinate));
      }
    }
    double range = std::max(most - least, std::abs(most) * 1e-3);
    step = std::max(leastStep, roundStep(range > 0 ? range : 1));
    // Within a few decades, ticks at each doubling are still round.
    if (isLog && step < 1 && range > std::log10(4))
      step = range > 2 ? 1 : std::log10(2);
    low = std::floor(least / step + 1e-9) * step;
    steps =
        std::max(1, static_cast<int>(std::ceil((most - low) / step - 1e-9)));
  }

  double pixel(double value) const {
    return from + (stretch(value) - low) / (steps * step) * (to - from);
  }

  std::vector<double> ticks() const {
    std::vector<double> values;
    for (int i = 0; i <= steps; ++i) {
      double place = (std::round(low / step) + i) * step;
      values.push_back(isLog ? std::pow(10, place) : place);
    }
    return values;
  }

  std::string label(double tick) const {
    return isLog ? formatText("{:.4g}", tick) : formatText("{:g}", tick);
  }

private:
  double stretch(double value) const {
    return isLog ? std::log10(value) : value;
  }

  static double roundStep(double range) {
    constexpr double MostSteps = 6;
    double power = std::pow(10, std::floor(std::log10(range / MostSteps)));
    for (double factor : {1, 2, 5})
      if (range <= factor * power * MostSteps)
        return factor * power;
    return 10 * power;
  }

  bool isLog;
  double from, to;
  double low, step;
  int steps;
};
} // namespace

static std::string drawAxes(const Chart &chart, const Scale &x,
                            const Scale &y) {
  std::string svg;
  for (double tick : y.ticks())
    svg += formatText("<path d='M{0} {1:.1f}H{2}' stroke='#e4e7ec'/><text "
                      "x='{3}' y='{4:.1f}' "
                      "text-anchor='end'>{5}{6}</text>\n",
                      Left, y.pixel(tick), Right, Left - 8, y.pixel(tick) + 4,
                      y.label(tick), chart.unit);
  auto centred = [](double across, double down, const std::string &text) {
    return formatText(
        "<text x='{:.1f}' y='{}' text-anchor='middle'>{}</text>\n", across,
        down, text);
  };
  for (double tick :
       chart.categories.empty() ? x.ticks() : std::vector<double>())
    svg += centred(x.pixel(tick), Bottom + 18, x.label(tick));
  for (size_t i = 0; i < chart.categories.size(); ++i)
    svg += centred(x.pixel(static_cast<double>(i)), Bottom + 18,
                   escape(chart.categories[i]));
  return svg + centred((Left + Right) / 2, Height - 5, escape(chart.xLabel));
}

static std::string drawSeries(const Series &series, const char *unit,
                              const Scale &x, const Scale &y) {
  using enum Series::Style;
  bool hasMarks =
      series.style == Line && series.points.size() <= MostDotsOnLine;
  std::string line;
  std::string dots;
  for (const Point &point : series.points) {
    line += formatText("{:.1f},{:.1f} ", x.pixel(point.x), y.pixel(point.y));
    if (hasMarks || series.style == Dots)
      dots += formatText("<circle cx='{:.1f}' cy='{:.1f}' r='3'><title>{:.4g}: "
                         "{:.4g}{}</title></circle>",
                         x.pixel(point.x), y.pixel(point.y), point.x, point.y,
                         unit);
  }
  if (series.style == Area)
    return formatText("<polygon points='{}' fill='{}' fill-opacity='.8'/>\n",
                      line, series.color);
  if (series.style == Trace)
    return formatText(
        "<polyline points='{}' fill='none' stroke='{}' stroke-opacity='.3'/>\n",
        line, series.color);
  if (series.style == Dots)
    return formatText("<g fill='{}' fill-opacity='.35'>{}</g>\n", series.color,
                      dots);
  return formatText(
      "<g fill='{0}'><polyline points='{1}' fill='none' stroke='{0}' "
      "stroke-width='2' stroke-linejoin='round'{2}/>{3}</g>\n",
      series.color, line, series.style == Guide ? " stroke-dasharray='4'" : "",
      dots);
}

std::string Chart::toHtml() const {
  Scale x(*this, &Point::x, isLogX, countsAlongX || !categories.empty() ? 1 : 0,
          Left, Right);
  Scale y(*this, &Point::y, isLogY, 0, Bottom, Top);
  std::string svg = drawAxes(*this, x, y);
  std::string legend;
  for (const Series &each : series) {
    svg += drawSeries(each, unit, x, y);
    if (!each.name.empty())
      legend += formatText("<tspan dx='14' fill='{}'>●</tspan> {}", each.color,
                           escape(each.name));
  }
  return formatText(
      "<div><h3>{0}</h3><svg viewBox='0 0 {1} {2}' role=img "
      "aria-label='{0}'>\n{3}"
      "<text x='{4}' y='12' text-anchor='end'>{5}</text></svg></div>\n",
      escape(title), Width, Height, svg, Right, legend);
}
