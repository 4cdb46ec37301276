//===- CsvTable.cpp - A CSV file's columns as numbers ---------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/data/CsvTable.h"

#include "runtime/Text.h"
#include "runtime/data/CsvNumber.h"
#include "runtime/data/Element.h"
#include "runtime/data/Encoding.h"
#include "runtime/data/FileName.h"

#include <algorithm>

using namespace stan;

CsvTable::CsvTable(const Path &path, std::span<const std::string> knownNames,
                   const DataDecisions &decisions,
                   std::vector<std::string> &notes)
    : name(path.string()),
      text(decisions.normalizesText ? composeUnicode(readAsUtf8(path))
                                    : readAsUtf8(path)),
      layout(
          CsvLayout::find(text, name, knownNames, decisions.detectsRowNames)) {
  if (layout.titleRows > 0)
    notes.push_back(formatText(
        "the table in '{}' starts at line {}; what is above it is not used",
        name, layout.firstLine));
  if (!hasHeader())
    return;
  if (columns().empty() || columns().front() != 0)
    notes.push_back(formatText(
        "the first column of '{}' has no name, and is not used", name));
  for (size_t column : columns())
    columnsByLowerName[toLowerCase(layout.names[column])].push_back(column);
}

std::vector<std::string> CsvTable::namesOf(const Columns &chosen) const {
  std::vector<std::string> names;
  if (hasHeader())
    for (size_t column : chosen)
      names.push_back(layout.names[column]);
  return names;
}

std::optional<size_t> CsvTable::findColumn(const std::string &wanted) const {
  auto found = columnsByLowerName.find(toLowerCase(wanted));
  if (found == columnsByLowerName.end())
    return std::nullopt;
  Columns exact = found->second;
  std::erase_if(exact,
                [&](size_t column) { return layout.names[column] != wanted; });
  const Columns &matches = exact.empty() ? found->second : exact;
  if (matches.size() > 1)
    fail("{}:{}: columns {} and {} are both called {}; rename one", name,
         layout.firstLine, matches[0] + 1, matches[1] + 1, quoteCell(wanted));
  return matches.front();
}

CsvTable::Columns
CsvTable::findColumns(std::span<const std::string> wanted) const {
  Columns found;
  for (const std::string &each : wanted) {
    if (std::optional<size_t> column = findColumn(each)) {
      found.push_back(*column);
      continue;
    }
    if (!hasHeader())
      fail("'{}' has no header, so no column called {}; add one, or give the "
           "column's number, from 1",
           name, quoteCell(each));
    std::vector<std::string> names = namesOf(columns());
    fail("'{}' has no column {}, only {}{}", name, quoteCell(each),
         formatNames(names), suggestName(each, names));
  }
  return found;
}

std::string CsvTable::place(size_t line, size_t column) const {
  return formatText("{}:{}: column {}{}", name, line, column + 1,
                    hasHeader() ? " (" + quoteCell(layout.names[column]) + ")"
                                : "");
}

void CsvTable::forEachRow(
    const std::function<void(const CsvRow &)> &visit) const {
  // Columns were taken for empty on the strength of the first rows.
  Columns blank;
  for (size_t column = hasHeader() ? 1 : 0; column < width(); ++column)
    if (!std::ranges::binary_search(columns(), column))
      blank.push_back(column);

  CsvReader reader(text, layout.separator, name);
  size_t rows = 0;
  for (CsvRow row; reader.next(row);) {
    const std::string &start = row.cells.front();
    bool isComment = (start.starts_with("# ") || start == "#") &&
                     (row.cells.size() != width() ||
                      std::ranges::none_of(row.cells, isNumber));
    if (row.line < layout.firstLine + (hasHeader() ? 1 : 0) || isComment)
      continue;
    if (row.cells.size() > width())
      fail("{}:{}: the row has {} cells, but the table has {} columns{}", name,
           row.line, row.cells.size(), width(),
           layout.separator == ',' ? "; a cell with a comma in it needs quotes"
                                   : "");
    row.cells.resize(width());
    for (size_t column : blank)
      if (!row.cells[column].empty())
        fail("{} holds {}, but is empty in the first rows",
             place(row.line, column), quoteCell(row.cells[column]));
    visit(row);
    ++rows;
  }
  if (rows == 0)
    fail("'{}' has a header but no rows", name);
}

DecimalMark CsvTable::findDecimalMark(const Columns &chosen) const {
  std::optional<DecimalMark> shown;
  std::string doubt;
  // Where commas are decimal marks, tables are saved with these between cells.
  bool mayGroupByPoints = layout.separator == ';' || layout.separator == '\t';
  forEachRow([&](const CsvRow &row) {
    for (size_t column : chosen) {
      const std::string &cell = row.cells[column];
      if (shown || cell.find_first_of(".,") == std::string::npos)
        continue;
      std::optional<double> byPoint = parseCell(cell, DecimalMark::Point);
      std::optional<double> byComma = parseCell(cell, DecimalMark::Comma);
      if (byPoint.has_value() != byComma.has_value())
        shown = byPoint ? DecimalMark::Point : DecimalMark::Comma;
      else if (byPoint && byComma && doubt.empty() &&
               (mayGroupByPoints || cell.find(',') != std::string::npos))
        doubt = formatText("{} holds {}, which could be {} or {}",
                           place(row.line, column), quoteCell(cell), *byPoint,
                           *byComma);
    }
  });
  if (!shown && !doubt.empty())
    fail("{}; add --decimal point or --decimal comma", doubt);
  return shown.value_or(DecimalMark::Point);
}

void CsvTable::failNumber(const CsvRow &row, size_t column,
                          DecimalMark mark) const {
  const std::string &cell = row.cells[column];
  std::string where = place(row.line, column);
  if (isMissing(cell))
    fail("{} {}; fill it in, or remove the row", where,
         cell.empty() ? "is empty" : "holds " + quoteCell(cell));
  if (parseCell(cell, mark))
    fail("{} holds {}, but values must be finite in fp32", where,
         quoteCell(cell));
  if (isNumber(cell))
    fail("{} holds {}, but the file's decimal mark is the {}; spell all "
         "numbers one way",
         where, quoteCell(cell),
         mark == DecimalMark::Point ? "point" : "comma");
  fail("{} holds {}, which is not a number; {}", where, quoteCell(cell),
       row.line == layout.firstLine
           ? "if this line is the header, give --label as a name"
           : "write it as a plain number, or remove the row or the column");
}

std::vector<double> CsvTable::readNumbers(const Columns &chosen,
                                          DecimalMark mark) const {
  std::vector<double> values;
  forEachRow([&](const CsvRow &row) {
    for (size_t column : chosen) {
      std::optional<double> value = parseCell(row.cells[column], mark);
      if (!value || !fitsFloat(*value))
        failNumber(row, column, mark);
      values.push_back(*value);
    }
  });
  return values;
}
