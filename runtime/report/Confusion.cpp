//===- Confusion.cpp - Which classes are taken for which ------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/Inference.h"
#include "runtime/Text.h"
#include "runtime/report/Html.h"
#include "runtime/report/Sections.h"

#include <algorithm>
#include <array>
#include <cmath>

using namespace stan;
using namespace stan::report;

/// With more classes, the matrix is a picture.
static constexpr size_t MostClassesInTable = 20;
/// With more classes, neighbours share a cell, so that each cell can be seen.
static constexpr size_t MostCellsAcross = 200;
static constexpr size_t MostListed = 10;

namespace {
/// Counts, by true group and then by predicted group of consecutive classes.
struct Matrix {
  Matrix(const Findings &findings, size_t classes)
      : group((classes + MostCellsAcross - 1) / MostCellsAcross),
        size((classes + group - 1) / group), counts(size * size) {
    for (const auto &[labels, count] : findings.confusion)
      counts[labels.first / group * size + labels.second / group] += count;
    for (size_t cell = 0; cell < counts.size(); ++cell) {
      size_t &most = isDiagonal(cell) ? mostRight : mostWrong;
      most = std::max(most, counts[cell]);
    }
  }

  bool isDiagonal(size_t cell) const { return cell / size == cell % size; }

  /// From 0 to 1. Mistakes have a scale of their own, or none would show.
  double depth(size_t cell) const {
    if (counts[cell] == 0)
      return 0;
    double share =
        static_cast<double>(counts[cell]) /
        static_cast<double>(isDiagonal(cell) ? mostRight : mostWrong);
    return 0.12 + 0.88 * share;
  }

  std::array<unsigned char, 3> color(size_t cell) const {
    using Rgb = std::array<unsigned char, 3>;
    Rgb rgb = isDiagonal(cell) ? Rgb{37, 99, 235} : Rgb{220, 38, 38};
    for (unsigned char &part : rgb)
      part = static_cast<unsigned char>(
          std::lround(255 - (255 - part) * depth(cell)));
    return rgb;
  }

  size_t group;
  size_t size;
  std::vector<size_t> counts;
  size_t mostRight = 0;
  size_t mostWrong = 0;
};
} // namespace

static std::string drawTable(const Matrix &matrix, const Dataset &data) {
  auto heading = [&](size_t label) {
    return formatText("<span title='{0}'>{0}</span>",
                      escape(nameOfClass(data, label)));
  };
  bool isTurned = std::ranges::any_of(
      data.classNames, [](const std::string &name) { return name.size() > 3; });
  std::string html = formatText("<table class=matrix><tr{}><th>",
                                isTurned ? " class=turned" : "");
  for (size_t label = 0; label < matrix.size; ++label)
    html += "<th>" + heading(label);
  for (size_t cell = 0; cell < matrix.counts.size(); ++cell) {
    if (cell % matrix.size == 0)
      html += "</tr>\n<tr><th scope=row>" + heading(cell / matrix.size);
    if (matrix.counts[cell] == 0) {
      html += "<td style='background:#f8f9fb'>";
      continue;
    }
    auto [red, green, blue] = matrix.color(cell);
    html += formatText(
        "<td style='background:#{:02x}{:02x}{:02x}{}'>{}", red, green, blue,
        matrix.depth(cell) > 0.65 ? ";color:#fff" : "", matrix.counts[cell]);
  }
  return html + "</table>";
}

static std::string drawPicture(const Matrix &matrix, size_t classes) {
  std::vector<unsigned char> pixels;
  for (size_t cell = 0; cell < matrix.counts.size(); ++cell)
    std::ranges::copy(matrix.color(cell), std::back_inserter(pixels));
  return formatText(
      "<img class=map alt='confusion matrix' src='{}'><small>Labels run from 0 "
      "at the top left to {}{}.</small>",
      toImageUrl(pixels, matrix.size), classes - 1,
      matrix.group > 1 ? formatText(", {} to a cell", matrix.group) : "");
}

static std::string listPairs(const Findings &findings, const Dataset &data) {
  std::vector<std::pair<std::pair<size_t, size_t>, size_t>> pairs;
  for (const auto &entry : findings.confusion)
    if (entry.first.first != entry.first.second)
      pairs.emplace_back(entry);
  if (pairs.empty())
    return "<h3>No sample is misclassified</h3>";
  std::ranges::sort(pairs, [](const auto &a, const auto &b) {
    return std::pair(b.second, a.first) < std::pair(a.second, b.first);
  });
  pairs.resize(std::min(pairs.size(), MostListed));

  std::string html =
      "<h3>Most often confused</h3><table><tr><th>true<th>predicted<th "
      "class=n>samples<th>";
  for (const auto &[labels, count] : pairs)
    html += formatText("</tr>\n<tr><td>{}<td>{}<td class=n>{}{}",
                       escape(nameOfClass(data, labels.first)),
                       escape(nameOfClass(data, labels.second)), count,
                       bar(static_cast<double>(count) /
                           static_cast<double>(pairs.front().second)));
  return html + "</table>";
}

static std::string listHardestClasses(const Findings &findings,
                                      const Dataset &data) {
  struct Score {
    size_t label = 0;
    double right = 0;
    double all = 0;
    double share() const { return right / all; }
  };
  std::vector<Score> scores;
  for (const auto &[labels, count] : findings.confusion) {
    if (scores.empty() || scores.back().label != labels.first)
      scores.push_back({labels.first});
    scores.back().all += static_cast<double>(count);
    if (labels.first == labels.second)
      scores.back().right = static_cast<double>(count);
  }
  std::ranges::sort(scores, {}, [](const Score &score) {
    return std::pair(score.share(), score.label);
  });
  scores.resize(std::min(scores.size(), MostListed));

  std::string html = "<br><h3>Hardest classes</h3><table><tr><th>class<th "
                     "class=n>samples<th class=n>right<th>";
  for (const Score &score : scores)
    html += formatText("</tr>\n<tr><td>{}<td class=n>{}<td class=n>{:.1f}%{}",
                       escape(nameOfClass(data, score.label)), score.all,
                       100 * score.share(), bar(score.share()));
  return html + "</table>";
}

std::string report::showConfusion(const Findings &findings,
                                  const Dataset &data) {
  if (findings.confusion.empty())
    return "";
  size_t classes = data.classNames.size();
  for (const auto &[labels, count] : findings.confusion)
    classes = std::max({classes, labels.first + 1, labels.second + 1});

  Matrix matrix(findings, classes);
  bool isSmall = classes <= MostClassesInTable;
  return section(
      "Confusion matrix",
      formatText(
          "{} {} samples, with the true class down the side and the predicted "
          "class along the top. Blue is right and red is wrong, each on its "
          "own "
          "scale.",
          findings.isMultiLabel ? "All outputs of the" : "The",
          data.getValidationName()),
      formatText(
          "<div class=columns><div class=wide>{}</div><div>{}{}</div></div>",
          isSmall ? drawTable(matrix, data) : drawPicture(matrix, classes),
          listPairs(findings, data),
          isSmall ? "" : listHardestClasses(findings, data)));
}
