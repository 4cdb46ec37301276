//===- Flags.cpp - The flags that the commands take -----------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Flags.h"

#include "runtime/Settings.h"
#include "runtime/Text.h"
#include "runtime/data/Normalization.h"

using namespace stan;

static constexpr const char *ModelHelp =
    "An ONNX file, a Caffe net or solver, or a model in the stan dialect";

static void addAugmentationOptions(CLI::App &command, CompileOptions &options) {
  const std::string group = "Augmentation (a flag overrides the model's own)";
  auto addPixels = [&](const char *flag, int64_t &pixels, const char *help) {
    command.add_option(flag, pixels, help)
        ->check(CLI::Range(0, 1 << 24).description(""))
        ->type_name("N")
        ->group(group);
  };
  addPixels("--crop-padding", options.cropPadding,
            "Shift each image by up to N pixels");
  addPixels("--cutout", options.cutout, "Erase a square of N by N pixels");
  command
      .add_flag_function(
          "--flip,!--no-flip",
          [&](int64_t votes) { options.flip = votes > 0 ? 1 : 0; },
          "Mirror half of the images")
      ->group(group);
  command
      .add_flag_function(
          "--test-flip,!--no-test-flip",
          [&](int64_t votes) { options.testFlip = votes > 0 ? 1 : 0; },
          "Evaluate with the mean for an image and its mirror image")
      ->group(group);
  command
      .add_flag_function(
          "--augment-targets,!--no-augment-targets",
          [&](int64_t votes) { options.augmentTargets = votes > 0 ? 1 : 0; },
          "Whether the targets are images, to crop and mirror with the input")
      ->group(group);
}

void stan::addModelOptions(CLI::App &command, CompileOptions &options) {
  command.add_option("MODEL", options.model, ModelHelp)->required();
  command
      .add_option("--input-shape", options.inputShape,
                  "Of a sample, such as 3x32x32, if a Caffe net lacks it")
      ->delimiter('x')
      ->allow_extra_args(false)
      ->check(CLI::Range(1, 1 << 24).description(""))
      ->type_name("SHAPE");
  command.add_flag(
      "--allow-folded", options.allowsFolded,
      "Accept an ONNX file whose exporter folded trainable parameters");
}

static std::string checkHead(const std::string &text) {
  const bool isCount =
      !text.empty() && text.size() <= 7 && text.front() != '0' &&
      text.find_first_not_of("0123456789") == std::string::npos;
  if (isCount || text == "auto")
    return "";
  return formatText("'{}' is neither auto nor a number from 1 to 9999999",
                    text);
}

void stan::addCompileOptions(CLI::App &command, CompileOptions &options) {
  addModelOptions(command, options);
  const std::string group = "Compiled in (a new value compiles a new trainer)";
  auto addChoice = [&](const char *flag, std::string &value, const char *help,
                       const std::vector<std::string> &choices) {
    return command.add_option(flag, value, help)
        ->check(CLI::IsMember(choices))
        ->type_name("")
        ->group(group);
  };
  addChoice("--device", options.device,
            "Where to train (a GPU if there is one)", {"auto", "cuda", "cpu"});
  addChoice("--precision", options.precision,
            "Of the products' operands (bf16 on a GPU, fp32 on a CPU)",
            {"bf16", "fp32"});
  command
      .add_option("--batch-size", options.batchSize,
                  "Samples in a step (the recipe's, or 64)")
      ->check(CLI::Range(1, 1 << 24).description(""))
      ->type_name("N")
      ->group(group);
  addChoice("--loss", options.loss, "The model's own, or cross-entropy",
            {"cross-entropy", "binary-cross-entropy", "mse"});
  addChoice("--optimizer", options.optimizer, "The recipe's, or sgd",
            optimizerNames());
  auto addNames = [&](const char *flag, std::vector<std::string> &names,
                      const char *help) {
    command.add_option(flag, names, help)
        ->delimiter(',')
        ->allow_extra_args(false)
        ->type_name("NAMES")
        ->group(group);
  };
  addNames("--freeze", options.frozen,
           "Parameters or layers not to train; ..NAME is all up to NAME");
  command
      .add_option("--head", options.head,
                  "A new last layer with N outputs, or one for each class of "
                  "the data")
      ->check(checkHead)
      ->type_name("auto|N")
      ->group(group);
  addChoice("--normalize", options.normalization,
            "Replace the model's mean and scale",
            getNormalizationPresetNames());
  addNames("--meprop-layers", options.mepropLayers,
           "The layers whose gradients --meprop thins (the hidden dense ones)");
  addChoice("--memoize", options.memoize,
            "What to reuse: frozen layers' results, or by a guard (off)",
            memoizeNames());
  addNames("--memo-layers", options.memoLayers, "The layers to memoize");
  addChoice("--memo-lowering", options.memoLowering,
            "Skip single outputs, whole tiles, or nothing (the fastest)",
            {"auto", "warp", "tile", "select"});
  addChoice("--algorithm", options.algorithm,
            "Use this for every product that it suits (the fastest for each)",
            {"auto", "direct", "tiled", "resident", "wgmma", "sliced",
             "library", "winograd2", "winograd4", "sparse"});
  command
      .add_flag(
          "--autotune", options.autotunes,
          "Time the likely algorithms on this GPU, and remember the times")
      ->group(group);
  command
      .add_flag_callback(
          "--no-libraries", [&] { options.libraries = false; },
          "Never call cuDNN or cuBLAS")
      ->group(group);
  addAugmentationOptions(command, options);
}

