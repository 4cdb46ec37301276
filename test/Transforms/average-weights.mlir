// --stan-average-weights has training update an average of each parameter that
// it changes, and evaluation read that.

// RUN: stan-opt %s --stan-infer-shapes --stan-expand-layers --stan-differentiate \
// RUN:   --stan-apply-optimizer --stan-average-weights \
// RUN:   | FileCheck %s --implicit-check-not=bias.average

// CHECK: %fc.weight.average = stan.parameter {average_of = "fc.weight", frozen = true
// CHECK: stan.step "train"
// CHECK:   stan.product %{{.*}}, %fc.weight {
// CHECK:   stan.assign %fc.weight, [[NEXT:%[^ ]*]]
// CHECK:   stan.sub [[NEXT]], %fc.weight.average
// CHECK:   stan.assign %fc.weight.average
// CHECK: stan.step "evaluate"
// CHECK:   stan.product %{{.*}}, %fc.weight.average {
stan.model "m" {
  stan.recipe {average_decay = 0.9}
  %x = stan.input {shape = [8]}
  %fc = stan.dense %x {units = 3, bias = {frozen = true}}
  stan.output %fc
}
