// A last state is stored too, as its layer's result does not have it.

// RUN: stan-opt %s --stan-freeze=names=..steps --stan-infer-shapes --stan-memoize-exact \
// RUN:   | FileCheck %s --implicit-check-not=stan.stored
// CHECK: %cell = stan.last_cell {{.*}}stan.stored
// CHECK: %flat = stan.flatten {{.*}}stan.stored

stan.model "m" {
  %x = stan.input {shape = [2, 64]}
  %steps = stan.lstm %x {units = 64}
  %cell = stan.last_cell %steps
  %flat = stan.flatten %steps
  %left = stan.dense %cell {units = 4}
  %right = stan.dense %flat {units = 4}
  %logits = stan.add %left, %right
  stan.output %logits
}
