// On a GPU, --stan-expand-layers turns one axis of a first convolution's kernel
// into channels, so that less of its product is padding.

// RUN: stan-opt %s --split-input-file --stan-set-target=device=cuda --stan-infer-shapes --stan-expand-layers \
// RUN:   | FileCheck %s

// CHECK-LABEL: stan.model "rows"
// CHECK:         %conv.weight = stan.parameter {shape = [16, 15, 1, 5], stored_shape = [16, 3, 5, 5]
// CHECK:         stan.unfold {{.*}} -> tensor<64x15x8x16xf32>
stan.model "rows" {
  %x = stan.input {shape = [3, 16, 16]}
  %conv = stan.conv %x {filters = 16, kernel = 5, stride = 2, padding = 2}
  %flat = stan.flatten %conv
  stan.output %flat
}

// -----

// A long kernel would make the images far larger than the result.
// CHECK-LABEL: stan.model "long"
// CHECK-NOT:     stan.unfold
stan.model "long" {
  %x = stan.input {shape = [1, 4000]}
  %conv = stan.conv %x {filters = 16, kernel = 401}
  %flat = stan.flatten %conv
  stan.output %flat
}
