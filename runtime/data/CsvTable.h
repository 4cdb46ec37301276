//===- CsvTable.h - A CSV file's columns as numbers -------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_DATA_CSVTABLE_H
#define STAN_RUNTIME_DATA_CSVTABLE_H

#include "runtime/File.h"
#include "runtime/data/CsvLayout.h"
#include "runtime/data/DataOptions.h"

#include <functional>
#include <map>

namespace stan {

/// Columns count from 0 here, and from 1 in flags and messages.
class CsvTable {
public:
  using Columns = std::vector<size_t>;

  /// `knownNames` help to find the header.
  CsvTable(const Path &path, std::span<const std::string> knownNames,
           const DataDecisions &decisions, std::vector<std::string> &notes);

  const std::string &path() const { return name; }
  bool hasHeader() const { return !layout.names.empty(); }
  const Columns &columns() const { return layout.columns; }
  /// Where the header starts, or else the data.
  size_t getFirstLine() const { return layout.firstLine; }
  size_t width() const { return layout.width; }

  /// Empty if there is no header.
  std::vector<std::string> namesOf(const Columns &chosen) const;

  /// Case matters only between names that differ in nothing else. Refuses a
  /// name that two columns have.
  std::optional<size_t> findColumn(const std::string &wanted) const;

  /// Refuses names that no column has.
  Columns findColumns(std::span<const std::string> wanted) const;

  /// Each row has `width()` cells.
  void forEachRow(const std::function<void(const CsvRow &)> &visit) const;

  /// The mark that the numbers in `chosen` show; refuses to guess.
  DecimalMark findDecimalMark(const Columns &chosen) const;

  /// [rows, chosen.size()]
  std::vector<double> readNumbers(const Columns &chosen,
                                  DecimalMark mark) const;

  /// Such as "a.csv:3: column 2 ('age')".
  std::string place(size_t line, size_t column) const;

private:
  [[noreturn]] void failNumber(const CsvRow &row, size_t column,
                               DecimalMark mark) const;

  std::string name;
  std::string text;
  CsvLayout layout;
  std::map<std::string, Columns> columnsByLowerName;
};

} // namespace stan

#endif // STAN_RUNTIME_DATA_CSVTABLE_H
