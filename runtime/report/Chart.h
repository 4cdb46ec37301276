//===- Chart.h - Line and scatter charts in SVG -----------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_REPORT_CHART_H
#define STAN_RUNTIME_REPORT_CHART_H

#include <span>
#include <string>
#include <vector>

namespace stan::report {

struct Point {
  double x;
  double y;
};

struct Series {
  enum class Style { Line, Trace, Dots, Guide, Area };

  /// For the legend; may be empty.
  std::string name;
  const char *color;
  Style style;
  std::vector<Point> points;
};

struct Chart {
  std::string title;
  std::string xLabel = {};
  /// Whether ticks along x are whole numbers.
  bool countsAlongX = false;
  /// Follows each value of y.
  const char *unit = "";
  std::vector<Series> series = {};
  /// Values along a logarithmic axis must be positive.
  bool isLogX = false;
  bool isLogY = false;
  /// If there are any, they name the positions 0, 1 and so on along x.
  std::vector<std::string> categories = {};

  /// There must be a point, and all must be finite.
  std::string toHtml() const;
};

inline constexpr const char *Blue = "#2563eb";
inline constexpr const char *Amber = "#e08600";
inline constexpr const char *Green = "#0e9f6e";
inline constexpr const char *Grey = "#98a2b3";

} // namespace stan::report

#endif // STAN_RUNTIME_REPORT_CHART_H
