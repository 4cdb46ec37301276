// On a GPU, --stan-fuse lets sums share a pass over memory: with the product
// that computes their terms, or with one another.

// DEFINE: %{passes} = --stan-infer-shapes --stan-expand-layers --stan-differentiate --stan-apply-optimizer
// DEFINE: %{cuda} = stan-opt %s --stan-set-target="device=cuda architecture=90" %{passes}

stan.model "m" {
  stan.recipe {batch_size = 16}
  %x = stan.input {shape = [64, 8, 8]}
  %first = stan.conv %x {filters = 64, kernel = 3, padding = 1, bias = false}
  %bn = stan.batch_norm %first
  %relu = stan.relu %bn
  %second = stan.conv %relu {filters = 64, kernel = 8, bias = false}
  %flat = stan.flatten %second
  stan.output %flat
}

// Batch normalisation's moments come from the convolution's epilogue, and its
// gradient's two sums from the next layer's.
// RUN: %{cuda} --stan-choose-algorithms=algorithm=wgmma --stan-fuse | FileCheck %s
// CHECK:         stan.stage "first"
// CHECK-NOT:     stan.yield
// CHECK-COUNT-2:   stan.tally
// CHECK:         stan.stage "bn.mean"
// CHECK-NOT:     stan.yield
// CHECK:           stan.reduce
// CHECK-NOT:     stan.yield
// CHECK:           stan.reduce
// CHECK:         stan.stage "second.input_grad"
// CHECK-NOT:     stan.yield
// CHECK:           stan.tally
// CHECK-NOT:     stan.yield
// CHECK:           stan.tally

// Where the images stay in a stack, so do the sums of each sample.
// RUN: %{cuda} --stan-choose-algorithms=algorithm=direct --stan-fuse \
// RUN:   | FileCheck %s --check-prefix=STACK --implicit-check-not=stan.tally
// STACK:     stan.stage "bn.mean.parts"
// STACK-NOT: stan.yield
// STACK:       %bn.square.parts = stan.reduce
