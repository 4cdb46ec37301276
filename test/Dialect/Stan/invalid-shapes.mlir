// A shape that does not fit is reported at the layer, with a note at its input.

// RUN: stan-opt %s --stan-infer-shapes=batch-size=2 --split-input-file --verify-diagnostics

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  // expected-note @below {{the input comes from 'pool'}}
  %pool = stan.max_pool %x {kernel = 2}
  // expected-error @below {{'y' has a 5x5 kernel, but its padded input is only 3x3}}
  %y = stan.conv %pool {filters = 4, kernel = 5}
  stan.output %y
}

// -----

stan.model "m" {
  // expected-note @below {{the input comes from 'x'}}
  %x = stan.input {shape = [4, 6, 6]}
  // expected-error @below {{'y' has a 7x3 kernel, but its padded input is only 6x6}}
  %y = stan.conv %x {filters = 4, kernel = 3, dilation = [3, 1]}
  stan.output %y
}

// -----

stan.model "m" {
  // expected-note @below {{the input comes from 'x'}}
  %x = stan.input {shape = [4]}
  // expected-error @below {{'y' needs images (batch x channels x height x width, or x length), but its input is 2x4}}
  %y = stan.conv %x {filters = 4, kernel = 1}
  stan.output %y
}

// -----

stan.model "m" {
  // expected-note @below {{the input comes from 'x'}}
  %x = stan.input {shape = [4, 6, 6]}
  // expected-error @below {{'y' has 3 groups, which do not divide its input's 4 channels}}
  %y = stan.conv %x {filters = 6, kernel = 1, groups = 3}
  stan.output %y
}

// -----

stan.model "m" {
  // expected-note @below {{the input comes from 'x'}}
  %x = stan.input {shape = [4, 6, 6]}
  // expected-error @below {{'y' is too large: the limits are 2^20 taps}}
  %y = stan.conv %x {filters = 1, kernel = 2000, padding = "same"}
  stan.output %y
}

// -----

stan.model "m" {
  // expected-note @below {{the input comes from 'x'}}
  %x = stan.input {shape = [4, 6, 6]}
  // expected-error @below {{'y' has a window of over 2^20 taps}}
  %y = stan.lrn %x {size = 2000, within_channel = true}
  stan.output %y
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  // expected-error @below {{'y' needs less padding than its 2x2 kernel, or some windows would be empty}}
  %y = stan.max_pool %x {kernel = 2, padding = 2}
  stan.output %y
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  // expected-note @below {{the input comes from 'w'}}
  %w = stan.parameter {shape = [3, 100]}
  // expected-error @below {{'y' needs a weight of 3x144, but is given 3x100}}
  %y = stan.dense %x, %w {units = 3}
  stan.output %y
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  %w = stan.parameter {shape = [3, 144]}
  // expected-note @below {{the input comes from 'b'}}
  %b = stan.parameter {shape = [4]}
  // expected-error @below {{'y' needs a bias of 3, but is given 4}}
  %y = stan.dense %x, %w, %b {units = 3}
  stan.output %y
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  // expected-note @below {{the input comes from here}}
  %0 = stan.constant {value = 1}
  // expected-error @below {{'y' needs a batch of samples, but its input is a scalar}}
  %y = stan.dense %0 {units = 3}
  stan.output %y
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  // expected-note @below {{the input comes from 'gain'}}
  %gain = stan.parameter {shape = [4]}
  // expected-error @below {{'y' cannot broadcast 2x4x6x6 with 4}}
  %y = stan.mul %x, %gain
  stan.output %y
}

// -----

stan.model "m" {
  %x = stan.input {shape = [6]}
  // expected-note @below {{'fill'}}
  %fill = stan.parameter {shape = [4]}
  // expected-error @below {{x6 with 4}}
  %y = stan.where %x, %fill, %x
  stan.output %y
}

// -----

stan.model "m" {
  // expected-note @below {{the input comes from 'x'}}
  %x = stan.input {shape = [4, 6, 6]}
  %labels = stan.labels
  // expected-error @below {{'y' needs a score for each class (batch x classes), but its input is 2x4x6x6}}
  %y = stan.cross_entropy %x, %labels
  stan.output %y
}

// -----

stan.model "m" {
  // expected-note @below {{the input comes from 'x'}}
  %x = stan.input {shape = [4]}
  // expected-error @below {{'y' needs 'stan.labels' as its second operand}}
  %y = stan.cross_entropy %x, %x
  stan.output %y
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  // expected-note @below {{the input comes from 'targets'}}
  %targets = stan.targets {shape = [3]}
  // expected-error @below {{'y' compares 2x4x6x6 with 2x3}}
  %y = stan.squared_error %x, %targets
  stan.output %y
}

// -----

stan.model "m" {
  // expected-error @below {{'x' has a result of 2x2000x2000x2000, but the limit is 2^31 elements}}
  %x = stan.input {shape = [2000, 2000, 2000]}
  stan.output %x
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  // expected-error @below {{'y' has a weight of 16000000x144, but the limit is 2^31 elements}}
  %y = stan.dense %x {units = 16000000}
  stan.output %y
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  %y = stan.parameter {shape = [3]}
  // expected-error @below {{needs a prediction for each sample, but is given 3}}
  stan.output %y
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  // expected-error @below {{needs one loss for each sample, but is given 2x4x6x6}}
  stan.output %x, %x
}

// -----

stan.model "m" {
  // expected-note @below {{the input comes from 'x'}}
  %x = stan.input {shape = [4, 6, 6]}
  // expected-error @below {{'y' cannot reshape 2x4x6x6 to}}
  %y = stan.reshape %x {shape = [0, 5, -1]}
  stan.output %y
}
