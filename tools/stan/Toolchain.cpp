//===- Toolchain.cpp - Finds and runs the host's compilers ----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Toolchain.h"

#include "runtime/HostMemory.h"
#include "runtime/Text.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/Threading.h"
#include "llvm/TargetParser/Host.h"

#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <future>

namespace fs = std::filesystem;
using namespace stan;

/// For after a compiler has failed. It has then deleted its partial output, so
/// a full disk has some space again.
static void checkFreeSpace(const Path &directory) {
  constexpr uintmax_t MinFreeBytes = 32'000'000;
  std::error_code unknown;
  if (const uintmax_t free = fs::space(directory, unknown).available;
      free < MinFreeBytes)
    fail("cannot compile the trainer: the disk of '{}' is full, with {} free; "
         "make space, or set $STAN_CACHE_DIR and $TMPDIR to another disk",
         directory.string(), formatBytes(free));
}

/// The path of an executable, or an empty string.
static std::string locateProgram(llvm::StringRef name) {
  const auto path = llvm::sys::findProgramByName(name);
  return path && llvm::sys::fs::can_execute(*path) ? *path : "";
}

Command stan::findProgram(const char *variable,
                          llvm::ArrayRef<std::string> names) {
  const char *setting = std::getenv(variable);
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(setting ? setting : "", words);
  if (words.empty()) {
    for (const llvm::StringRef name : names)
      if (std::string path = locateProgram(name); !path.empty())
        return {path};
    return {};
  }
  // As in make, the variable may hold flags too, unless it is all one path.
  if (std::string path = locateProgram(setting); !path.empty())
    return {path};
  Command command(words.begin(), words.end());
  command[0] = locateProgram(words[0]);
  if (command[0].empty())
    fail("${} names the compiler '{}', which is not there", variable, setting);
  return command;
}

Command stan::findCudaCompiler() {
  return findProgram("CUDACXX", {"nvcc", "/usr/local/cuda/bin/nvcc"});
}

Command stan::findCppCompiler() {
  const Path toolDirectory = fs::read_symlink("/proc/self/exe").parent_path();
  Command command =
      findProgram("CXX", {toolDirectory / "g++", "c++", "g++", "clang++"});
  if (command.empty())
    fail("no C++ compiler was found; install g++ 13 or later, or set $CXX");
  return command;
}

Command stan::addCudaHostCompiler(const Command &nvcc) {
  std::vector<Command> candidates;
  auto addCandidate = [&](const std::string &hostCompiler) {
    candidates.push_back(nvcc);
    candidates.back().push_back("-ccbin=" + hostCompiler);
  };
  if (const Command chosen = findProgram("CUDAHOSTCXX", {}); !chosen.empty()) {
    addCandidate(chosen.front());
  } else {
    candidates.push_back(nvcc);
    for (const llvm::StringRef name :
         llvm::split(STAN_CUDA_HOST_COMPILERS, ' '))
      if (const std::string path = locateProgram(name); !path.empty())
        addCandidate(path);
  }

  // CUDA's headers check the host compiler's version, so preprocessing tells.
  std::string firstLog;
  for (const Command &candidate : candidates) {
    Command probe = candidate;
    probe.append_range(Command{"-x=cu", "-E", "/dev/null", "-o=/dev/null"});
    const MemoryFile log({});
    if (runLogged(probe, log.path()))
      return candidate;
    if (firstLog.empty())
      firstLog = readTextFile(log.path());
  }
  checkFreeSpace(fs::temp_directory_path());
  fail("'{}' accepts no host compiler that was tried; install g++ 12 to 15, or "
       "set "
       "$CUDAHOSTCXX to a compiler that it supports:\n{}",
       nvcc.front(), firstLog);
}

static Path getToolkitFolder(const Command &nvcc) {
  return fs::weakly_canonical(nvcc.front()).parent_path().parent_path();
}

static bool hasCudaHeader(const Command &nvcc, const char *header) {
  return !nvcc.empty() &&
         (fs::exists(getToolkitFolder(nvcc) / "include" / header) ||
          fs::exists(Path("/usr/include") / header) ||
          fs::exists(Path("/usr/include/x86_64-linux-gnu") / header));
}

