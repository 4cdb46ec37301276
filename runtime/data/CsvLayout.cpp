//===- CsvLayout.cpp - Find the table in a CSV file -----------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/data/CsvLayout.h"

#include "runtime/Text.h"
#include "runtime/data/CsvNumber.h"
#include "runtime/data/FileName.h"

#include <algorithm>
#include <map>
#include <set>

using namespace stan;
using CsvRows = std::vector<CsvRow>;

static constexpr size_t MaxProbedRows = 200;
static constexpr size_t MaxProbedCells = size_t{1} << 20;

static CsvRows readFirstRows(std::string_view text, char separator,
                             const std::string &path) {
  CsvReader reader(text, separator, path);
  CsvRows rows;
  size_t cells = 0;
  try {
    for (CsvRow row; rows.size() < MaxProbedRows &&
                     (cells < MaxProbedCells || rows.size() < 3) &&
                     reader.next(row);) {
      cells += row.cells.size();
      rows.push_back(row);
    }
  } catch (const Error &) {
    // If the separator is right, reading the whole file reports this.
    if (rows.empty() && separator == ',')
      throw;
  }
  return rows;
}

/// How much the rows of several cells differ in width; SIZE_MAX if most rows
/// have one cell.
static size_t measureWidthSpread(const CsvRows &rows) {
  std::vector<size_t> widths;
  for (const CsvRow &row : rows)
    if (row.cells.size() > 1)
      widths.push_back(row.cells.size());
  if (2 * widths.size() <= rows.size())
    return SIZE_MAX;
  auto [min, max] = std::ranges::minmax(widths);
  return max - min;
}

/// The one that leaves the most text inside numbers: "1,5;2,5" has two numbers
/// whichever way it is cut, but commas leave "5;2" over.
static char findSeparator(std::string_view text, const std::string &path) {
  char best = ',';
  size_t bestScore = 0;
  for (char separator : {',', ';', '\t', '|', ' '}) {
    size_t score = 0;
    for (const CsvRow &row : readFirstRows(text, separator, path))
      for (const std::string &cell : row.cells)
        if (row.cells.size() > 1 && isNumber(cell))
          score += cell.size();
    // Spaces also split a cell such as "Fiat 128", into more numbers.
    if (separator == ' ' && bestScore > 0 &&
        measureWidthSpread(readFirstRows(text, best, path)) <
            measureWidthSpread(readFirstRows(text, separator, path)))
      break;
    if (score > bestScore) {
      best = separator;
      bestScore = score;
    }
  }
  return best;
}

static size_t countNumbers(const CsvRow &row) {
  return static_cast<size_t>(
      std::ranges::count_if(row.cells, [](const std::string &cell) {
        return isNumber(cell) || (!cell.empty() && isMissing(cell));
      }));
}

/// The commonest `measure` of the rows that have numbers; the larger in a tie.
static size_t findTypical(const CsvRows &rows,
                          size_t (*measure)(const CsvRow &)) {
  std::map<size_t, size_t> counts;
  for (const CsvRow &row : rows)
    if (countNumbers(row) > 0)
      ++counts[measure(row)];
  std::pair<size_t, size_t> best;
  for (auto [value, count] : counts)
    best = std::max(best, {count, value});
  return best.second;
}

/// NumPy writes "# " before a header.
static std::vector<std::string> namesIn(const CsvRow &row, char separator) {
  std::vector<std::string> names = row.cells;
  if (separator == ' ' && names.front() == "#")
    names.erase(names.begin());
  else if (names.front().starts_with("# "))
    names.front().erase(0, 2);
  return names;
}

static const CsvRow *findHeader(const CsvRows &rows, const CsvLayout &layout,
                                std::span<const std::string> knownNames) {
  std::set<std::string> known;
  for (const std::string &name : knownNames)
    known.insert(toLowerCase(name));
  size_t typicalNumbers = findTypical(rows, countNumbers);
  const CsvRow *byName = nullptr;
  const CsvRow *byShape = nullptr;
  for (const CsvRow &row : rows) {
    std::vector<std::string> names = namesIn(row, layout.separator);
    size_t numbers = countNumbers(row);
    bool isWide = names.size() >= layout.width;
    bool isKnown = std::ranges::any_of(names, [&](const std::string &name) {
      return known.contains(toLowerCase(name));
    });
    if (isKnown && isWide && (names.size() == layout.width || !byName))
      byName = &row;
    if (byName && byName->cells.size() == layout.width)
      break;
    if (isWide && numbers == 0)
      byShape = &row;
    if (isWide && 2 * numbers > typicalNumbers)
      break;
  }
  return byName ? byName : byShape;
}

