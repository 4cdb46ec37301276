//===- stan-fuzz.cpp - Runs libFuzzer on one parser -----------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// stan-fuzz TARGET FOLDER [libFuzzer's flags], as run.sh calls it.

#include "Target.h"

#include "runtime/Error.h"

#include <cstdlib>
#include <fstream>
#include <iostream>

using namespace stan;
using namespace stan::test;

namespace {
struct Choice {
  Target target;
  Path input;
};
} // namespace

static Choice &choice() {
  static Choice instance;
  return instance;
}

static void parse(std::string_view content) {
  std::ofstream(choice().input, std::ios::binary) << content;
  choice().target.parse(choice().input);
}

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier)

/// LLVM's allocators poison memory in inline code, which the uninstrumented
/// code in its archives then hands out without unpoisoning it.
extern "C" const char *__asan_default_options() {
  return "allow_user_poisoning=0";
}

/// Writes the seeds to FOLDER/corpus, and hands that to libFuzzer.
extern "C" int LLVMFuzzerInitialize(int *argc, char ***argv) {
  Targets targets;
  addDataTargets(targets);
  addModelTargets(targets);
  std::span<char *> arguments(*argv, static_cast<size_t>(*argc));
  if (arguments.size() < 3 || !targets.contains(arguments[1])) {
    for (const auto &[name, target] : targets)
      std::cout << name << '\n';
    std::exit(arguments.size() == 1 ? 0 : 2);
  }
  Path folder = arguments[2];
  const Target &target = targets.at(arguments[1]);
  choice() = {target, folder / target.fileName};
  static std::string corpus = folder / "corpus";
  std::filesystem::create_directories(corpus);
  for (size_t number = 0;
       const std::string &seed : target.makeSeeds(choice().input)) {
    parse(seed);
    writeTextFile(corpus + "/seed" + std::to_string(number++), seed);
  }
  arguments[2] = corpus.data();
  // Files after the flags are findings to replay, in place of the corpus.
  int dropped = arguments.size() > 3 && arguments.back()[0] != '-' ? 2 : 1;
  arguments[dropped] = arguments[0];
  *argv += dropped;
  *argc -= dropped;
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  try {
    parse({data, size});
  } catch (const Error &) { // NOLINT(bugprone-empty-catch)
  }
  return 0;
}

// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)
