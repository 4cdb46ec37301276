// What the verifier keeps a pass from building.

// RUN: stan-opt %s --split-input-file --verify-diagnostics

stan.model "m" {
  %m = stan.variable {role = "metric"} : tensor<2x4xf32>
  stan.step "train" {
    // expected-error @below {{operands that broadcast to its result}}
    %0 = stan.less %m, %m : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2xi1>
  }
}

// -----

stan.model "m" {
  %m = stan.variable {role = "metric"} : tensor<2x4xf32>
  stan.step "train" {
    %0 = stan.relu %m : tensor<2x4xf32>
    // expected-error @below {{needs a parameter or a variable}}
    stan.assign %0, %m : tensor<2x4xf32>
  }
}

// -----

stan.model "m" {
  %m = stan.variable {role = "metric"} : tensor<2x4xf32>
  stan.step "train" {
    // expected-error @below {{needs a parameter}}
    stan.gradient %m, %m : tensor<2x4xf32>
  }
}

// -----

stan.model "m" {
  %m = stan.variable {role = "metric"} : tensor<2x4xf32>
  %ids = stan.feed : tensor<2xi32>
  stan.step "train" {
    // expected-error @below {{needs a table, and an id for each of its rows}}
    %0 = stan.gather %m, %ids : (tensor<2x4xf32>, tensor<2xi32>) -> tensor<2x4xf32>
  }
}

// -----

stan.model "m" {
  %m = stan.variable {role = "metric"} : tensor<2x4xf32>
  stan.step "train" {
    // expected-error @below {{needs the places of its input's dimensions, in order}}
    %0 = stan.broadcast %m {dimensions = array<i64: 1, 0>} : (tensor<2x4xf32>) -> tensor<4x2xf32>
  }
}

// -----

stan.model "m" {
  // expected-note @below {{the input comes from 'm'}}
  %m = stan.variable {role = "metric"} : tensor<2x4xf32>
  stan.step "train" {
    // expected-error @below {{cannot reshape 2x4 to [2, 5]}}
    %0 = stan.reshape %m {shape = [2, 5]} : (tensor<2x4xf32>) -> tensor<2x5xf32>
  }
}

// -----

stan.model "m" {
  %m = stan.variable {role = "metric"} : tensor<2x4xf32>
  %ids = stan.feed : tensor<2xi32>
  stan.step "train" {
    // expected-error @below {{needs one result for each label}}
    %0 = stan.pick %m, %ids : (tensor<2x4xf32>, tensor<2xi32>) -> tensor<4xf32>
  }
}

// -----

stan.model "m" {
  %ids = stan.feed : tensor<2xi32>
  stan.step "train" {
    // expected-error @below {{needs a matrix, and one class for each row}}
    %0 = stan.one_hot %ids : (tensor<2xi32>) -> tensor<3x4xf32>
  }
}

// -----

stan.model "m" {
  %m = stan.variable {role = "metric"} : tensor<2x4xf32>
  stan.step "train" {
    // expected-error @below {{needs its input's shape, less `dimensions`, as its result's}}
    %0 = stan.reduce %m {combiner = #stan.combiner<sum>, dimensions = array<i64: 1>}
        : (tensor<2x4xf32>) -> tensor<4xf32>
  }
}

// -----

stan.model "m" {
  %m = stan.variable {role = "metric"} : tensor<2x4xf32>
  stan.step "train" {
    // expected-error @below {{needs the same sizes in and out, outside the window}}
    %0 = stan.window_sum %m {window = #stan.window<kernel = [2], stride = [2], dilation = [1], before = [0], after = [0]>}
        : (tensor<2x4xf32>) -> tensor<3x2xf32>
  }
}

// -----

stan.model "m" {
  %m = stan.variable {role = "metric"} : tensor<2x4xf32>
  stan.step "train" {
    // expected-error @below {{a window's sizes must be positive}}
    %0 = stan.window_sum %m {window = #stan.window<kernel = [2], stride = [0], dilation = [1], before = [0], after = [0]>} : tensor<2x4xf32>
  }
}

// -----

stan.model "m" {
  %m = stan.variable {role = "metric"} : tensor<2x4xf32>
  stan.step "train" {
    // expected-error @below {{a window's lists must have one length}}
    %0 = stan.window_sum %m {window = #stan.window<kernel = [2], stride = [2, 2], dilation = [1], before = [0], after = [0]>} : tensor<2x4xf32>
  }
}

// -----

stan.model "m" {
  %m = stan.variable {role = "metric"} : tensor<2x4xf32>
  stan.step "train" {
    // expected-error @below {{needs the shapes of a convolution or a dense layer}}
    %0 = stan.product %m, %m {role = #stan.role<forward>} : tensor<2x4xf32>
  }
}

// -----

stan.model "m" {
  %m = stan.variable {role = "metric"} : tensor<2x4xf32>
  stan.step "train" {
    // expected-error @below {{'tiled' takes 6 positive tile sizes}}
    %0 = stan.product %m, %m {algorithm = #stan.algorithm<tiled>} : tensor<2x4xf32>
  }
}

// -----

stan.model "m" {
  %m = stan.variable {role = "metric"} : tensor<2x4xf32>
  stan.step "train" {
    // expected-error @below {{has more than one product, reduction or window}}
    stan.stage "two" {
      %0 = stan.product %m, %m {role = #stan.role<forward>} : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x2xf32>
      %1 = stan.product %m, %m {role = #stan.role<forward>} : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x2xf32>
      stan.yield
    }
  }
}
