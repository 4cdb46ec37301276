// --stan-memoize-samples records each sample's loss, and gives the gradient
// weights of its own.

// RUN: stan-opt %s --stan-infer-shapes --stan-expand-layers --stan-memoize-samples | FileCheck %s
// CHECK: %samples.loss = stan.table {details = {guard = "samples"}, role = "entries"}
// CHECK: stan.scatter %samples.loss, %loss.record, %entry_rows
// CHECK: stan.minimize %{{.*}}, %loss_weights

// RUN: not stan-opt %s --stan-memoize --stan-infer-shapes --stan-expand-layers \
// RUN:   --stan-memoize-samples 2>&1 | FileCheck %s --check-prefix=BOTH
// BOTH: error: samples can be guarded only {{.*}} if nothing else is memoized

stan.model "m" {
  %x = stan.input {shape = [8]}
  %hidden = stan.dense %x {units = 6}
  %fc = stan.dense %hidden {units = 3}
  stan.output %fc
}
