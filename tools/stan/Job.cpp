//===- Job.cpp - Starting as one of several ranks -------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Job.h"

#include "runtime/Text.h"

#include "llvm/ADT/StringExtras.h"

#include <fcntl.h>
#include <unistd.h>

#include <iostream>
#include <map>
#include <thread>

using namespace stan;

static int readJobNumber(const char *variable) {
  int number = 0;
  const char *text = std::getenv(variable);
  if (text && (!llvm::to_integer(text, number, 10) || number < 0))
    fail("${} must be a whole number, but is '{}'", variable, text);
  return number;
}

int stan::countJobRanks() { return readJobNumber("OMPI_COMM_WORLD_SIZE"); }

int stan::getLocalRank() { return readJobNumber("OMPI_COMM_WORLD_LOCAL_RANK"); }

bool stan::isFollower() {
  const char *rank = std::getenv("OMPI_COMM_WORLD_RANK");
  return rank && std::string_view(rank) != "0";
}

void stan::selectGpus(const std::vector<int> &devices) {
  // The numbers count the GPUs that are visible already.
  const char *setting = std::getenv("CUDA_VISIBLE_DEVICES");
  llvm::SmallVector<llvm::StringRef> visible;
  llvm::SplitString(setting ? setting : "", visible, ",");
  std::map<int, size_t> uses;
  std::vector<std::string> chosen;
  for (const int device : devices) {
    if (setting && std::cmp_greater_equal(device, visible.size()))
      fail("--devices names GPU {}, but $CUDA_VISIBLE_DEVICES shows only {}",
           device, visible.size());
    if (uses[device]++ == 0)
      chosen.push_back(setting ? visible[device].str()
                               : std::to_string(device));
  }
  for (const auto &[device, count] : uses)
    if (count * uses.size() != devices.size())
      fail<UsageError>("--devices must name each of its GPUs equally often");
  setenv("CUDA_VISIBLE_DEVICES", llvm::join(chosen, ",").c_str(), 1);
}

void stan::restartAsJob(size_t ranks, std::span<char *const> arguments) {
  Command command = findProgram("MPIEXEC", {"mpirun"});
  if (command.empty())
    fail("several --devices need mpirun, which was not found; install "
         "openmpi-bin and libopenmpi-dev, or set $MPIEXEC");
  // The ranks wait on GPUs, and one of them compiles on all the cores.
  command.insert(command.end(),
                 {"-n", std::to_string(ranks), "--oversubscribe", "--bind-to",
                  "none", std::filesystem::read_symlink("/proc/self/exe")});
  command.insert(command.end(), arguments.begin() + 1, arguments.end());
  become(command);
}

namespace {
struct Redirection {
  MemoryFile text{{}};
  int out = dup(STDOUT_FILENO);
  int err = dup(STDERR_FILENO);
};
} // namespace

static std::optional<Redirection> redirection;

void stan::holdFollowersOutput() {
  if (!isFollower())
    return;
  const int file =
      open(redirection.emplace().text.path().c_str(), O_WRONLY | O_APPEND);
  dup2(file, STDOUT_FILENO);
  dup2(file, STDERR_FILENO);
  close(file);
}

void stan::discardHeldOutput() {
  if (!redirection)
    return;
  std::cout.flush();
  dup2(redirection->out, STDOUT_FILENO);
  dup2(redirection->err, STDERR_FILENO);
  close(redirection->out);
  close(redirection->err);
  redirection.reset();
}

void stan::showHeldOutput() {
  if (!redirection)
    return;
  constexpr std::chrono::seconds LeadersTime{10};
  std::this_thread::sleep_for(LeadersTime);
  const std::string text = readTextFile(redirection->text.path());
  discardHeldOutput();
  std::cerr << "stan: note: on rank " << std::getenv("OMPI_COMM_WORLD_RANK")
            << ":\n"
            << text;
}

MpiFlags MpiFlags::find() {
  const Command wrapper = findProgram("MPICXX", {"mpicxx"});
  if (wrapper.empty())
    fail("a trainer with ranks needs Open MPI, and mpicxx was not found; "
         "install libopenmpi-dev, or set $MPICXX");
  auto ask = [&](const char *question) {
    const MemoryFile answer({});
    Command command = wrapper;
    command.emplace_back(question);
    if (!runLogged(command, answer.path()))
      fail("'{}' does not answer {}, as that of Open MPI would",
           wrapper.front(), question);
    const std::string text = readTextFile(answer.path());
    llvm::SmallVector<llvm::StringRef> words;
    llvm::SplitString(text, words);
    return Command(words.begin(), words.end());
  };
  MpiFlags flags = {{"-DOMPI_SKIP_MPICXX"}, {}};
  for (const std::string &folder : ask("--showme:incdirs"))
    flags.compile.push_back("-I" + folder);
  for (const std::string &folder : ask("--showme:libdirs"))
    flags.link.insert(flags.link.end(),
                      {"-L" + folder, "-Xlinker", "-rpath=" + folder});
  flags.link.emplace_back("-lmpi");
  return flags;
}