static constexpr const char *ParallelGroup =
    "Several devices (mpirun -n N stan ... gives N ranks)";

void stan::addParallelOptions(CLI::App &command, CompileOptions &options) {
  command
      .add_option("--parallel", options.parallel,
                  "What the ranks split: batches, filters, or each where it "
                  "suits (data)")
      ->check(CLI::IsMember({"data", "model", "hybrid", "auto"}))
      ->type_name("")
      ->group(ParallelGroup);
  command
      .add_option(
          "--streams", options.streams,
          "Overlap independent launches on up to N streams of a GPU (1)")
      ->check(CLI::Range(1, 8).description(""))
      ->type_name("N")
      ->group(ParallelGroup);
  auto addRate = [&](const char *flag, double &rate, const char *help) {
    command.add_option(flag, rate, help)
        ->check(CLI::Range(1e-3, 1e6).description(""))
        ->type_name("X")
        ->group(ParallelGroup);
  };
  addRate("--link-bandwidth", options.linkBandwidth,
          "GB/s between ranks, for predictions (200 on GPUs, 3 on CPUs)");
  addRate("--link-latency", options.linkLatency,
          "Microseconds between ranks, for predictions (4)");
}

void stan::addDevicesOption(CLI::App &command, std::vector<int> &devices) {
  command.add_option("--devices", devices, "GPUs, such as 0,1: a rank on each")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::Range(0, 1023).description(""))
      ->type_name("N,...")
      ->group(ParallelGroup);
}

/// Later GPUs than those that are listed are left to nvcc to judge.
static std::string checkArchitecture(const std::string &text) {
  constexpr int Known[] = {80,  86,  87,  88,  89,  90,
                           100, 101, 103, 110, 120, 121};
  int number = 0;
  if (CLI::detail::lexical_cast(text, number) &&
      (std::ranges::binary_search(Known, number) ||
       (number > 121 && number < 1000)))
    return "";
  return formatText("'{}' is not a GPU from sm_80 on, such as 80, 89 or 90",
                    text);
}

Command stan::repeatFlags(std::span<CLI::Option *const> options) {
  Command flags;
  for (const CLI::Option *option : options) {
    for (const std::string &value : option->results()) {
      flags.push_back(option->get_name());
      if (option->get_expected_max() > 0)
        flags.back() += "=" + value;
    }
  }
  return flags;
}

