//===- CsvReader.h - Cut text into rows and cells ---------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_DATA_CSVREADER_H
#define STAN_RUNTIME_DATA_CSVREADER_H

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace stan {

struct CsvRow {
  /// Where the row starts, from 1.
  size_t line = 0;
  /// Without quotes, outer spaces, or empty cells at the end.
  std::vector<std::string> cells;
  /// Whether there were empty cells at the end.
  bool hasTrailingSeparator = false;
  bool startsWithQuote = false;
};

/// RFC 4180, with any line ending and any separator. A space as the separator
/// stands for a run of spaces and tabs.
class CsvReader {
public:
  CsvReader(std::string_view text, char separator, std::string path)
      : rest(text), separator(separator), path(std::move(path)) {}

  /// Skips rows that have only empty cells. False at the end of the text.
  bool next(CsvRow &row);

private:
  std::string readCell();
  std::string readQuoted();
  void skipPadding();
  bool acceptLineEnd();

  std::string_view rest;
  char separator;
  std::string path;
  size_t line = 1;
};

/// A cell as a message shows it: in quotes, on one line, and not too long.
std::string quoteCell(std::string_view cell);

} // namespace stan

#endif // STAN_RUNTIME_DATA_CSVREADER_H
