// --stank-form-launches puts stages that need only their own sample in a stack,
// and independent stages side by side in a launch.

// RUN: stan-opt %s --stan-set-target=device=cuda --stan-infer-shapes --stan-expand-layers \
// RUN:     --stan-differentiate --stan-apply-optimizer --stan-choose-algorithms=algorithm=resident \
// RUN:     --stan-fuse --stan-lower-to-stank --stank-form-launches \
// RUN:   | FileCheck %s

stan.model "m" {
  stan.recipe {batch_size = 100}
  %x = stan.input {shape = [8, 16, 16]}
  %conv1 = stan.conv %x {filters = 16, kernel = 3}
  %pool1 = stan.max_pool %conv1 {kernel = 2}
  %conv2 = stan.conv %pool1 {filters = 16, kernel = 4}
  %pool2 = stan.avg_pool %conv2 {kernel = 4}
  %flat = stan.flatten %pool2
  stan.output %flat
}

// One block carries a sample through the convolutions, the pooling and the
// loss, and back.
// CHECK-LABEL: stank.step "train"
// CHECK:         stank.stack
// CHECK-NOT:     {{stank.stack|stank.launch}}
// CHECK:           stank.product "conv1" <forward>
// CHECK-NOT:     {{stank.stack|stank.launch}}
// CHECK:           "pool1"
// CHECK-NOT:     {{stank.stack|stank.launch}}
// CHECK:           stank.product "conv2" <forward>
// CHECK-NOT:     {{stank.stack|stank.launch}}
// CHECK:           stank.reduce "loss"
// CHECK-NOT:     {{stank.stack|stank.launch}}
// CHECK:           stank.product "conv2.input_grad"

// Weight gradients need every sample, but not each other.
// CHECK:         stank.launch
// CHECK-NOT:     {{stank.stack|stank.launch}}
// CHECK:           <weight_grad>
// CHECK-NOT:     {{stank.stack|stank.launch}}
// CHECK:           <weight_grad>
// CHECK-LABEL: stank.step "evaluate"
