// RUN: stan-opt %s --split-input-file --verify-diagnostics --stan-infer-shapes

stan.model "m" {
  // expected-note@+1 {{comes from 'x'}}
  %x = stan.input {shape = [4]}
  // expected-error@+1 {{'y' needs tokens}}
  %y = stan.embedding %x {units = 3}
  stan.output %y
}

// -----

stan.model "m" {
  // expected-error@+1 {{'y' has no split 'characters'; did you mean 'character'?}}
  %y = stan.input {shape = [4], tokens = 5, split = "characters"}
  stan.output %y
}

// -----

stan.model "m" {
  // expected-error@+1 {{'y' holds tokens, so its shape is one length}}
  %y = stan.input {shape = [4, 2], tokens = 5}
  stan.output %y
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 2]}
  // expected-error@+1 {{'y' takes an input, and then perhaps a 'stan.lengths', perhaps h and c}}
  %y = stan.lstm %x, %x {units = 3}
  stan.output %y
}

// -----

stan.model "m" {
  // expected-note@+1 {{comes from 'x'}}
  %x = stan.input {shape = [4]}
  // expected-error@+1 {{'y' needs batch x time x features, but is given 64x4}}
  %y = stan.gru %x {units = 3}
  stan.output %y
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 2]}
  // expected-note@+1 {{comes from 'gru'}}
  %gru = stan.gru %x {units = 3}
  // expected-error@+1 {{'y' needs the result of a 'stan.lstm'}}
  %y = stan.last_cell %gru
  stan.output %y
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 2]}
  %t = stan.targets {shape = [5], tokens = 9}
  // expected-note@+1 {{comes from 'n'}}
  %n = stan.lengths %t
  // expected-error@+1 {{'y' needs a 'stan.lengths' of 4 tokens}}
  %y = stan.attention %x, %x, %x, %n
  stan.output %y
}

// -----

stan.model "m" {
  // expected-note@+1 {{comes from 'x'}}
  %x = stan.input {shape = [4, 6]}
  // expected-error@+1 {{'y' cannot share 6 features among 4 heads}}
  %y = stan.attention %x, %x, %x {heads = 4}
  stan.output %y
}

// -----

stan.model "m" {
  // expected-note@+1 {{comes from 'x'}}
  %x = stan.input {shape = [4, 6]}
  %t = stan.targets {shape = [4], tokens = 9}
  // expected-error@+1 {{'y' needs a logit for each step and token, which is 64x4x9, but is given 64x4x6}}
  %y = stan.sequence_cross_entropy %x, %t
  stan.output %y
}
