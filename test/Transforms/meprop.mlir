// RUN: stan-opt %s --stan-meprop | FileCheck %s --check-prefix=OFF --implicit-check-not=thinned
// RUN: stan-opt %s --stan-meprop=count=8 | FileCheck %s --check-prefix=MARKED --implicit-check-not=thinned
// DEFINE: %{chosen} = --stan-infer-shapes --stan-expand-layers --stan-differentiate --stan-choose-algorithms
// RUN: stan-opt %s --stan-set-target=device=cpu --stan-meprop=count=8 %{chosen} | FileCheck %s
// RUN: stan-opt %s --stan-set-target=device=cpu --stan-meprop=count=50 %{chosen} | not grep sparse
// RUN: not stan-opt %s --stan-meprop="count=8 layers=wid" 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// RUN: not stan-opt %s --stan-meprop=layers=wide 2>&1 | FileCheck %s --check-prefix=ALONE

// OFF: stan.dense

// MARKED: stan.recipe {meprop = 8
// MARKED: stan.dense {{.*}}thinned, units = 100

// On a CPU, the products of so thin a gradient search it for what is left.
// CHECK: %[[LEAST:.*]] = stan.kth_largest {{.*}}tensor<64xf32>
// CHECK: %[[KEPT:[^ ]*]] = stan.keep
// CHECK: stan.product {{.*}}%[[KEPT]], {{.*}}algorithm<sparse>

// UNKNOWN: there is no convolution or dense layer 'wid'; did you mean 'wide'?
// ALONE: --meprop-layers needs --meprop
stan.model "net" {
  %x = stan.input {shape = [20]}
  %wide = stan.dense %x {units = 100}
  %relu = stan.relu %wide
  %logits = stan.dense %relu {units = 10}
  stan.output %logits
}
