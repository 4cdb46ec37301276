// RUN: stan-opt %s --split-input-file --verify-diagnostics

stan.model "m" {
  %m = stan.variable {role = "metric"} : tensor<2x4xf32>
  stan.step "train" {
    // expected-error @below {{needs a model with a 'sharding'}}
    %0 = stan.all_reduce %m : tensor<2x4xf32>
  }
}

// -----

stan.model "m" attributes {sharding = #stan.sharding<scheme = model, ranks = 3, batch_size = 6>} {
  %m = stan.variable {role = "metric"} : tensor<2x4xf32>
  stan.step "train" {
    // expected-error @below {{needs rows for each rank on one side}}
    %0 = stan.all_gather %m : (tensor<2x4xf32>) -> tensor<4x4xf32>
  }
}

// -----

stan.model "m" attributes {sharding = #stan.sharding<scheme = model, ranks = 3, batch_size = 6>} {
  %m = stan.variable {role = "metric"} : tensor<2x4xf32>
  stan.step "train" {
    // expected-error @below {{needs rows for each rank on one side}}
    %0 = stan.reduce_scatter %m : (tensor<2x4xf32>) -> tensor<1x4xf32>
  }
}

// -----

stan.model "m" attributes {sharding = #stan.sharding<scheme = model, ranks = 3, batch_size = 6>} {
  %m = stan.variable {role = "metric"} : tensor<2x4xf32>
  stan.step "train" {
    // expected-error @below {{needs as many rows for each rank}}
    %0 = stan.all_to_all %m : tensor<2x4xf32>
  }
}
