// Binary cross-entropy gets targets of the prediction's shape, and takes the
// logits from under a final sigmoid.

// RUN: stan-opt %s --stan-infer-shapes=loss=binary-cross-entropy | FileCheck %s

// CHECK: %[[TARGETS:.*]] = stan.targets {shape = [3]}
// CHECK: %loss = stan.sigmoid_cross_entropy %fc, %[[TARGETS]]
// CHECK: stan.output %p, %loss
stan.model "m" {
  %x = stan.input {shape = [4]}
  %fc = stan.dense %x {units = 3}
  %p = stan.sigmoid %fc
  stan.output %p
}

// A single number for each sample gets a dimension of its own.
// CHECK-LABEL: stan.model "squeezed"
// CHECK:       %[[TARGETS:.*]] = stan.targets {shape = [1]}
// CHECK:       %loss = stan.sigmoid_cross_entropy %fc, %[[TARGETS]]
stan.model "squeezed" {
  %x = stan.input {shape = [4]}
  %fc = stan.dense %x {units = 1}
  %p = stan.sigmoid %fc
  %squeezed = stan.reshape %p {shape = [0]}
  stan.output %squeezed
}
