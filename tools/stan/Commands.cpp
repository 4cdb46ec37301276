//===- Commands.cpp - What each subcommand does ---------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Commands.h"

#include "Autotune.h"
#include "Cache.h"
#include "Gpu.h"
#include "InheritedWeights.h"
#include "Job.h"
#include "Project.h"
#include "runtime/Predict.h"
#include "runtime/RunConfig.h"
#include "runtime/Text.h"
#include "runtime/Trainer.h"
#include "runtime/search/Commands.h"

using namespace stan;

/// Settles `--device auto`, and what libraries may be used. Returns the GPU to
/// compile for, or none. Unless `mustRun`, CUDA needs neither a GPU nor nvcc.
static std::optional<GpuLimits> chooseDevice(CompileOptions &options,
                                             bool mustRun, Console &console) {
  if (options.device == "cpu")
    return std::nullopt;
  const auto found = findGpu();
  const bool mayUseCuda =
      options.device == "cuda" || std::holds_alternative<GpuLimits>(found);
  const Command nvcc = mayUseCuda ? findCudaCompiler() : Command();
  std::string obstacle;
  if (const auto *reason = std::get_if<std::string>(&found))
    obstacle = *reason;
  else if (nvcc.empty())
    obstacle = "nvcc was not found (install the CUDA toolkit, or set $CUDACXX)";

  if (!obstacle.empty() && options.device == "auto") {
    console.note(formatText("using the CPU, as {}", obstacle));
    options.device = "cpu";
    return std::nullopt;
  }
  if (!obstacle.empty() && mustRun)
    fail("--device cuda cannot be used: {}; try --device cpu", obstacle);
  options.device = "cuda";
  options.libraries &= hasCudaLibraries(nvcc);
  const auto *gpu = std::get_if<GpuLimits>(&found);
  return gpu ? std::optional(*gpu) : std::nullopt;
}

static void checkAlgorithm(const CompileOptions &options) {
  const std::string &name = options.algorithm;
  if (options.device == "cpu" && name != "auto" && name != "direct" &&
      name != "sparse" && !name.starts_with("winograd"))
    fail<UsageError>("--algorithm {} is for --device cuda", options.algorithm);
  if (options.algorithm == "library" && !options.libraries)
    fail("--algorithm library needs the headers of cuDNN and cuBLAS, in the "
         "CUDA toolkit's folder or the system's");
  if (options.device == "cpu" && options.streams > 1)
    fail<UsageError>("--streams is for --device cuda");
}

static Program compileAsAsked(const CompileOptions &options,
                              const std::optional<GpuLimits> &gpu,
                              Console &console) {
  if (!options.autotunes) {
    Program program = compile(options, gpu);
    if (!program.schemeChoice.empty())
      console.note(program.schemeChoice);
    return program;
  }
  if (options.device == "cpu") {
    console.note("--autotune has nothing to choose between on a CPU");
    return compile(options, gpu);
  }
  if (!gpu || gpu->name.empty())
    fail("--autotune times its candidates on this machine's GPU, so it needs "
         "one, and no --cuda-arch");
  return compileTuned(options, *gpu, console);
}

static std::string describeCompiling(const CompileOptions &options,
                                     const std::optional<GpuLimits> &gpu) {
  return formatText("compiling {} for {}", options.model,
                    gpu ? formatText("sm_{}", gpu->architecture) : "this CPU");
}

[[noreturn]] static void becomeTrainer(const CachedTrainer &trainer,
                                       const Command &trainerFlags) {
  Command command = {trainer.executable(), "--manifest",
                     trainer.saveManifest()};
  command.insert(command.end(), trainerFlags.begin(), trainerFlags.end());
  discardHeldOutput();
  become(command);
}

/// Moves the settings that are sizes, such as `--set fc1.units=64`, from the
/// trainer to the compiler.
static void takeSizes(CompileOptions &options, TrainOptions &training,
                      Command &trainerFlags) {
  std::erase_if(training.layerSettings, [&](const auto &setting) {
    const std::string &name = setting.first;
    if (!name.ends_with(".units") && !name.ends_with(".filters"))
      return false;
    if (!RecipeKey{name, RecipeKey::Kind::PositiveCount, ""}.accepts(
            setting.second))
      fail<UsageError>("--set: '{}' must be a whole number from 1, but is {}",
                       name, setting.second);
    options.sizes[name] = static_cast<int64_t>(setting.second);
    std::erase_if(trainerFlags, [&](const std::string &flag) {
      return flag.starts_with("--set=" + name + "=");
    });
    return true;
  });
}

/// All that precedes compiling for a run on this machine.
static std::optional<GpuLimits> prepareRun(CompileOptions &options,
                                           TrainOptions &training,
                                           Command &trainerFlags,
                                           Console &console) {
  auto gpu = chooseDevice(options, /*mustRun=*/true, console);
  checkAlgorithm(options);
  if (!gpu && options.precision == "bf16" && !hasBF16Instructions())
    console.note("this processor has neither AMX nor AVX-512 bf16, so "
                 "--precision bf16 is slower than fp32");
  takeSizes(options, training, trainerFlags);
  options.run = &training;
  if (training.resume)
    options.defaults = readStoredDefaults(training.out);
  return gpu;
}

