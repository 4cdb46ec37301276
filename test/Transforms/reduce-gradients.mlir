// --stan-reduce-gradients sums over the ranks the gradient of each weight that
// all of them hold, and --stank-form-launches puts those sums in buckets.

// DEFINE: %{scheme} = data
// DEFINE: %{reduce} = stan-opt %s --stan-set-target=device=cpu --stan-infer-shapes \
// DEFINE:   --stan-shard-batch="ranks=2 scheme=%{scheme}" --stan-expand-layers \
// DEFINE:   --stan-differentiate --stan-split-layers --stan-reduce-gradients
// DEFINE: %{lower} = --stan-apply-optimizer --stan-choose-algorithms --stan-fuse --stan-lower-to-stank

stan.model "m" {
  stan.recipe {batch_size = 8}
  %x = stan.input {shape = [2, 8, 8]}
  %conv1 = stan.conv %x {filters = 5, kernel = 3, bias = false}
  %conv2 = stan.conv %conv1 {filters = 5, kernel = 3, bias = false}
  %fc = stan.dense %conv2 {units = 6, bias = false}
  stan.output %fc
}

// Small gradients travel together.
// RUN: %{reduce} %{lower} --stank-form-launches | FileCheck %s --check-prefix=ONE
// ONE:     stank.exchange {{.*}} <all_reduce>({{[^ ]*}}.grad{{[^ ]*}}, {{[^ ]*}}.grad{{[^ ]*}}, {{[^ ]*}}.grad{{[^ ]*}} :
// ONE-NOT: stank.exchange

// A full bucket starts while the backward pass goes on, and the updates wait.
// RUN: %{reduce} %{lower} --stank-form-launches=bucket-bytes=1 | FileCheck %s --check-prefix=EARLY
// EARLY:     stank.exchange "fc.weight.grad.total"
// EARLY-NOT: stank.map "fc.weight"
// EARLY:     stank.product "conv1.weight.grad
// EARLY:     stank.map "fc.weight"

// A split weight's gradient has seen all the samples already.
// REDEFINE: %{scheme} = hybrid
// RUN: %{reduce} | FileCheck %s
// CHECK-DAG: %conv1.weight.grad.total = stan.all_reduce %conv1.weight.grad {deferred}
// CHECK-DAG: stan.gradient %conv1.weight, %conv1.weight.grad.total :
// CHECK-DAG: stan.gradient %fc.weight, %fc.weight.grad :
