//===- Toolchain.h - Finds and runs the host's compilers --------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TOOLS_STAN_TOOLCHAIN_H
#define STAN_TOOLS_STAN_TOOLCHAIN_H

#include "Compiler.h"
#include "runtime/File.h"
#include "llvm/ADT/ArrayRef.h"

#include <functional>

namespace stan {

using Command = std::vector<std::string>;

/// What `variable` says, or else the first of `names` on the path. Empty if
/// there is none; an error if the variable names what is not there.
Command findProgram(const char *variable, llvm::ArrayRef<std::string> names);

/// `$CUDACXX`, or nvcc from the path or from /usr/local/cuda.
Command findCudaCompiler();

/// `$CXX`, or a g++ beside this program, or the first of c++, g++ and clang++.
/// It is an error to have none.
Command findCppCompiler();

/// `nvcc` with `$CUDAHOSTCXX`, or else with the first host compiler that it
/// accepts. This runs nvcc. It is an error if it accepts none.
Command addCudaHostCompiler(const Command &nvcc);

/// Whether the headers of both cuDNN and cuBLAS are where nvcc will look.
bool hasCudaLibraries(const Command &nvcc);
bool hasNccl(const Command &nvcc);

/// Whether this machine's processor multiplies in bf16.
bool hasBF16Instructions();

/// The flags that generated code is compiled with, on any processor.
Command getCompileFlags(const Program &program);

/// The compiler and flags that make a trainer for this machine.
Command getNativeCommand(const Program &program,
                         const std::optional<GpuLimits> &gpu);

/// How many compilers may run at once: `$STAN_JOBS`, or what the cores and the
/// memory allow.
size_t countJobs();

/// Calls `job` with each number below `count`, `countJobs` at a time. After a
/// failure it starts no more, and throws.
void runJobs(size_t count, const std::function<void(size_t)> &job);

/// Runs `command` with no shell, and says whether it succeeded. What it prints
/// goes to `log`, and why it did not start or end to `cause`.
bool runLogged(const Command &command, const Path &log,
               std::string *cause = nullptr);

/// Replaces this process.
[[noreturn]] void become(Command command);

/// If the command fails, the error shows the start of what it printed.
void runCompiler(Command command, const Path &output);

} // namespace stan

#endif // STAN_TOOLS_STAN_TOOLCHAIN_H
