//===- CsvFeatures.h - The input columns of a CSV file ----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_DATA_CSVFEATURES_H
#define STAN_RUNTIME_DATA_CSVFEATURES_H

#include "runtime/data/Catalog.h"
#include "runtime/data/CsvTable.h"

namespace stan {

/// Finds the id columns among `candidates`, the training file's columns besides
/// the labels, and records them and the feature names in `schema`.
void chooseFeatureColumns(const CsvTable &table,
                          const CsvTable::Columns &candidates,
                          const DataRequest &request, DataSchema &schema);

/// Those of `candidates` that hold the features of `schema`, in the model's
/// order and without id columns. They are matched by name if there are names.
CsvTable::Columns findFeatureColumns(const CsvTable &table,
                                     const CsvTable::Columns &candidates,
                                     const InputSpec &input,
                                     const DataSchema &schema);

/// The values of `features`, with zeros for any id columns that the model's
/// input has elements for.
ArrayRef readFeatures(const CsvTable &table, const CsvTable::Columns &features,
                      DecimalMark mark, const DataDecisions &decisions);

} // namespace stan

#endif // STAN_RUNTIME_DATA_CSVFEATURES_H
