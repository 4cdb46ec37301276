//===- Target.h - A parser to fuzz ------------------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TEST_FUZZ_TARGET_H
#define STAN_TEST_FUZZ_TARGET_H

#include "runtime/File.h"

#include <map>
#include <string>
#include <vector>

namespace stan::test {

using Texts = std::vector<std::string>;

struct Target {
  /// The parser is given a file of this name.
  const char *fileName;
  /// May accept the file or throw an `Error`; anything else is a finding.
  void (*parse)(const Path &);
  /// Each of these must be accepted. The path is for scratch work.
  Texts (*makeSeeds)(const Path &);
};

using Targets = std::map<std::string, Target>;

void addDataTargets(Targets &targets);
void addModelTargets(Targets &targets);

} // namespace stan::test

#endif // STAN_TEST_FUZZ_TARGET_H