bool stan::hasCudaLibraries(const Command &nvcc) {
  return hasCudaHeader(nvcc, "cudnn.h") && hasCudaHeader(nvcc, "cublasLt.h");
}

bool stan::hasNccl(const Command &nvcc) {
  return hasCudaHeader(nvcc, "nccl.h");
}

bool stan::hasBF16Instructions() {
  const auto features = llvm::sys::getHostCPUFeatures();
  return features.lookup("avx512bf16") || features.lookup("amx-bf16");
}

Command stan::getCompileFlags(const Program &program) {
  if (!program.isCuda)
    return {"-std=c++20", "-O3", "-fopenmp", "-fno-math-errno"};
  // The level is that of the host's code, which only starts the kernels.
  Command flags = {"-std=c++20", "-O1"};
  // Its errors, of a few units in fp32's last place, vanish in bf16's rounding.
  if (program.isBF16)
    flags.emplace_back("--use_fast_math");
  return flags;
}

Command stan::getNativeCommand(const Program &program,
                               const std::optional<GpuLimits> &gpu) {
  Command command = gpu ? findCudaCompiler() : findCppCompiler();
  if (gpu) {
    command.push_back(
        formatText("-gencode=arch=compute_{0},code=sm_{0}", gpu->code()));
    command.emplace_back("--no-device-link");
    if (!program.libraries.empty())
      command.push_back("-Xlinker=-rpath=" +
                        (getToolkitFolder(command) / "lib64").string());
  } else {
    command.emplace_back("-march=native");
  }
  llvm::append_range(command, getCompileFlags(program));
  return command;
}

size_t stan::countJobs() {
  constexpr size_t MostJobs = 256;
  constexpr size_t BytesPerJob = size_t{1} << 30;
  const char *setting = std::getenv("STAN_JOBS");
  if (!setting || !*setting)
    return std::clamp<size_t>(
        std::min<size_t>(llvm::hardware_concurrency().compute_thread_count(),
                         availableHostBytes() / BytesPerJob),
        1, MostJobs);
  size_t jobs = 0;
  if (!llvm::to_integer(setting, jobs, 10) || jobs < 1 || jobs > MostJobs)
    fail("$STAN_JOBS must be a number from 1 to {}, but is '{}'", MostJobs,
         setting);
  return jobs;
}

void stan::runJobs(size_t count, const std::function<void(size_t)> &job) {
  std::atomic<size_t> next = 0;
  auto work = [&] {
    try {
      for (size_t number = next++; number < count; number = next++)
        job(number);
    } catch (...) {
      next = count;
      throw;
    }
  };
  // If one fails, the destructors of these wait for the rest.
  std::vector<std::future<void>> workers(std::min(count, countJobs()));
  for (std::future<void> &worker : workers)
    worker = std::async(std::launch::async, work);
  for (std::future<void> &worker : workers)
    worker.get();
}

bool stan::runLogged(const Command &command, const Path &log,
                     std::string *cause) {
  const std::optional<llvm::StringRef> streams[] = {"", log.native(),
                                                    log.native()};
  return llvm::sys::ExecuteAndWait(command.front(),
                                   llvm::to_vector_of<llvm::StringRef>(command),
                                   std::nullopt, streams, 0, 0, cause) == 0;
}

void stan::become(Command command) {
  std::vector<char *> arguments;
  for (std::string &argument : command)
    arguments.push_back(argument.data());
  arguments.push_back(nullptr);
  execv(arguments.front(), arguments.data());
  fail("cannot run '{}': {}", command.front(), std::strerror(errno));
}

void stan::runCompiler(Command command, const Path &output) {
  command.append_range(Command{"-o", output});
  const MemoryFile log({});
  std::string cause;
  if (runLogged(command, log.path(), &cause))
    return;
  checkFreeSpace(output.parent_path());
  checkFreeSpace(fs::temp_directory_path());
  constexpr size_t MaxLogBytes = 3000;
  cause += readTextFile(log.path()).substr(0, MaxLogBytes);
  fail("'{}' could not compile the trainer, which needs C++20 (g++ 13 or clang "
       "16 with OpenMP, and CUDA 13, or later){}{}",
       command.front(), cause.empty() ? "" : ":\n", cause);
}
