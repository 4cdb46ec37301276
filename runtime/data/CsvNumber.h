//===- CsvNumber.h - Numbers as spreadsheets spell them ---------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_DATA_CSVNUMBER_H
#define STAN_RUNTIME_DATA_CSVNUMBER_H

#include "runtime/data/DataOptions.h"

#include <optional>
#include <string_view>

namespace stan {

/// Takes signs, exponents, TRUE and FALSE, and thousands in groups of three
/// between spaces, apostrophes or the mark that is not the decimal one.
std::optional<double> parseCell(std::string_view cell, DecimalMark mark);

/// With either decimal mark.
bool isNumber(std::string_view cell);

/// Whether the cell is empty, or one of the words that stand for no value.
bool isMissing(std::string_view cell);

} // namespace stan

#endif // STAN_RUNTIME_DATA_CSVNUMBER_H
