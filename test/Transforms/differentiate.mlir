// --stan-differentiate replaces `stan.minimize` with the backward pass, and a
// `stan.gradient` for each parameter. It builds only what a parameter needs.

// RUN: stan-opt %s --stan-infer-shapes --stan-expand-layers --stan-differentiate \
// RUN:     --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=stan.minimize --implicit-check-not="<input_grad>"

// The backward pass reads saved activations as plain SSA values. The first
// layer has no input gradient.
// CHECK-LABEL: stan.model "chain"
// CHECK:         %fc1 = stan.product %[[X:.*]], %fc1.weight
// CHECK:         %fc2.input_grad = stan.product %[[DY:.*]], %fc2.weight {role = #stan.role<input_grad>}
// CHECK:         %fc2.weight.grad = stan.product %[[DY]], %relu {role = #stan.role<weight_grad>}
// CHECK:         %relu.input_grad = stan.select %{{.*}}, %fc2.input_grad
// CHECK:         %fc1.bias.grad = stan.reduce %relu.input_grad
// CHECK:         %fc1.weight.grad = stan.product %relu.input_grad, %[[X]] {role = #stan.role<weight_grad>}
// CHECK:         stan.gradient %fc1.weight, %fc1.weight.grad
// CHECK:         stan.gradient %fc1.bias, %fc1.bias.grad
// CHECK:         stan.gradient %fc2.weight, %fc2.weight.grad
// CHECK:         stan.gradient %fc2.bias, %fc2.bias.grad
stan.model "chain" {
  %x = stan.input {shape = [8]}
  %fc1 = stan.dense %x {units = 6}
  %relu = stan.relu %fc1
  %fc2 = stan.dense %relu {units = 3}
  stan.output %fc2
}

// -----

// What is used twice gets the sum of two gradients.
// CHECK-LABEL: stan.model "tied"
// CHECK:         #stan.role<input_grad>
// CHECK:         %[[SECOND:.*]] = stan.product {{.*}}<weight_grad>
// CHECK:         %[[FIRST:.*]] = stan.product {{.*}}<weight_grad>
// CHECK:         %[[SUM:.*]] = stan.add {{.*}}%[[SECOND]], %[[FIRST]]
// CHECK:         stan.gradient %w, %[[SUM]]
stan.model "tied" {
  %x = stan.input {shape = [4]}
  %w = stan.parameter {shape = [4, 4], normal = "he"}
  %fc1 = stan.dense %x, %w {units = 4}
  %fc2 = stan.dense %fc1, %w {units = 4}
  stan.output %fc2
}

// -----

stan.model "no parameters" {
  %x = stan.input {shape = [4]}
  // expected-error @below {{the loss depends on no parameter that is not frozen or detached, so there is nothing to train}}
  stan.output %x
}

// -----

stan.model "no rule" {
  %w = stan.parameter {shape = [2, 1]} : tensor<2x1xf32>
  stan.step "train" {
    // expected-error @below {{'spread' has no gradient rule}}
    %spread = stan.window_spread %w
        {window = #stan.window<kernel = [1], stride = [1], dilation = [1], before = [0], after = [0]>}
        : tensor<2x1xf32>
    stan.minimize %spread, %w : tensor<2x1xf32>
  }
}
