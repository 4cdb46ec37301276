//===- Files.h - What a trainer reads and writes ----------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// These are written from the formats' specifications and not with the runtime's
// code, which they help to check. A failure throws `std::runtime_error`.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TEST_ENDTOEND_FILES_H
#define STAN_TEST_ENDTOEND_FILES_H

#include "test/Support/Net.h"

#include <filesystem>

namespace mlir::stan::test {

using Path = std::filesystem::path;

std::string readFile(const Path &path);
void writeFile(const Path &path, llvm::StringRef contents);

/// The rows from `first` up to `end`, as bytes or as fp32.
void writeNpy(const Path &path, const Tensor &table, int64_t first, int64_t end,
              bool asBytes);

void writeSafetensors(const Path &path, const NamedTensors &tensors);
NamedTensors readSafetensors(const Path &path);

/// The fields of each line that are numbers.
using Metrics = std::vector<std::map<std::string, double>>;
Metrics readMetrics(const Path &path);

} // namespace mlir::stan::test

#endif // STAN_TEST_ENDTOEND_FILES_H
