//===- Pipeline.cpp - The passes in order ---------------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mlir/Pass/PassManager.h"
#include "stan/Transforms/Passes.h"

namespace mlir::stan {
#define GEN_PASS_REGISTRATION
#include "stan/Transforms/Passes.h.inc"
} // namespace mlir::stan

using namespace mlir;
using namespace mlir::stan;

void stan::buildPipeline(OpPassManager &manager,
                         const PipelineOptions &options) {
  manager.addPass(createSetTargetPass(options.target));

  OpPassManager &model = manager.nest<ModelOp>();
  model.addPass(createInferShapesPass(options.shapes));
  model.addPass(createStabilizeLogsPass());
  model.addPass(createMepropPass(options.meprop));
  if (options.exact)
    model.addPass(createMemoizeExactPass(*options.exact));
  model.addPass(createShardBatchPass(options.sharding));
  // Layers expand first, so that only primitives need gradient rules.
  model.addPass(createExpandLayersPass());
  if (options.memoizesSamples)
    model.addPass(createMemoizeSamplesPass());
  model.addPass(createDifferentiatePass());
  // A split layer's gradient needs no sum over the ranks.
  model.addPass(createSplitLayersPass());
  model.addPass(createReduceGradientsPass());
  model.addPass(createApplyOptimizerPass(options.optimizer));
  model.addPass(createAverageWeightsPass());
  if (options.listsTrials)
    model.addPass(createListTrialsPass());
  // An algorithm decides what can be fused: a library call takes no epilogue,
  // and a split weight gradient is only whole in the stage that adds it up.
  model.addPass(createChooseAlgorithmsPass(options.algorithms));
  model.addPass(createFusePass());

  manager.addPass(createLowerToStankPass());

  // Stacks are formed on buffers, where the indices of the loads show which
  // stages need only their own sample. Lifetimes are in launches, so planning
  // comes last.
  OpPassManager &program = manager.nest<stank::ProgramOp>();
  program.addPass(createFormLaunchesPass({options.listsTrials}));
  program.addPass(createSchedulePass(options.schedule));
  program.addPass(createPromoteSharedPass());
  program.addPass(createPlaceBarriersPass());
  program.addPass(createFormLoopPass());
  program.addPass(createPlanMemoryPass());
}

namespace {
/// Each is described with the pass that takes it.
struct CommandLineOptions : PassPipelineOptions<CommandLineOptions> {
  const PipelineOptions defaults;

  Option<std::string> device{*this, "device"};
  Option<std::string> precision{*this, "precision"};
  Option<int64_t> multiprocessors{
      *this, "multiprocessors",
      llvm::cl::init(defaults.target.multiprocessors)};
  Option<int64_t> sharedBytes{*this, "shared-bytes",
                              llvm::cl::init(defaults.target.sharedBytes)};
  Option<bool> libraries{*this, "libraries"};
  Option<int64_t> architecture{*this, "architecture"};
  Option<int64_t> batchSize{*this, "batch-size"};
  Option<std::string> loss{*this, "loss"};
  Option<std::string> optimizer{*this, "optimizer"};
  Option<bool> clips{*this, "clip"};
  Option<std::string> algorithm{*this, "algorithm",
                                llvm::cl::init(defaults.algorithms.algorithm)};
  Option<std::string> memoLowering{
      *this, "memo-lowering", llvm::cl::init(defaults.algorithms.memoLowering)};
  Option<bool> ownsDevice{*this, "owns-device"};
  Option<int64_t> trials{*this, "trials",
                         llvm::cl::init(defaults.target.trials)};
  Option<int64_t> ranks{*this, "ranks"};
  Option<std::string> scheme{*this, "scheme",
                             llvm::cl::init(defaults.sharding.scheme)};
  Option<int64_t> streams{*this, "streams",
                          llvm::cl::init(defaults.schedule.streams)};
  Option<double> bandwidth{*this, "link-bandwidth"};
  Option<double> latency{*this, "link-latency"};
};
} // namespace

void stan::registerPassesAndPipeline() {
  registerSTANPasses();
  const PassPipelineRegistration<CommandLineOptions> registration(
      "stan-pipeline", "Compile a model to a program that is ready to print",
      [](OpPassManager &manager, const CommandLineOptions &given) {
        buildPipeline(
            manager,
            {.target = {given.device, given.precision, given.multiprocessors,
                        given.sharedBytes, given.libraries, given.architecture,
                        given.trials},
             .shapes = {given.batchSize, given.loss},
             .meprop = {},
             .optimizer = {given.optimizer, given.clips, {}},
             .algorithms = {given.algorithm, given.memoLowering,
                            given.ownsDevice},
             .sharding = {given.ranks, given.scheme},
             .schedule = {given.streams, given.bandwidth, given.latency}});
      });
}
