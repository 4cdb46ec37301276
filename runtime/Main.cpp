//===- Main.cpp - The entry point of every trainer ------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/CommandLine.h"
#include "runtime/Console.h"
#include "runtime/Device.h"
#include "runtime/Signals.h"

#include <unistd.h>

#include <iostream>

int main(int argc, char **argv) {
  stan::guardStandardStreams();
  stan::CompiledModel model = stan::compiledModel();
  stan::Console console(std::cout, std::cerr, isatty(STDOUT_FILENO) != 0);
  return stan::runTrainer({argv, static_cast<size_t>(argc)}, model.manifest,
                          model.makeDevice, console, model.weights);
}
