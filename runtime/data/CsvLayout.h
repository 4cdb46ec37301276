//===- CsvLayout.h - Find the table in a CSV file ---------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_DATA_CSVLAYOUT_H
#define STAN_RUNTIME_DATA_CSVLAYOUT_H

#include "runtime/data/CsvReader.h"

#include <span>

namespace stan {

struct CsvLayout {
  char separator = ',';
  /// Empty if there is no header.
  std::vector<std::string> names;
  /// The cells in a row.
  size_t width = 0;
  /// The columns that hold data: not empty ones, nor an unnamed index.
  std::vector<size_t> columns;
  /// Where the header starts, or else the data.
  size_t firstLine = 0;
  /// The rows above it.
  size_t titleRows = 0;

  /// Goes by the first rows. One that has any of `knownNames` is the header,
  /// even if its other names are numbers.
  static CsvLayout find(std::string_view text, const std::string &path,
                        std::span<const std::string> knownNames,
                        bool detectsRowNames);
};

} // namespace stan

#endif // STAN_RUNTIME_DATA_CSVLAYOUT_H
