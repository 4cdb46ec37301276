// A batched product reads each element of its factors many times. So --stan-fuse stores
// them, and --stan-lower-to-stank copies one if it lacks the lanes that the sum needs.

// RUN: stan-opt %s --stan-set-target=device=cpu --stan-infer-shapes --stan-expand-layers \
// RUN:   --stan-differentiate --stan-apply-optimizer --stan-choose-algorithms --stan-fuse \
// RUN:   --stan-lower-to-stank | FileCheck %s

// Both have their lanes along the 16 features, over which the product sums.
stan.model "m" {
  stan.recipe {batch_size = 2}
  %x = stan.input {shape = [16, 32]}
  %keys = stan.conv %x {filters = 16, kernel = 1}
  %turned = stan.transpose %keys {order = [0, 2, 1]}
  %scores = stan.matmul %turned, %keys
  %y = stan.dense %scores {units = 3}
  stan.output %y
}

// CHECK-LABEL: stank.step "train"
// CHECK:       %[[COPY:.*]] = stank.buffer "{{.*}}.copy" {{.*}}<2x32x16, lanes 1, pitch 32>>
// CHECK:       stank.reduce "scores" <sum> <2x32x32, lanes 1, pitch 32> over <16>
// CHECK-NEXT:  ^bb0(%[[N:.*]]: i32, %[[ROW:.*]]: i32, %[[COLUMN:.*]]: i32, %[[TERM:.*]]: i32):
// CHECK-NEXT:    stank.load %[[COPY]][%[[N]], %[[ROW]], %[[TERM]]]
// CHECK-NEXT:    stank.load %{{.*}}[%[[N]], %[[TERM]], %[[COLUMN]]]
// CHECK-NEXT:    arith.mulf
