//===- Passes.td - STAN's passes, in the order they run ----*- tablegen -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TRANSFORMS_PASSES_TD
#define STAN_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

def SetTargetPass : Pass<"stan-set-target", "::mlir::ModuleOp"> {
  let summary = "Say which processor each model is for";
  let description = [{
    Without `device`, each model is copied for CUDA and for the CPU, so that
    `stan-translate` can print either. The default limits hold on every GPU from
    sm_80 on.
  }];
  let options = [
    Option<"device", "device", "std::string", "", "cuda or cpu">,
    Option<"precision", "precision", "std::string", "",
           "bf16 (the default on CUDA) or fp32">,
    Option<"multiprocessors", "multiprocessors", "int64_t", "108",
           "How many the GPU has">,
    Option<"sharedBytes", "shared-bytes", "int64_t", "101376",
           "The shared memory that one block can have">,
    Option<"libraries", "libraries", "bool", "false",
           "Allow cuDNN and cuBLAS">,
    Option<"architecture", "architecture", "int64_t", "0",
           "Such as 90, if the program need run on no other">,
    Option<"trials", "trials", "int64_t", "1",
           "How many will run side by side on a GPU">,
  ];
  let dependentDialects = ["::mlir::stan::StanDialect"];
}

def InferShapesPass : Pass<"stan-infer-shapes", "::mlir::stan::ModelOp"> {
  let summary = "Give every layer its type, and the model a loss";
  let options = [
    Option<"batchSize", "batch-size", "int64_t", "0",
           "Overrides the recipe's; with neither it is 64">,
    Option<"loss", "loss", "std::string", "",
           "cross-entropy, binary-cross-entropy or mse; replaces the model's own">,
  ];
}

def AugmentPass : Pass<"stan-augment", "::mlir::stan::ModelOp"> {
  let summary = "Change how `stan.input` augments its images";
  let description = [{
    -1 keeps the model's own setting, and 0 removes it.
  }];
  let options = [
    Option<"cropPadding", "crop-padding", "int64_t", "-1",
           "The largest shift, in pixels">,
    Option<"flip", "flip", "int64_t", "-1", "1 mirrors half of the images">,
    Option<"cutout", "cutout", "int64_t", "-1", "The side of the erased square">,
    Option<"testFlip", "test-flip", "int64_t", "-1",
           "1 evaluates each image and its mirror image">,
    ListOption<"storedSize", "stored-size", "int64_t",
               "The data's height and width, which replace `crop = true`">,
    Option<"augmentTargets", "augment-targets", "int64_t", "-1",
           "1 if the targets are images that move with the input, and 0 if not">,
  ];
}

def StabilizeLogsPass : Pass<"stan-stabilize-logs", "::mlir::stan::ModelOp"> {
  let summary = "Rewrite logarithms whose operand would underflow or overflow";
  let description = [{
    The logarithm of a sigmoid, of 1 - sigmoid, of a softmax or of a sum of
    exponentials becomes a softplus, a log-softmax or a log-sum-exp. Reshapes,
    transposes and slices may come between. PyTorch exports `logsigmoid` and
    `logaddexp` in the unstable form.
  }];
}

def MemoizePass : Pass<"stan-memoize", "::mlir::stan::ModelOp"> {
  let summary = "Guard layers, so that they reuse results across epochs";
  let description = [{
    The guarded layers are those that `layers` names; or else those with
    `memo = true`; or else every convolution, or every hidden dense layer if
    there is none, less those with `memo = false`. Dropout and augmentation
    upstream of one become `steady`.
  }];
  let options = [
    Option<"guard", "guard", "std::string", "\"last\"", 
           "last, lite, counter, corr or random">,
    ListOption<"layers", "layers", "std::string", "The layers to guard">,
  ];
}

def MemoizeExactPass : Pass<"stan-memoize-exact", "::mlir::stan::ModelOp"> {
  let summary = "Mark the results to compute only once for each sample";
  let description = [{
    A value is *steady* if it depends only on the sample, on whether that is
    mirrored, and on frozen parameters. The pass marks as `stan.stored` the cut
    through the steady values that leaves the least to read and to compute in
    each step, and of equal cuts the latest. `--stan-expand-layers` then makes a
    `fill` step of the layers up to it.
  }];
  let options = [
    Option<"isOptional", "optional", "bool", "false",
           "If there is little to gain, make a remark and change nothing">,
  ];
}

