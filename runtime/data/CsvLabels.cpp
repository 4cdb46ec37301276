//===- CsvLabels.cpp - A CSV column as class labels -----------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/data/CsvLabels.h"

#include "runtime/Text.h"
#include "runtime/data/CsvNumber.h"
#include "runtime/data/FileName.h"
#include "runtime/data/Fit.h"

#include <algorithm>
#include <cmath>

using namespace stan;

namespace {
struct Spelling {
  size_t firstLine = 0;
  double label = 0;
};

/// Each distinct cell of the column.
using Spellings = std::map<std::string, Spelling>;
} // namespace

/// TRUE and FALSE are names here, and sort in the order of their values.
static bool isNumeric(const std::string &cell) {
  return isNumber(cell) &&
         cell.find_first_of("0123456789") != std::string::npos;
}

static double parseLabel(const std::string &cell, const std::string &where,
                         DecimalMark mark) {
  std::optional<double> label;
  for (DecimalMark each : {mark, DecimalMark::Point, DecimalMark::Comma})
    label = label ? label : parseCell(cell, each);
  if (!label || *label != std::floor(*label))
    fail("{} has the label {}, which is not a whole number; to predict values, "
         "use --loss mse",
         where, quoteCell(cell));
  return *label;
}

/// Looks for slips of the keyboard, which would otherwise become classes.
static void checkSpellings(const Spellings &spellings, const CsvTable &table,
                           size_t column) {
  bool hasNumbers = std::ranges::any_of(
      spellings, [](const auto &entry) { return isNumeric(entry.first); });
  std::map<std::string, std::string> byLowerCase;
  for (const auto &[cell, spelling] : spellings) {
    std::string where = table.place(spelling.firstLine, column);
    if (hasNumbers && !isNumeric(cell))
      fail("{} has the label {}, but other labels are numbers", where,
           quoteCell(cell));
    if (auto [other, isNew] = byLowerCase.emplace(toLowerCase(cell), cell);
        !isNew)
      fail("{} has the label {}, but line {} has {}; spell each class one way",
           where, quoteCell(cell), spellings.at(other->second).firstLine,
           quoteCell(other->second));
  }
}

ArrayRef stan::readCsvLabels(const CsvTable &table, size_t column,
                             DecimalMark mark, bool isTraining,
                             const DataRequest &request,
                             std::vector<std::string> &classNames) {
  Spellings spellings;
  std::vector<const Spelling *> rows;
  table.forEachRow([&](const CsvRow &row) {
    const std::string &cell = row.cells[column];
    if (isMissing(cell))
      fail("{} has no label{}; fill it in, or remove the row",
           table.place(row.line, column),
           cell.empty() ? "" : ", only " + quoteCell(cell));
    rows.push_back(
        &spellings.try_emplace(cell, Spelling{row.line}).first->second);
  });

  size_t classes = countClasses(request.target);
  if (isTraining && !std::ranges::all_of(spellings, [](const auto &entry) {
        return isNumeric(entry.first);
      })) {
    // If the count is the model's, then "a", "A" and "1" are classes indeed.
    if (spellings.size() != classes)
      checkSpellings(spellings, table, column);
    for (const auto &[cell, spelling] : spellings)
      classNames.push_back(cell);
    checkClasses(classNames, table.path(), request);
  }
  for (auto &[cell, spelling] : spellings) {
    std::string where = table.place(spelling.firstLine, column);
    auto found = std::ranges::lower_bound(classNames, cell);
    if (classNames.empty())
      spelling.label = parseLabel(cell, where, mark);
    else if (found != classNames.end() && *found == cell)
      spelling.label = static_cast<double>(found - classNames.begin());
    else
      fail("{} has the label {}, but no training sample does{}", where,
           quoteCell(cell), suggestName(cell, classNames));
  }
  std::vector<double> labels(rows.size());
  std::ranges::transform(rows, labels.begin(), &Spelling::label);
  return makeDoubleArray(table.path(), std::move(labels), 1);
}
