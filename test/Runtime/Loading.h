//===- Loading.h - Load the data in a scratch folder ------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TEST_RUNTIME_LOADING_H
#define STAN_TEST_RUNTIME_LOADING_H

#include "Fixture.h"

#include "runtime/data/Dataset.h"

namespace stan::test {

using Floats = std::vector<float>;
using Labels = std::vector<int32_t>;
using Names = std::vector<std::string>;

class Loading : public Scratch {
protected:
  Dataset load(const std::string &path = "") {
    notes.clear();
    return loadDataset(root / path, input, target, 0, notes, options);
  }

  ::testing::AssertionResult refuses(const std::string &cause,
                                     const std::string &path = "") {
    return isRefused([&] { load(path); }, cause);
  }

  ::testing::AssertionResult noted(const std::string &part) const {
    std::string all;
    for (const std::string &note : notes)
      all += note + '\n';
    return contains(all, part);
  }

  InputSpec input{"x", {2}, {}, {}};
  TargetSpec target{TargetSpec::Kind::Labels, 2, {}};
  DataOptions options;
  Names notes;
};

inline Labels labelsOf(const Dataset &data) {
  return valuesOf<int32_t>(data.targets);
}

} // namespace stan::test

#endif // STAN_TEST_RUNTIME_LOADING_H