def MemoizeSamplesPass : Pass<"stan-memoize-samples", "::mlir::stan::ModelOp"> {
  let summary = "Record each sample's loss, and let the host weight its gradient";
  let description = [{
    A measuring step moves the sample's entry halfway to its loss. The host
    chooses the samples of a reusing epoch by those entries.
  }];
}

def ReplaceHeadPass : Pass<"stan-replace-head", "::mlir::stan::ModelOp"> {
  let summary = "End the model with a new dense layer, named `head`";
  let description = [{
    It replaces the dense layer or the matrix product that the model ends with,
    and any bias, reshape, softmax, sigmoid or loss after that. A model that
    ends otherwise keeps its layers.
  }];
  let options = [
    Option<"units", "units", "int64_t", "0", "The outputs of the new layer">,
  ];
}

def ResizePass : Pass<"stan-resize", "::mlir::stan::ModelOp"> {
  let summary = "Set the units or filters of layers that make their own weights";
  let description = [{
    A `padded` layer can train any narrower one too: the units that start at zero,
    with all their weights, stay there. To that end, an activation that does not
    keep zeros is multiplied by a frozen `LAYER.mask`, which must be given a 1
    for each unit in use.
  }];
  let options = [
    ListOption<"sizes", "sizes", "std::string", "Such as fc1.units=128">,
    ListOption<"padded", "padded", "std::string", "Such as fc1.units">,
  ];
}

def MepropPass : Pass<"stan-meprop", "::mlir::stan::ModelOp"> {
  let summary = "Let only each sample's largest gradients flow back from layers";
  let description = [{
    The thinned layers are those that `layers` names, or else the hidden dense
    ones. Without a `count` here or in the recipe, nothing changes.
  }];
  let options = [
    Option<"count", "count", "int64_t", "0", "Overrides the recipe's `meprop`">,
    ListOption<"layers", "layers", "std::string", "The layers to thin">,
  ];
}

def FreezePass : Pass<"stan-freeze", "::mlir::stan::ModelOp"> {
  let summary = "Mark parameters as frozen, so that they get no gradient";
  let description = [{
    A name is a parameter's or a layer's, and also stands for all that is named
    `NAME.*`. `..NAME` stands for the layers that are or use any of that, and
    all that they depend on. A `stan.batch_norm` whose running statistics are
    named uses them in training too.
  }];
  let options = [
    ListOption<"names", "names", "std::string", "Parameters and layers">,
  ];
}

def ShardBatchPass : Pass<"stan-shard-batch", "::mlir::stan::ModelOp"> {
  let summary = "Make the model that of one rank, with its share of each batch";
  let description = [{
    Batch normalisation then expands to sums over all ranks. Without `ranks`,
    nothing changes.
  }];
  let options = [
    Option<"ranks", "ranks", "int64_t", "0", "How many share each batch">,
    Option<"scheme", "scheme", "std::string", "\"data\"",
           "data, model or hybrid; see --stan-split-layers">,
  ];
}

def ExpandLayersPass : Pass<"stan-expand-layers", "::mlir::stan::ModelOp"> {
  let summary = "Rewrite layers as a training and an evaluation step";
}

def DifferentiatePass : Pass<"stan-differentiate", "::mlir::stan::ModelOp"> {
  let summary = "Replace `stan.minimize` with the backward pass";
}

def SplitLayersPass : Pass<"stan-split-layers", "::mlir::stan::ModelOp"> {
  let summary = "Give each rank a share of a layer's filters, for all samples";
  let description = [{
    The scheme `model` splits convolutions and dense layers, `hybrid` only dense
    layers, and `data` none. A weight stays whole if it has groups, fewer
    filters than there are ranks, or any use but in one layer's products. All
    else still works on the rank's own samples.
  }];
}

def ReduceGradientsPass : Pass<"stan-reduce-gradients", "::mlir::stan::ModelOp"> {
  let summary = "Sum over the ranks the gradient of each weight that all hold";
}

def ApplyOptimizerPass : Pass<"stan-apply-optimizer", "::mlir::stan::ModelOp"> {
  let summary = "Replace each `stan.gradient` with an update";
  let options = [
    Option<"optimizer", "optimizer", "std::string", "",
           "One that `stan.recipe` lists; overrides the recipe's">,
    Option<"clips", "clip", "bool", "false",
           "Limit the gradients' norm, even if the recipe has no `clip_norm`">,
    ListOption<"settings", "settings", "std::string",
               "Such as l1_decay or fc1.weight.l2, to read though the model lacks them">,
  ];
}