std::vector<CLI::Option *> stan::addAnalysisOptions(CLI::App &command,
                                                    CompileOptions &options,
                                                    AnalysisRequest &request) {
  auto remove = [&](std::initializer_list<const char *> flags) {
    for (const char *flag : flags)
      command.remove_option(command.get_option(flag));
  };
  addCompileOptions(command, options);
  remove({"--memoize", "--autotune"});
  command
      .add_option("--samples", request.mostSamples,
                  formatText("The most training samples to use ({})",
                             request.mostSamples))
      ->check(CLI::Range(1, INT32_MAX).description(""))
      ->type_name("N");
  const size_t ownOptions = command.get_options().size();
  addTrainOptions(command, request.training);
  remove({"--steps", "--resume", "--explain", "--checkpoint-seconds",
          "--memo-warmup", "--memo-measure", "--memo-reuse", "--memo-threshold",
          "--memo-memory", "--memo-cache", "--memo-hard", "--memo-cooldown",
          "--mega-batch", "--seeds", "--pack"});
  command.get_option("--memo-layers")
      ->description("The layers to observe (convolutions, hidden dense ones)");
  command.get_option("--out")->description(
      "Folder for analysis.html and analysis.json");
  command.get_option("--epochs")
      ->description("Of the brief run (10, whatever the recipe says)");
  const std::vector<CLI::Option *> all = command.get_options();
  return {all.begin() + static_cast<ptrdiff_t>(ownOptions), all.end()};
}

std::vector<CLI::Option *> stan::addTuneOptions(CLI::App &command,
                                                CompileOptions &options,
                                                TrainOptions &training,
                                                TuneRequest &request) {
  const std::string group = "Search";
  command
      .add_option("--space", request.space,
                  "TOML with lines such as lr = { log = [1e-3, 1] }")
      ->required()
      ->type_name("FILE")
      ->group(group);
  command
      .add_option(
          "--method", request.method,
          "Hyperband, one bracket of it, or every trial to the end (hyperband)")
      ->check(CLI::IsMember({"hyperband", "halving", "random"}))
      ->type_name("")
      ->group(group);
  auto addCount = [&](const char *flag, auto &count, int64_t least,
                      int64_t most, const char *help) {
    command.add_option(flag, count, help)
        ->check(CLI::Range(least, most).description(""))
        ->type_name("N")
        ->group(group);
  };
  addCount("--max-resource", request.maxResource, 1, 1 << 24,
           "The length of the longest trials, in epochs (81)");
  addCount("--eta", request.eta, 2, 1 << 10,
           "One trial in so many goes on, so many times as far (3)");
  addCount("--resource-steps", request.resourceSteps, 1, 1 << 24,
           "Count --max-resource in units of so many steps");
  addCount("--trials", request.trials, 1, search::MostTrials,
           "For halving (as in Hyperband's first bracket) or random (for "
           "Hyperband's cost)");
  addCount(
      "--retrain", request.finalists, 1, search::MostTrials,
      "Then train the best N again, without inexact memoization or meProp");

  addCompileOptions(command, options);
  addTrainOptions(command, training);
  for (const char *flag :
       {"--autotune", "--epochs", "--steps", "--explain", "--seeds"})
    command.remove_option(command.get_option(flag));
  command.get_option("--out")->description(
      "Folder for the trials' results, and the best one's run");
  command.get_option("--resume")->description("Continue the search in --out");
  const std::vector<CLI::Option *> all = command.get_options();
  return {std::ranges::find(all, command.get_option("--data")), all.end()};
}

void stan::addBuildOptions(CLI::App &command, CompileOptions &options,
                           std::string &folder, int &architecture) {
  command
      .add_option("--ranks", options.ranks, "Make a trainer for mpirun -n N")
      ->check(CLI::Range(1, 1 << 16).description(""))
      ->type_name("N")
      ->group(ParallelGroup);
  command.add_option("-o,--out", folder, "The project's folder")
      ->required()
      ->type_name("DIR");
  command
      .add_option("--name", options.name,
                  "Of the library, in CMake and C++ (the model file's)")
      ->type_name("NAME");
  command
      .add_option("--meprop", options.meprop,
                  "Let only a sample's K largest gradients flow back")
      ->check(CLI::Range(1, 1 << 24).description(""))
      ->type_name("K");
  command
      .add_option("--pack", options.trials,
                  "Suit the kernels to N runs at once, as with --seeds N")
      ->check(CLI::Range(1, 1 << 10).description(""))
      ->type_name("N");
  command
      .add_option("--cuda-arch", architecture,
                  "Such as 90 (this machine's GPU, or any from sm_80 on)")
      ->check(checkArchitecture)
      ->type_name("N");
}
