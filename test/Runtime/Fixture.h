//===- Fixture.h - A scratch folder, files to put in it, and runs ---------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TEST_RUNTIME_FIXTURE_H
#define STAN_TEST_RUNTIME_FIXTURE_H

#include "Content.h"
#include "FakeModel.h"

#include "runtime/File.h"
#include "runtime/Shape.h"

#include <gtest/gtest.h>

#include <cstring>
#include <string>
#include <vector>

namespace stan::test {

template <class T>
std::vector<T> valuesOf(std::span<const std::byte> bytes) {
  std::vector<T> values(bytes.size() / sizeof(T));
  std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

::testing::AssertionResult contains(const std::string &text,
                                    const std::string &part);

/// Whether `action` throws an `Error` whose message has `cause` in it.
::testing::AssertionResult isRefused(const std::function<void()> &action,
                                     const std::string &cause);

/// The samples in the used slots of `feeds`, in order.
std::vector<int32_t> usedIds(std::span<const FeedRecord> feeds);
/// `count` consecutive ids.
std::vector<int32_t> range(int32_t first, size_t count);

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;

  ::testing::AssertionResult is(int wanted, const std::string &message) const;
};

class Scratch : public ::testing::Test {
protected:
  Scratch();
  ~Scratch() override;

  void put(const std::string &name, const std::string &content) const;
  std::string get(const std::string &name) const;

  Path root;
};

/// The fake model, with 22 training and 6 validation samples in "data": six
/// steps an epoch, the last with two samples.
class Training : public Scratch {
protected:
  Training();

  void putSplit(const std::string &split, size_t count) const;

  /// `flags` are split at spaces, and "@" in them stands for the folder.
  Outcome run(const std::string &flags, const std::string &out = "run");

  /// The values of `key` in the lines of a run's metrics.jsonl.
  std::vector<double> metric(const std::string &key,
                             const std::string &out = "run") const;

  /// The same with no --data or --out. `output` takes the place of
  /// `Outcome::out`.
  Outcome runCommand(const std::string &flags, std::ostream *output = nullptr);

  /// Runs a search of two trials and two epochs, as `stan tune` would.
  Outcome runSearch(const std::string &flags, const std::string &out = "run");

  /// Removes members from a JSON file, at any depth.
  void eraseJsonKeys(const std::string &name,
                     const std::vector<std::string> &keys) const;

  FakeModel model;
};

} // namespace stan::test

#endif // STAN_TEST_RUNTIME_FIXTURE_H
