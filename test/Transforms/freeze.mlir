// --stan-freeze marks parameters, by their own names or their layers', so that
// they get no gradient. Nor does anything flow back to a frozen first layer.

// RUN: stan-opt %s --stan-freeze=names=fc1,norm,fc2.bias --stan-infer-shapes --stan-expand-layers \
// RUN:     --stan-differentiate \
// RUN:   | FileCheck %s --implicit-check-not=stan.gradient --implicit-check-not="<input_grad>"
// CHECK: stan.gradient %fc2.weight,

// RUN: not stan-opt %s --stan-freeze=names=fc3 2>&1 | FileCheck %s --check-prefix=TYPO
// TYPO: error: there is no parameter or layer with parameters 'fc3'; did you mean 'fc1'?

// `..NAME` is all up to any layer. A norm that is frozen as a whole no longer
// looks at the batch, but one whose statistics are not named still does.
// RUN: stan-opt %s --stan-freeze=names=..relu | FileCheck %s --check-prefix=UPTO
// UPTO: %fc1 = {{.*}}bias = {frozen = true}, {{.*}}weight = {frozen = true}
// UPTO: %norm = {{.*}}use_running = true
// UPTO: %fc2 = stan.dense %relu {units = 3}
// RUN: stan-opt %s --stan-freeze=names=norm.weight,norm.bias | FileCheck %s --check-prefix=AFFINE
// AFFINE: %norm = stan.batch_norm %fc1 {bias = {frozen = true}, weight = {frozen = true}}

stan.model "m" {
  %x = stan.input {shape = [8]}
  %fc1 = stan.dense %x {units = 6}
  %norm = stan.batch_norm %fc1
  %relu = stan.relu %norm
  %fc2 = stan.dense %relu {units = 3}
  stan.output %fc2
}
