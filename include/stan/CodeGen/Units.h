//===- Units.h - Splits generated code among compilers ----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A program is printed as one source file. To compile it on many cores, its
// launches are dealt out to translation units. Each unit has the stages of its
// own launches and a function for each, which the steps in the first unit call.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_CODEGEN_UNITS_H
#define STAN_CODEGEN_UNITS_H

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace mlir {
class Operation;
} // namespace mlir

namespace mlir::stan {

/// Where the parts of a program lie in its text.
struct Outline {
  struct Span {
    size_t begin = 0;
    size_t end = 0;
  };

  struct Launch {
    /// `op` is a launch of any kind, and `call` the statement that runs it.
    Launch(Operation *op, Span stages, std::string call);

    Span stages;
    std::string call;
    /// An estimate of the time to compile it.
    double seconds = 0;
    bool callsLibrary = false;
  };

  struct Step {
    std::string title;
    std::vector<Launch> launches;
    Span function;
  };

  Span libraryHeaders;
  /// What every unit spends on the runtime's headers.
  double headerSeconds = 0;
  std::vector<Step> steps;
};

/// At most `limit` units that together define what `source` does; fewer if more
/// would not finish sooner. The first has the steps.
std::vector<std::string> splitIntoUnits(std::string_view source,
                                        const Outline &outline, size_t limit);

} // namespace mlir::stan

#endif // STAN_CODEGEN_UNITS_H
