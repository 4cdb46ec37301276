// --stank-form-loop makes a step of sliced products one kernel, in which each
// block keeps its slices of the weights from step to step.

// DEFINE: %{gpu} = device=cuda multiprocessors=132 shared-bytes=200000

stan.model "m" {
  stan.recipe {batch_size = 32}
  %x = stan.input {shape = [512]}
  %hidden = stan.dense %x {units = 400}
  %relu = stan.relu %hidden
  %last = stan.dense %relu {units = 10}
  stan.output %last
}

// The next batch is gathered a step ahead. The first layer reads only what its
// own block has updated, so no barrier comes between the steps.
// RUN: stan-opt %s --stan-pipeline="%{gpu} owns-device" | FileCheck %s
// CHECK-LABEL: stank.step "train"
// CHECK:         stank.repeat attributes {ahead, {{.*}}, overlaps,

// Every sample reads the last layer's bf16 copy, so that alone is not held. The
// first layer rounds its weights as it reads them.
// CHECK-DAG:       stank.hold %hidden.weight.bf16 in {{.*}} in <held, f32,
// CHECK-DAG:       stank.hold %hidden.weight in
// CHECK-DAG:       stank.hold %hidden.bias in
// CHECK-DAG:       stank.hold %last.weight in
// CHECK-NOT:       stank.hold %last.weight.bf16

// Each block has its own copy of the step's feeds and batch.
// CHECK:           stank.mirror %lr in
// CHECK:           stank.mirror {{.*}} in <mirror, bf16, <32x512

// A layer's update runs where its forward product did.
// CHECK:           stank.product "hidden" <forward> {{.*}}first_block = [[FIRST:[0-9]+]]
// CHECK:           stank.stack
// CHECK:           stank.product "hidden.weight.grad" {{.*}}first_block = [[FIRST]]
// CHECK-LABEL: stank.step "evaluate"
// CHECK-NOT:     stank.repeat

// All the blocks must run at once, so a program for an unknown GPU has no loop.
// Nor has a batch that each block would take too long to read.
// RUN: stan-opt %s --stan-pipeline="%{gpu}" | FileCheck %s --check-prefix=APART
// RUN: stan-opt %s --stan-pipeline="%{gpu} owns-device batch-size=512" | FileCheck %s --check-prefix=APART
// APART:     stank.step "train"
// APART-NOT: stank.repeat

// State that does not fit stays in global memory.
// RUN: stan-opt %s --stan-pipeline="device=cuda shared-bytes=49152 algorithm=sliced" \
// RUN:   | FileCheck %s --check-prefix=SMALL
// SMALL: stank.hold %hidden.weight in
// SMALL: stank.product "hidden.weight.grad"
// SMALL: stank.store {{.*}}, %hidden.weight.momentum[{{.*}} : <state, f32,

// In a pack, a trial gets the fewest blocks that hold nearly all of it. Those
// take several samples at once, and share out an update that is not held.
// RUN: stan-opt %s --stan-pipeline="%{gpu} shared-bytes=184000 owns-device trials=32" \
// RUN:   | FileCheck %s --check-prefix=PACK
// PACK:     stank.repeat attributes {ahead, blocks = 10 :
// PACK-DAG: stank.hold %hidden.weight in
// PACK-DAG: stank.hold %hidden.weight.momentum in
// PACK:     stank.stack {{.*}}together = 4
// PACK:     stank.product "last.weight.grad"
// PACK-NOT:   first_block
// PACK-SAME:  summary
