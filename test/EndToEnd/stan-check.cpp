//===- stan-check.cpp - A trainer against the interpreter -----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Compiles a net with `stan`, trains it for a few steps, and compares its
// weights and metrics with the interpreter's. The exit status is 0 if they
// agree, 1 if not, and 77 if the net is too sensitive to rounding to be judged.
//
//===----------------------------------------------------------------------===//

#include "test/EndToEnd/Trial.h"
#include "test/Support/RandomNet.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Program.h"

#include <fmt/format.h>

#include <stdexcept>

using namespace mlir::stan::test;
namespace cl = llvm::cl;
namespace fs = std::filesystem;

namespace {
struct Options {
  cl::OptionCategory own{"Options"};
  cl::opt<std::string> net{cl::Positional, cl::Required, cl::cat(own),
                           cl::desc("<model file, or a random net's seed>")};
  cl::opt<std::string> device{"device", cl::init("cpu"), cl::cat(own),
                              cl::desc("cpu (the default) or cuda")};
  cl::opt<std::string> precision{"precision", cl::init("fp32"), cl::cat(own),
                                 cl::desc("fp32 (the default) or bf16")};
  cl::opt<std::string> algorithm{
      "algorithm", cl::init("auto"), cl::cat(own),
      cl::desc("As for stan; only 'library' may call cuDNN and cuBLAS")};
  cl::opt<std::string> guard{
      "memoize", cl::cat(own),
      cl::desc("Add this guard; or be exact, unlike the interpreter")};
  cl::opt<std::string> frozen{"freeze", cl::cat(own),
                              cl::desc("As for stan, with one name")};
  cl::opt<std::string> memoLowering{"memo-lowering", cl::init("auto"),
                                    cl::cat(own), cl::desc("As for stan")};
  cl::opt<std::string> mepropLayers{"meprop-layers", cl::cat(own),
                                    cl::desc("Thin the gradients of these")};
  cl::opt<unsigned> batchSize{"batch-size", cl::cat(own),
                              cl::desc("Overrides the recipe's")};
  cl::opt<std::string> compiler{
      "compiler", cl::cat(own),
      cl::desc("Use 'stan build', and run this with the source and the name of "
               "the trainer to make; the default is 'stan train'")};
  cl::opt<bool> isForHopper{"hopper", cl::cat(own),
                            cl::desc("With --compiler, build for sm_90")};
  cl::opt<unsigned> streams{"streams", cl::cat(own),
                            cl::desc("With --compiler, as for stan")};
  cl::opt<unsigned> pack{
      "pack", cl::cat(own),
      cl::desc("With --compiler, build for so many trials, and compare a few "
               "seeds together and alone")};
  cl::opt<std::string> folder{
      "keep", cl::cat(own),
      cl::desc("Work in this new folder, and leave it; by default only a "
               "failure leaves its files")};
};
} // namespace

static constexpr int TooSensitive = 77;
static constexpr uint64_t MostDraws = 12;

static void execute(const Command &command, const Path &log) {
  const std::optional<llvm::StringRef> streams[] = {"", log.native(),
                                                    log.native()};
  fs::remove(log);
  std::string cause;
  if (llvm::sys::ExecuteAndWait(command.front(),
                                llvm::to_vector_of<llvm::StringRef>(command),
                                std::nullopt, streams, 0, 0, &cause) != 0)
    throw std::runtime_error(fmt::format("{} failed. {}\n{}",
                                         llvm::join(command, " "), cause,
                                         fs::exists(log) ? readFile(log) : ""));
}

static Command getCompileFlags(const Options &options) {
  Command flags = {"--device=" + options.device,
                   "--precision=" + options.precision,
                   "--algorithm=" + options.algorithm};
  if (options.algorithm != "library")
    flags.emplace_back("--no-libraries");
  if (!options.mepropLayers.empty())
    flags.insert(flags.end(),
                 {fmt::format("--meprop={}", Hyperparameters().meprop),
                  "--meprop-layers=" + options.mepropLayers});
  if (!options.frozen.empty())
    flags.push_back("--freeze=" + options.frozen);
  if (!options.guard.empty())
    flags.insert(flags.end(), {"--memoize=" + options.guard,
                               "--memo-lowering=" + options.memoLowering});
  if (options.batchSize > 0)
    flags.push_back("--batch-size=" + std::to_string(options.batchSize));
  return flags;
}

/// Returns the command that trains `folder/model.mlir`.
static Command makeTrainer(const Options &options, const Path &stan,
                           const Path &folder) {
  Command command = {stan, options.compiler.empty() ? "train" : "build",
                     folder / "model.mlir"};
  llvm::append_range(command, getCompileFlags(options));
  if (options.compiler.empty())
    return command;
  if (options.algorithm == "wgmma" || options.isForHopper)
    command.emplace_back("--cuda-arch=90");
  if (options.streams > 0)
    command.push_back(fmt::format("--streams={}", options.streams.getValue()));
  if (options.pack > 0)
    command.push_back(fmt::format("--pack={}", options.pack.getValue()));
  command.push_back("--out=" + (folder / "project").string());
  execute(command, folder / "build.log");
  const char *source = options.device == "cuda" ? "model.cu" : "model.cpp";
  execute({options.compiler, folder / "project" / source, folder / "trainer"},
          folder / "compile.log");
  return {folder / "trainer"};
}

