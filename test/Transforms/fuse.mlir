// --stan-fuse groups primitives into stages. A stage has at most one product,
// reduction or window, and takes along the pointwise work that follows it.

// RUN: stan-opt %s --stan-set-target=device=cpu --stan-infer-shapes --stan-expand-layers \
// RUN:     --stan-differentiate --stan-apply-optimizer --stan-choose-algorithms --stan-fuse \
// RUN:   | FileCheck %s

stan.model "m" {
  %x = stan.input {shape = [64]}
  %fc1 = stan.dense %x {units = 48}
  %relu = stan.relu %fc1
  %fc2 = stan.dense %relu {units = 10}
  stan.output %fc2
}

// Gathering the batch and normalising it are one stage.
// CHECK-LABEL: stan.stage "x"
// CHECK-NEXT:    stan.gather %x, %sample_rows
// CHECK-NEXT:    stan.sub {{.*}}, %input_shift
// CHECK-NEXT:    stan.mul {{.*}}, %input_scale
// CHECK-NEXT:    stan.yield

// The bias and the activation join the product, and only the last is stored.
// CHECK:       %[[HIDDEN:.*]] = stan.stage "fc1"
// CHECK-NEXT:    stan.product {{.*}}, %fc1.weight
// CHECK-NEXT:    stan.broadcast %fc1.bias
// CHECK-NEXT:    stan.add
// CHECK-NEXT:    %relu = stan.relu
// CHECK-NEXT:    stan.yield %relu :

// The activation's gradient joins the input gradient. Its mask is cheap, so it
// is recomputed there and never stored.
// CHECK:       stan.stage "fc2.input_grad"
// CHECK-NEXT:    stan.product {{.*}}<input_grad>
// CHECK-NOT:     stan.stage
// CHECK:         stan.less %{{.*}}, %[[HIDDEN]]
// CHECK-NOT:     stan.stage
// CHECK:         stan.yield %relu.input_grad :

// The update joins the weight gradient, so that stage has no result.
// CHECK:       {{^ *}}stan.stage "fc1.weight.grad"
// CHECK-NEXT:    stan.product {{.*}}<weight_grad>
// CHECK-NOT:     stan.stage
// CHECK:         stan.assign %fc1.weight.momentum,
// CHECK-NEXT:    stan.assign %fc1.weight,