void stan::runTrain(CompileOptions options, TrainOptions training,
                    Command trainerFlags, Console &console) {
  const auto gpu = prepareRun(options, training, trainerFlags, console);
  options.include(training);
  if (training.seeds > 0)
    options.trials = static_cast<int64_t>(
        std::min(training.seeds, training.pack.value_or(SIZE_MAX)));
  const Program program = compileAsAsked(options, gpu, console);
  if (gpu && options.ranks > 0 && !hasNccl(findCudaCompiler()))
    fail("ranks on GPUs need NCCL, and nccl.h is neither in the CUDA toolkit's "
         "folder nor in the system's");
  const InheritedWeights weights(program, training, trainerFlags);

  const CachedTrainer trainer(program, getNativeCommand(program, gpu));
  if (!trainer.exists()) {
    // The trainer checks all this too, but only once it has been compiled.
    if (training.seeds > 0 && !isFollower())
      search::checkSearch(search::listSeeds(program.manifest, training),
                          training);
    else if (!isFollower())
      checkRun(program.manifest, training);
    console.print(describeCompiling(options, gpu));
    trainer.build();
  }
  becomeTrainer(trainer, trainerFlags);
}

void stan::runTune(CompileOptions options, const TuneRequest &request,
                   TrainOptions training, Command trainerFlags,
                   Console &console) {
  const auto gpu = prepareRun(options, training, trainerFlags, console);
  const CompiledSearch compiled = compileSearch(request, options, gpu);
  const InheritedWeights weights(compiled.original, training, trainerFlags);

  const std::vector<Program> &programs = compiled.programs;
  const auto neediest =
      std::ranges::max_element(programs, {}, [](const Program &program) {
        return program.libraries.size();
      });
  const CachedTrainer trainer(programs, getNativeCommand(*neediest, gpu));
  if (!trainer.exists()) {
    if (!isFollower())
      search::checkSearch(compiled.agenda, training);
    console.print(describeCompiling(options, gpu) +
                  (programs.size() > 1
                       ? formatText(", as {} programs", programs.size())
                       : ""));
    trainer.build();
  }
  const MemoryFile agenda(bytesOf(compiled.agenda.serialize()));
  trainerFlags.push_back("--agenda=" + agenda.path().string());
  becomeTrainer(trainer, trainerFlags);
}

void stan::runAnalyze(CompileOptions options, AnalysisRequest request,
                      Console &console) {
  const auto gpu = chooseDevice(options, /*mustRun=*/true, console);
  checkAlgorithm(options);
  takeSizes(options, request.training, request.trainerFlags);
  options.include(request.training);
  analyze(std::move(options), gpu, std::move(request), console);
}

void stan::runPredict(CompileOptions options, const PredictOptions &prediction,
                      Command trainerFlags, Console &console) {
  const RunFolder run(prediction.run);
  for (const Path &needed :
       {run.model(), run.hasCheckpoint() ? run.checkpoint() : run.weights()})
    if (!std::filesystem::exists(needed))
      fail("'{}' is not the folder of a run that 'stan train' has finished: it "
           "has no {}",
           prediction.run, needed.filename().string());
  // With the run's own settings, its trainer may still be in the cache.
  const auto settings = CompiledSettings::read(run.config());
  options.model = run.model();
  options.defaults = readStoredDefaults(prediction.run);
  options.batchSize = settings.batchSize;
  options.optimizer = settings.optimizer;
  options.loss = settings.loss;
  options.frozen = settings.frozen;
  options.clipsGradients = settings.clipsGradients;
  options.memoize = settings.memoizesExactly ? "exact" : "off";

  const auto gpu = chooseDevice(options, /*mustRun=*/true, console);
  checkAlgorithm(options);
  const Program program = compile(options, gpu);
  const CachedTrainer trainer(program, getNativeCommand(program, gpu));
  if (!trainer.exists()) {
    checkPrediction(program.manifest, prediction);
    console.note(describeCompiling(options, gpu));
    trainer.build();
  }
  trainerFlags.push_back("--predict=" + prediction.run);
  becomeTrainer(trainer, trainerFlags);
}

void stan::runBuild(CompileOptions options, int architecture,
                    const Path &folder, Console &console) {
  if (folder.empty())
    fail<UsageError>("-o must be a path, but is empty");
  if (options.name.empty())
    options.name = toIdentifier(Path(options.model).stem());
  if (const std::string name = toIdentifier(options.name); name != options.name)
    fail<UsageError>("--name must be a C++ name in lower case; try '{}'", name);
  if (architecture != 0 && options.device == "cpu")
    fail<UsageError>("--cuda-arch is for --device cuda");
  if (architecture != 0)
    options.device = "cuda";
  auto gpu = chooseDevice(options, /*mustRun=*/false, console);
  if (architecture != 0)
    gpu = typicalGpu(architecture);
  checkAlgorithm(options);
  writeProject(compileAsAsked(options, gpu, console), gpu, folder);
  console.print(formatText(
      "wrote '{}'; in it, run\n  cmake -S . -B build && cmake --build build",
      folder.string()));
}
