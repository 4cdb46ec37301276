//===- stan.cpp - The command line of the stan tool -----------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Convert.h"
#include "Flags.h"
#include "Job.h"
#include "runtime/Signals.h"
#include "runtime/Text.h"

#include "llvm/Support/raw_ostream.h"

#include <unistd.h>

#include <iostream>
#include <sstream>

using namespace stan;

/// Settles what the ranks of a job share, and which GPUs they see.
static void planRanks(CompileOptions &options, const std::vector<int> &devices,
                      bool hasTrials, std::span<char *const> arguments) {
  if (hasTrials && !options.parallel.empty())
    fail<UsageError>("--parallel contradicts --seeds, which gives each rank "
                     "runs of its own");
  const int started = countJobRanks();
  if (!devices.empty()) {
    if (options.device == "cpu")
      fail<UsageError>("--devices is for --device cuda; for several CPU ranks, "
                       "use mpirun");
    if (started == 0 && devices.size() > 1)
      restartAsJob(devices.size(), arguments);
    options.device = "cuda";
    selectGpus(devices);
  }
  if (hasTrials)
    options.spreadsTrials = started > 1;
  else if (started > 1 || !options.parallel.empty())
    options.ranks = std::max(started, 1);
}

static void run(int argc, char **argv, Console &console) {
  CLI::App app("STAN compiles a neural network into a training program.",
               "stan");
  app.require_subcommand(1);
  app.set_version_flag("--version", "stan " STAN_VERSION);
  CompileOptions options;

  CLI::App *train = app.add_subcommand("train", "Compile a model and train it");
  addCompileOptions(*train, options);
  addParallelOptions(*train, options);
  std::vector<int> devices;
  addDevicesOption(*train, devices);
  const size_t ownOptions = train->get_options().size();
  TrainOptions training;
  addTrainOptions(*train, training);

  CLI::App *tuner = app.add_subcommand(
      "tune", "Search for the best settings, with many trials at once");
  TuneRequest tuning;
  const std::vector<CLI::Option *> trialOptions =
      addTuneOptions(*tuner, options, training, tuning);
  addDevicesOption(*tuner, devices);

  CLI::App *analyzer = app.add_subcommand(
      "analyze", "Train briefly, and say whether memoization would pay");
  AnalysisRequest analysis;
  const std::vector<CLI::Option *> observerOptions =
      addAnalysisOptions(*analyzer, options, analysis);

  CLI::App *build = app.add_subcommand(
      "build", "Write a trainer's sources and a CMake project for them");
  addCompileOptions(*build, options);
  addParallelOptions(*build, options);
  std::string folder;
  int architecture = 0;
  addBuildOptions(*build, options, folder, architecture);

  std::string file;
  CLI::App *importer =
      app.add_subcommand("import", "Write a model in the stan dialect");
  addModelOptions(*importer, options);
  importer
      ->add_option("-o,--out", file,
                   "Such as model.mlir; any weights go in model.safetensors")
      ->required()
      ->type_name("FILE");

  CLI::App *exporter =
      app.add_subcommand("export", "Write a trained model as ONNX");
  exporter->add_option("RUN", folder, "The --out of a run")->required();
  exporter->add_option("-o,--out", file, "Such as model.onnx")
      ->required()
      ->type_name("FILE");

  CLI::App *predict =
      app.add_subcommand("predict", "Apply a finished run to new samples");
  PredictOptions prediction;
  predict->add_option("RUN", prediction.run, "The run's folder")->required();
  predict
      ->add_option("--device", options.device,
                   "Where to run (a GPU if there is one)")
      ->check(CLI::IsMember({"auto", "cuda", "cpu"}))
      ->type_name("");
  predict
      ->add_option("--precision", options.precision,
                   "Of the products' operands (bf16 on a GPU, fp32 on a CPU)")
      ->check(CLI::IsMember({"bf16", "fp32"}))
      ->type_name("");
  const size_t ownPredictOptions = predict->get_options().size();
  addPredictOptions(*predict, prediction);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success &request) {
    std::ostringstream text;
    app.exit(request, text);
    return console.printResult(text.view().substr(0, text.view().size() - 1));
  } catch (const CLI::ParseError &error) {
    if (argc > 1 && argv[1][0] != '-' && app.get_subcommands().empty())
      fail<UsageError>("there is no command '{}'; see --help", argv[1]);
    fail<UsageError>("{}; see --help", error.what());
  }
  if (*analyzer)
    options.memoize = "last";
  if (*train || *tuner)
    planRanks(options, devices, *tuner || training.seeds > 0,
              {argv, static_cast<size_t>(argc)});
  else if (countJobRanks() > 1)
    fail<UsageError>("'stan {}' is for one process; run it without mpirun",
                     argv[1]);
  if (*tuner)
    runTune(options, tuning, training, repeatFlags(trialOptions), console);
  options.checkUsage();

  if (*importer)
    return runImport(options, file, console);
  if (*exporter)
    return runExport(folder, file, console);
  if (*build && options.head == "auto")
    fail<UsageError>("--head auto needs the data; give stan build a number");
  if (*build)
    return runBuild(options, architecture, folder, console);
  if (*analyzer) {
    analysis.trainerFlags = repeatFlags(observerOptions);
    return runAnalyze(options, analysis, console);
  }
  if (*predict) {
    const std::vector<CLI::Option *> all = predict->get_options();
    runPredict(options, prediction,
               repeatFlags(std::span(all).subspan(ownPredictOptions)), console);
  }
  const std::vector<CLI::Option *> all = train->get_options();
  runTrain(options, training, repeatFlags(std::span(all).subspan(ownOptions)),
           console);
}

static int runAndReport(int argc, char **argv) {
  Console console(std::cout, std::cerr, isatty(STDOUT_FILENO) != 0);
  try {
    run(argc, argv, console);
    return 0;
  } catch (const UsageError &error) {
    console.error(error.what());
    return 2;
  } catch (const Diagnosed &failure) {
    return failure.status;
  } catch (const std::exception &error) {
    console.error(error.what());
    return 1;
  }
}

int main(int argc, char **argv) {
  guardStandardStreams();
  holdFollowersOutput();
  const int status = runAndReport(argc, argv);
  if (status != 0)
    showHeldOutput();
  // LLVM would otherwise turn a diagnostic that was not written into a failure.
  llvm::errs().clear_error();
  return status;
}
