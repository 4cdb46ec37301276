// What is wrong with a layer whatever its input.

// RUN: stan-opt %s --split-input-file --verify-diagnostics

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  // expected-error @below {{'y' has no attribute 'filter'; did you mean 'filters'?}}
  %y = stan.conv %x {filter = 4, kernel = 3}
  stan.output %y
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  // expected-error @below {{'y' has no attribute 'probability'; the choices are rate, steady}}
  %y = stan.dropout %x {probability = 0.5}
  stan.output %y
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  // expected-error @below {{requires attribute 'units'}}
  %y = stan.dense %x
  stan.output %y
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  // expected-error @below {{a whole number from 1 to 2^24}}
  %y = stan.dense %x {units = 0}
  stan.output %y
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  // expected-error @below {{a size from 1 to 2^24, or [height, width]}}
  %y = stan.max_pool %x {kernel = [1, 2, 3]}
  stan.output %y
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  // expected-error @below {{the string valid, same or full, a number}}
  %y = stan.conv %x {filters = 4, kernel = 3, padding = "half"}
  stan.output %y
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  // expected-error @below {{a finite number}}
  %y = stan.constant {value = 1.0e39}
  stan.output %y
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  // expected-error @below {{a name must be UTF-8 text}}
  %y = stan.relu "\FF" %x
  stan.output %y
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  // expected-error @below {{'y' has 4 filters, which do not divide into 3 groups}}
  %y = stan.conv %x {filters = 4, kernel = 3, groups = 3}
  stan.output %y
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  // expected-error @below {{'y' has no parameter setting 'normall'; did you mean 'normal'?}}
  %y = stan.dense %x {units = 4, weight = {normall = 1}}
  stan.output %y
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  // expected-error @below {{'y' needs 'normal' to be a number, 0 or more, or "lecun", "he" or "glorot", but it is "xavier"}}
  %y = stan.dense %x {units = 4, weight = {normal = "xavier"}}
  stan.output %y
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  // expected-error @below {{'y' needs 'lr_scale' to be a number, 0 or more, but it is -1}}
  %y = stan.dense %x {units = 4, bias = {lr_scale = -1}}
  stan.output %y
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  // expected-error @below {{'y' takes only one of 'constant', 'uniform' and 'normal'}}
  %y = stan.parameter {shape = [4], constant = 1, uniform = 1}
  stan.output %y
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  // expected-error @below {{'y' is stored with another number of elements}}
  %y = stan.parameter {shape = [4], stored_shape = [5]}
  stan.output %y
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  // expected-error @below {{'y' needs 'bias' to be true, false or settings}}
  %y = stan.dense %x {units = 4, bias = 0}
  stan.output %y
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  // expected-error @below {{'y' takes an input, a weight and a bias at most}}
  %y = stan.dense %x, %x, %x, %x {units = 4}
  stan.output %y
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  // expected-error @below {{'y' has its parameters as operands, so it takes no 'weight' or 'bias' attribute}}
  %y = stan.dense %x, %x {units = 4, bias = false}
  stan.output %y
}

// -----

stan.model "m" {
  // expected-error @below {{'x' needs a shape of 1 to 3 sizes, without the batch}}
  %x = stan.input {shape = [64, 3, 8, 8]}
  stan.output %x
}

// -----

stan.model "m" {
  // expected-error @below {{'x' has no mean "channels"; did you mean 'channel'?}}
  %x = stan.input {shape = [3, 8, 8], mean = "channels"}
  stan.output %x
}

// -----

stan.model "m" {
  // expected-error @below {{'x' needs 'scale' to be a number, or a list with one for each of its 3 channels}}
  %x = stan.input {shape = [3, 8, 8], scale = [1, 2]}
  stan.output %x
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  // expected-error @below {{'y' needs a positive 'k', and an 'alpha' of 0 or more}}
  %y = stan.lrn %x {k = 0}
  stan.output %y
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  // expected-error @below {{'y' needs a rate from 0 to below 1, but has 1}}
  %y = stan.dropout %x {rate = 1}
  stan.output %y
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4]} : tensor<2x4xf32>
  // expected-error @below {{'y' gives 'tensor<2x3xf32>', not 'tensor<2x5xf32>'}}
  %y = stan.dense %x {units = 3} : (tensor<2x4xf32>) -> tensor<2x5xf32>
  stan.output %y : tensor<2x5xf32>
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  // expected-error @below {{'y' has a type, but its operands have none}}
  %y = stan.relu %x : (!stan.pending) -> tensor<2xf32>
  stan.output %x
}
