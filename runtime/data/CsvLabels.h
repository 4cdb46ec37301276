//===- CsvLabels.h - A CSV column as class labels ---------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_DATA_CSVLABELS_H
#define STAN_RUNTIME_DATA_CSVLABELS_H

#include "runtime/data/Catalog.h"
#include "runtime/data/CsvTable.h"

namespace stan {

/// Numbers are labels as they are, and text is numbered in sorted order. The
/// training split decides which, and sets `classNames` for the other.
ArrayRef readCsvLabels(const CsvTable &table, size_t column, DecimalMark mark,
                       bool isTraining, const DataRequest &request,
                       std::vector<std::string> &classNames);

} // namespace stan

#endif // STAN_RUNTIME_DATA_CSVLABELS_H
