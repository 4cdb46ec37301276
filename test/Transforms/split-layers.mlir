// --stan-split-layers gives each rank some of a layer's filters, for all samples.

// DEFINE: %{scheme} = model
// DEFINE: %{split} = stan-opt %s --stan-set-target=device=cpu --stan-infer-shapes \
// DEFINE:   --stan-shard-batch="ranks=2 scheme=%{scheme}" --stan-expand-layers \
// DEFINE:   --stan-differentiate --stan-split-layers

stan.model "m" {
  stan.recipe {batch_size = 8}
  %x = stan.input {shape = [2, 4, 4]}
  %conv = stan.conv %x {filters = 5, kernel = 3, bias = false}
  %fc = stan.dense %conv {units = 6, bias = false}
  stan.output %fc
}

// RUN: %{split} | FileCheck %s
// CHECK:       %conv.weight = stan.parameter {shape = [3, 2, 3, 3], {{.*}}whole_rows = 5
// CHECK:       %fc.weight = stan.parameter {shape = [3, 5, 2, 2], {{.*}}whole_rows = 6
// CHECK-LABEL: stan.step "train"

// The input is gathered, and the result goes back to the ranks of its samples.
// CHECK:         %conv.gathered = stan.all_gather {{.*}} -> tensor<8x5x2x2xf32>
// CHECK:         %fc = stan.product %conv.gathered, %fc.weight {{.*}} -> tensor<8x3xf32>
// CHECK:         stan.all_to_all %fc

// Each rank has a part of the input's gradient, and all of its own weights'.
// CHECK:         %[[DY:.*]] = stan.all_to_all {{.*}} tensor<8x3xf32>
// CHECK:         %fc.input_grad = stan.product %[[DY]], %fc.weight
// CHECK:         stan.reduce_scatter %fc.input_grad {{.*}} -> tensor<4x5x2x2xf32>
// CHECK:         %fc.weight.grad = stan.product %[[DY]], %conv.gathered
// CHECK:         stan.gradient %fc.weight, %fc.weight.grad :

// REDEFINE: %{scheme} = hybrid
// RUN: %{split} | FileCheck %s --check-prefix=HYBRID
// HYBRID: %conv.weight = stan.parameter {shape = [5, 2, 3, 3]
// HYBRID: %fc.weight = stan.parameter {shape = [3, 5, 2, 2], {{.*}}whole_rows = 6

// REDEFINE: %{scheme} = data
// RUN: %{split} | FileCheck %s --check-prefix=DATA --implicit-check-not=whole_rows
// DATA: %fc.weight = stan.parameter {shape = [6, 5, 2, 2]