/// Pandas names columns 0, 1, 2 and so on, if nobody else has.
static bool countsFromZero(const CsvRow &row) {
  size_t first = row.cells.front().empty() ? 1 : 0;
  size_t count = 0;
  while (first + count < row.cells.size() &&
         row.cells[first + count] == std::to_string(count))
    ++count;
  return count >= 3 && first + count + 1 >= row.cells.size();
}

/// R's write.table gives each row a name, and the header no cell for it.
static const CsvRow *findHeaderOverRowNames(const CsvRows &rows, size_t width) {
  auto firstSample = std::ranges::find_if(rows, [&](const CsvRow &row) {
    return row.cells.size() == width && countNumbers(row) > 0;
  });
  if (firstSample == rows.begin() || firstSample == rows.end())
    return nullptr;
  const CsvRow &header = firstSample[-1];
  if (header.cells.size() + 1 != width || header.hasTrailingSeparator ||
      countNumbers(header) > 0 || header.cells.front().starts_with('#'))
    return nullptr;
  // A repeated sample has the row name "7.1", which R writes in quotes.
  std::set<std::string_view> names;
  for (const CsvRow &row : std::span(firstSample, rows.end())) {
    const std::string &name = row.cells.front();
    bool isMeasurement = !row.startsWithQuote && isNumber(name) &&
                         name.find_first_of(".,-") != std::string::npos;
    if (isMeasurement || !names.insert(name).second)
      return nullptr;
  }
  return &header;
}

static bool holdsData(size_t column, const CsvLayout &layout,
                      const CsvRows &rows) {
  if (!layout.names.empty()) {
    const std::string &name = layout.names[column];
    // Pandas and R save row numbers in a first column with no name.
    if (column == 0 && (name.empty() || name == "Unnamed: 0"))
      return false;
    if (!name.empty())
      return true;
  }
  return std::ranges::any_of(rows, [&](const CsvRow &row) {
    return row.line >= layout.firstLine && column < row.cells.size() &&
           !row.cells[column].empty();
  });
}

CsvLayout CsvLayout::find(std::string_view text, const std::string &path,
                          std::span<const std::string> knownNames,
                          bool detectsRowNames) {
  CsvLayout layout;
  layout.separator = findSeparator(text, path);
  CsvRows rows = readFirstRows(text, layout.separator, path);
  layout.width =
      findTypical(rows, [](const CsvRow &row) { return row.cells.size(); });
  if (layout.width == 0) {
    CsvReader reader(text, layout.separator, path);
    for (CsvRow row; rows.size() < MaxProbedRows && reader.next(row);) {
    }
    fail("'{}' {}", path,
         rows.empty() ? "is empty"
                      : "has no rows of numbers between commas, semicolons, "
                        "tabs, bars or spaces");
  }

  const CsvRow *first = findHeader(rows, layout, knownNames);
  const CsvRow *shortHeader =
      detectsRowNames ? findHeaderOverRowNames(rows, layout.width) : nullptr;
  if (first) {
    layout.names = namesIn(*first, layout.separator);
    layout.width = layout.names.size();
  } else if (shortHeader) {
    first = shortHeader;
    layout.names = first->cells;
    layout.names.insert(layout.names.begin(), "");
  } else {
    first = &*std::ranges::find_if(rows, countNumbers);
    if (countsFromZero(*first))
      fail("{}:{}: 0, 1, 2 and so on could be a header or a sample; give the "
           "columns names that are not numbers",
           path, first->line);
  }
  layout.firstLine = first->line;
  layout.titleRows = static_cast<size_t>(first - rows.data());
  for (size_t column = 0; column < layout.width; ++column)
    if (holdsData(column, layout, rows))
      layout.columns.push_back(column);
  return layout;
}
