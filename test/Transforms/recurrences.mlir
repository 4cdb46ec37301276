// A recurrence is one kernel where a cluster's registers hold its weights, and
// otherwise a product and a map for each step.

// RUN: stan-opt %s --stan-pipeline="device=cuda architecture=90" | stan-opt | FileCheck %s
// CHECK:       stank.step "train"
// CHECK:       stank.recurrence "small" <lstm>{{.*}}) {algorithm = #stan.algorithm<sliced>
// CHECK:       stank.recurrence "large" <gru>{{.*}} scratch{{.*}}algorithm<{{tiled|wgmma}} [
// CHECK:       stank.recurrence "large.grad" {{.*}}, gradient,
// CHECK:       stank.recurrence "small.grad" {{.*}}algorithm<sliced>, gradient, reverse,

// Evaluation saves nothing for a gradient.
// CHECK:       stank.step "evaluate"
// CHECK-NOT:   stank.buffer "small.sums"

// RUN: stan-opt %s --stan-pipeline="device=cuda architecture=80" \
// RUN:   | FileCheck %s --check-prefix=STEPWISE --implicit-check-not=sliced
// RUN: stan-opt %s --stan-pipeline="device=cuda architecture=90 precision=fp32" \
// RUN:   | FileCheck %s --check-prefix=STEPWISE --implicit-check-not=sliced
// STEPWISE: stank.recurrence "small" {{.*}}algorithm<tiled [

// RUN: stan-opt %s --stan-pipeline="device=cuda libraries algorithm=library" \
// RUN:   | stan-translate --to-cuda | FileCheck %s --check-prefix=LIBRARY
// LIBRARY: #include "runtime/cuda/CublasLt.h"
// LIBRARY: Recurrence<Gru, Flow::Forward, Time::Rising, CublasLt>

stan.model "m" {
  %x = stan.input {shape = [5, 8]}
  %small = stan.lstm %x {units = 250, reverse = true}
  %large = stan.gru %small {units = 257}
  %h = stan.last_hidden %large
  stan.output %h
}
