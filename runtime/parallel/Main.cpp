//===- Main.cpp - The entry point of a trainer with ranks -----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/CommandLine.h"
#include "runtime/Console.h"
#include "runtime/Device.h"
#include "runtime/Signals.h"
#include "runtime/parallel/Mpi.h"

#include <unistd.h>

#include <filesystem>
#include <iostream>

/// mpirun gives a rank a terminal of its own, wherever the output then goes.
static bool isOutputWatched() {
  std::error_code unknown;
  const std::string parents = std::filesystem::read_symlink(
      "/proc/" + std::to_string(getppid()) + "/fd/1", unknown);
  return isatty(STDOUT_FILENO) != 0 &&
         (parents.starts_with("/dev/pts/") || parents.starts_with("/dev/tty"));
}

int main(int argc, char **argv) {
  stan::guardStandardStreams();
  const std::unique_ptr<stan::Ranks> ranks = stan::joinRanks();
  const stan::CompiledModel model = stan::compiledModel();
  // What the others would say of their arguments, the leader says too.
  std::ostream nowhere(nullptr);
  stan::Console console(ranks->isLeader() ? std::cout : nowhere,
                        ranks->isLeader() ? std::cerr : nowhere,
                        isOutputWatched());
  return stan::runTrainer({argv, static_cast<size_t>(argc)}, model.manifest,
                          model.makeDevice, console, model.weights,
                          ranks.get());
}