def AverageWeightsPass : Pass<"stan-average-weights", "::mlir::stan::ModelOp"> {
  let summary = "Keep a moving average of each parameter, and evaluate with it";
  let description = [{
    Without an `average_decay` in the recipe, nothing changes.
  }];
}

def ChooseAlgorithmsPass : Pass<"stan-choose-algorithms", "::mlir::stan::ModelOp"> {
  let summary = "Pick the method and the tiles of each product";
  let description = [{
    Sums over the batch that would leave most of the device idle are split into
    partial sums, which are then added in a fixed order.

    The cost model decides, unless the module's `stan.timings` has the
    microseconds of the trials that `--stan-list-trials` names.
  }];
  let options = [
    Option<"algorithm", "algorithm", "std::string", "\"auto\"",
           "direct, tiled, resident, wgmma, sliced, library, winograd2, "
           "winograd4 or sparse, where it applies">,
    Option<"memoLowering", "memo-lowering", "std::string", "\"auto\"",
           "warp (skips outputs), tile (skips tiles) or select (skips nothing)">,
    Option<"ownsDevice", "owns-device", "bool", "false",
           "The GPU has no fewer multiprocessors than the target says">,
  ];
}

def ListTrialsPass : Pass<"stan-list-trials", "::mlir::stan::ModelOp"> {
  let summary = "Replace the steps with each likely way to compute each product";
  let description = [{
    The result is a program to time. Each trial is a layer, named after its
    shapes and its plan. Those that `stan.timings` has already are left out.
  }];
}

def FusePass : Pass<"stan-fuse", "::mlir::stan::ModelOp"> {
  let summary = "Group primitives into stages";
  let description = [{
    Pointwise work, such as a bias, an activation, a guard or an update, joins
    the stage that computes its operand. Cheap values are recomputed wherever
    they are used.
  }];
}

def LowerToStankPass : Pass<"stan-lower-to-stank", "::mlir::ModuleOp"> {
  let summary = "Give tensors buffers, and stages scalar code";
  let dependentDialects = ["::mlir::stan::stank::StankDialect"];
}

def FormLaunchesPass
    : Pass<"stank-form-launches", "::mlir::stan::stank::ProgramOp"> {
  let summary = "Fuse stages into stacks, or set them side by side";
  let description = [{
    Stages that need only their own sample's results form a stack. That is what
    fuses pooling, LRN and the loss with the layers around them.
  }];
  let options = [
    Option<"isolates", "isolate", "bool", "false",
           "Give each stage a launch of its own, so that it can be timed">,
    Option<"bucketBytes", "bucket-bytes", "int64_t", "4194304",
           "Deferred exchanges start once they add up to this">,
  ];
}

def SchedulePass : Pass<"stank-schedule", "::mlir::stan::stank::ProgramOp"> {
  let summary = "Put each launch in the queue where it would finish earliest";
  let description = [{
    Launches are taken in order, with estimates of their times alone and of the
    share of the device that they fill. Exchanges go to the link between the
    ranks.
  }];
  let options = [
    Option<"streams", "streams", "int64_t", "1", "The queues of one GPU">,
    Option<"bandwidth", "link-bandwidth", "double", "0",
           "GB/s that a rank can send; 0 for what is usual within a machine">,
    Option<"latency", "link-latency", "double", "0",
           "Microseconds from one rank to the next; 0 likewise">,
  ];
}

def PromoteSharedPass
    : Pass<"stank-promote-shared", "::mlir::stan::stank::ProgramOp"> {
  let summary = "Keep what passes within a stack in shared memory";
}

def PlaceBarriersPass
    : Pass<"stank-place-barriers", "::mlir::stan::stank::ProgramOp"> {
  let summary = "Drop the barriers between a stack's independent stages";
}

def FormLoopPass : Pass<"stank-form-loop", "::mlir::stan::stank::ProgramOp"> {
  let summary = "Make a step of sliced products one kernel that keeps its weights";
  let description = [{
    If the target has several trials, each gets the fewest blocks that can still
    hold its weights, so that many are on the chip at once.
  }];
}

def PlanMemoryPass : Pass<"stank-plan-memory", "::mlir::stan::stank::ProgramOp"> {
  let summary = "Give each buffer its offset";
  let description = [{
    Arena and shared buffers overlap if their lifetimes do not.
  }];
}

#endif // STAN_TRANSFORMS_PASSES_TD
