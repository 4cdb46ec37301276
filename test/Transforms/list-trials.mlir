// --stan-list-trials replaces the steps with the plans that are worth timing,
// and --stan-choose-algorithms takes the fastest of those that have been timed.

// DEFINE: %{before} = stan-opt %s --stan-set-target="device=cuda libraries" --stan-infer-shapes \
// DEFINE:     --stan-expand-layers --stan-differentiate --stan-apply-optimizer

module attributes {stan.timings = {
  "forward 256x512 * 512x512 = 256x512: cublas" = 9.0,
  "forward 256x512 * 512x512 = 256x512: cublas 2" = 4.0
}} {
  stan.model "m" {
    stan.recipe {batch_size = 256}
    %x = stan.input {shape = [512]}
    %first = stan.dense %x {units = 512}
    %second = stan.dense %first {units = 512}
    stan.output %second
  }
}

// The two layers have one shape, so they share their trials.
// RUN: %{before} --stan-list-trials | FileCheck %s
// CHECK-LABEL: stan.step "train"
// CHECK-NOT:     "forward {{.*}}: cublas{{( 2)?}}"
// CHECK:         stan.product "forward 256x512 * 512x512 = 256x512: tiled
// CHECK-NOT:     "forward {{.*}}: cublas{{( 2)?}}"
// CHECK:         stan.product "forward 256x512 * 512x512 = 256x512: cublas 3"
// CHECK-NOT:     stan.product "forward
// CHECK:         stan.product "weight_grad 256x512 * 512x512 = 256x512: tiled
// CHECK-LABEL: stan.step "evaluate"
// CHECK-NOT:     stan.product

// RUN: %{before} --stan-choose-algorithms | FileCheck %s --check-prefix=TIMED
// TIMED: %first = stan.product {{.*}}algorithm<cublas [2]>, reason = "Uses cublas 2, the fastest as timed: cublas 4.0 us"
// TIMED: %second = stan.product {{.*}}algorithm<cublas [2]>
// TIMED: weight.grad = stan.product {{.*}}the fastest as estimated
