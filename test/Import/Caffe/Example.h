//===- Example.h - Imports and interprets a Caffe net -----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TEST_IMPORT_CAFFE_EXAMPLE_H
#define STAN_TEST_IMPORT_CAFFE_EXAMPLE_H

#include "stan/Import/ModelFile.h"
#include "test/Interpreter/Checks.h"

namespace mlir::stan::test {

using Numbers = std::vector<double>;
using Sizes = std::vector<int64_t>;

/// Writes a file in a folder that lasts as long as the tests, and returns its
/// path.
std::string writeFile(StringRef name, StringRef contents);

/// The outcome of importing a prototxt.
struct Import {
  explicit Import(StringRef text, const ImportOptions &options = {},
                  StringRef name = "net.prototxt");

  /// Empty if the import failed.
  std::string model;
  Weights weights;
  std::vector<std::string> uninitializedLayers;
  /// A line for each diagnostic, with `LINE:COLUMN: ` first if it has a place.
  std::string messages;
};

testing::AssertionResult has(StringRef text, StringRef part);

/// That `text` is refused with a message that holds `part`.
testing::AssertionResult isRefused(StringRef text, StringRef part);

/// Declares the input `x`, of this shape with the batch, on one line.
std::string input(const Sizes &shape);

/// A layer on one line. It is named after its top.
std::string layer(StringRef type, StringRef bottoms, StringRef top,
                  StringRef settings = "");

/// A net that takes one batch through the interpreter. Its parameters start at
/// their constant fillers, or else at its blobs.
class Example {
public:
  Example(StringRef text, const Numbers &batch);

  Example &with(const std::string &name, const Numbers &values);

  const Tensor &predict();
  double getLoss();
  Numbers getGradient(const std::string &parameter);

  Import import;
  Net net;
  Store store;
};

} // namespace mlir::stan::test

#endif // STAN_TEST_IMPORT_CAFFE_EXAMPLE_H
