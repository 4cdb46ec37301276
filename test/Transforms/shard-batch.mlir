// --stan-shard-batch makes a model that of one rank.

// DEFINE: %{shard} = stan-opt %s --stan-set-target=device=cpu --stan-infer-shapes --stan-shard-batch

stan.model "m" {
  stan.recipe {batch_size = 7}
  %x = stan.input {shape = [4]}
  %norm = stan.batch_norm %x
  stan.output %norm
}

// Three ranks need three slots each for seven samples.
// RUN: %{shard}=ranks=3 | FileCheck %s
// CHECK: sharding = #stan.sharding<scheme = data, ranks = 3, batch_size = 7>
// CHECK: stan.batch_norm {{.*}} tensor<3x4xf32>

// The moments are those of the whole batch.
// RUN: %{shard}=ranks=3 --stan-expand-layers | FileCheck %s --check-prefix=MOMENTS
// MOMENTS-LABEL: stan.step "train"
// MOMENTS:         stan.all_reduce %norm.mean
// MOMENTS:         stan.all_reduce %norm.variance
// MOMENTS:         stan.normalize {{.*}}spans_ranks
// MOMENTS-LABEL: stan.step "evaluate"
// MOMENTS-NOT:     stan.all_reduce

// RUN: %{shard} | FileCheck %s --check-prefix=ALONE --implicit-check-not=sharding
// ALONE: stan.batch_norm {{.*}} tensor<7x4xf32>

// RUN: not %{shard}=ranks=8 2>&1 | FileCheck %s --check-prefix=MANY
// MANY: 8 ranks cannot share a batch of 7