/// There is one seed more than seats, so one seat is used again, and one is
/// left.
static void comparePackedSeeds(Command command, const Path &folder) {
  constexpr int Seeds = 3;
  llvm::erase_if(command, [](llvm::StringRef flag) {
    return flag.starts_with("--out=") || flag.starts_with("--seed=");
  });
  auto train = [&](const std::string &out, const Command &flags) {
    Command full = command;
    full.push_back("--out=" + (folder / out).string());
    llvm::append_range(full, flags);
    execute(full, folder / "seeds.log");
  };
  train("packed", {fmt::format("--seeds={}", Seeds),
                   fmt::format("--pack={}", Seeds - 1)});
  for (const int seed : llvm::seq(Seeds)) {
    const std::string name = fmt::format("seed-{}", seed);
    train(name, {fmt::format("--seed={}", seed)});
    if (readFile(folder / name / "weights.safetensors") !=
        readFile(folder / "packed" / name / "weights.safetensors"))
      throw std::runtime_error(name + " has other weights in a pack");
  }
}

static int check(const Options &options, const Path &stan, const Path &folder) {
  uint64_t seed = 0;
  const std::string text = llvm::to_integer(options.net, seed)
                               ? writeRandomNet(seed)
                               : readFile(options.net.getValue());
  writeFile(folder / "model.mlir", text);
  std::string passes;
  const std::string guard =
      options.guard == "exact" ? "" : options.guard.getValue();
  if (!options.frozen.empty())
    passes += "stan-freeze{names=" + options.frozen + "},";
  if (!guard.empty() && guard != "samples")
    passes += "stan-memoize{guard=" + guard + "},";
  if (!options.mepropLayers.empty())
    passes += "stan-meprop{count=1 layers=" +
              llvm::join(llvm::split(options.mepropLayers, ','), " layers=") +
              "},";
  passes += fmt::format("stan-infer-shapes{{batch-size={}}},",
                        options.batchSize.getValue());
  passes += "stan-expand-layers,";
  if (guard == "samples")
    passes += "stan-memoize-samples,";
  const Net net = Net(text).after(
      passes + "stan-differentiate,stan-apply-optimizer,stan-average-weights");
  const Bounds bounds = options.precision == "bf16" ? Bf16Bounds : Fp32Bounds;

  // The data is settled before the trainer runs, which gets one try.
  for (uint64_t draw = 0; draw < MostDraws; ++draw) {
    const Trial trial(net, guard, draw);
    if (!trial.isSteady(bounds))
      continue;
    Command command = makeTrainer(options, stan, folder);
    llvm::append_range(command, trial.stage(folder));
    execute(command, folder / "train.log");
    const Deviation worst = trial.compare(trial.readOutcome(folder), bounds);
    const std::string summary = fmt::format("at worst, {}: {:.2g} of the bound",
                                            worst.description, worst.size);
    if (worst.size > 1)
      throw std::runtime_error(summary);
    if (options.pack > 0)
      comparePackedSeeds(command, folder);
    llvm::outs() << "passed; " << summary << "\n";
    return 0;
  }
  llvm::outs() << "not judged; rounding alone moves the result too far\n";
  return TooSensitive;
}

static Path makeFolder(const Options &options) {
  llvm::SmallString<128> path(options.folder);
  const std::error_code error =
      path.empty()
          ? llvm::sys::fs::createUniqueDirectory("stan-check", path)
          : llvm::sys::fs::create_directory(path, /*IgnoreExisting=*/false);
  if (error)
    throw std::system_error(error, "cannot make '" + path.str().str() + "'");
  return fs::absolute(path.str().str());
}

int main(int argc, char **argv) {
  Options options;
  cl::HideUnrelatedOptions(options.own);
  if (!cl::ParseCommandLineOptions(argc, argv,
                                   "Checks a trainer against the interpreter, "
                                   "with the 'stan' beside this program\n",
                                   &llvm::errs()))
    return 2;
  const Path self = llvm::sys::fs::getMainExecutable(argv[0], &options);
  Path folder;
  try {
    folder = makeFolder(options);
    const int status = check(options, self.parent_path() / "stan", folder);
    if (options.folder.empty())
      fs::remove_all(folder);
    return status;
  } catch (const std::exception &error) {
    llvm::errs() << "FAILED; " << error.what() << "\n";
    if (!folder.empty())
      llvm::errs() << "the files are in " << folder.string() << "\n";
    return 1;
  }
}
