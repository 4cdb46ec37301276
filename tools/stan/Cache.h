//===- Cache.h - Trainers, kept by content hash -----------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TOOLS_STAN_CACHE_H
#define STAN_TOOLS_STAN_CACHE_H

#include "Job.h"

#include <span>

namespace stan {

/// The trainer that `command` makes of a program's kernels. The manifest is not
/// part of it, so that a new recipe or setting compiles nothing.
class CachedTrainer {
public:
  CachedTrainer(const Program &program, Command command)
      : CachedTrainer(std::span(&program, 1), std::move(command)) {}
  /// For a search. If there are several programs, each must have a name.
  CachedTrainer(std::span<const Program> programs, Command command);

  /// False too if the executable is damaged.
  bool exists() const;
  /// Of the processes that share a cache, one builds and the others wait.
  void build() const;
  Path executable() const { return folder / "trainer"; }

  /// Changes with the kernels, the compiler and its flags.
  std::string key() const { return folder.filename(); }

  /// The file to give the trainer's `--manifest`.
  Path saveManifest() const;

private:
  /// The directory with the runtime's sources and archives, checked.
  Path unpackRuntime() const;
  /// Compiles the programs' units at once, and returns their object files.
  Command compileUnits(const Command &compiler, const Path &runtime,
                       const Path &directory) const;
  /// The object file that takes the place of the runtime's `main`.
  Path compileRanksMain(const Path &runtime) const;
  void compileInto(const Path &directory) const;

  std::span<const Program> programs;
  Command command;
  /// Empty unless the program has ranks.
  MpiFlags mpi;
  /// Has all that is cached for this build of STAN.
  Path root;
  Path folder;
};

/// Where `--autotune` keeps what it has timed with this release's kernels.
/// `setting` names all else that the times depend on.
Path getTimingsFile(std::string_view setting);

} // namespace stan

#endif // STAN_TOOLS_STAN_CACHE_H
