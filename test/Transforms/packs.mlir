// With several trials in the target, a product is planned for one trial's share
// of the GPU.

// DEFINE: %{gpu} = device=cuda multiprocessors=132 shared-bytes=232448 architecture=90 libraries

stan.model "m" {
  stan.recipe {batch_size = 96}
  %x = stan.input {shape = [16, 16, 16]}
  %conv = stan.conv %x {filters = 32, kernel = 3}
  %pool = stan.max_pool %conv {kernel = 2}
  %fc = stan.dense %pool {units = 10}
  stan.output %fc
}

// Alone, a weight's gradient needs tens of parts to fill the device.
// RUN: stan-opt %s --stan-pipeline="%{gpu}" | stan-translate --to-cuda \
// RUN:   | FileCheck %s --check-prefix=ALONE --implicit-check-not=packed
// ALONE: conv.weight.grad.parts: {{.*}} -> {{[4-9][0-9]}}x32x16x3x3

// In a pack it needs fewer. The stack stays, and no library gets a call for each trial.
// RUN: stan-opt %s --stan-pipeline="%{gpu} trials=32" | stan-translate --to-cuda \
// RUN:   | FileCheck %s --check-prefix=PACK --implicit-check-not=stream.call
// PACK: conv.weight.grad.parts: {{.*}} -> {{[1-3]?[0-9]}}x32x16x3x3
// PACK: stream.packed().stack<{{[0-9]+}}, ConvWeightBf16FetchStage
