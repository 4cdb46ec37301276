// What is wrong with a model as a whole, or with its recipe.

// RUN: stan-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{the model has format version 2, but this STAN reads up to 1; upgrade it}}
stan.model "m" attributes {version = 2} {
  %x = stan.input {shape = [4]}
  stan.output %x
}

// -----

// expected-error @below {{the model has no 'stan.input'}}
stan.model "m" {
  %y = stan.constant {value = 1}
  stan.output %y
}

// -----

// expected-error @below {{the model has no 'stan.output'}}
stan.model "m" {
  %x = stan.input {shape = [4]}
}

// -----

stan.model "m" {
  // expected-note @below {{the first is here}}
  %x = stan.input {shape = [4]}
  // expected-error @below {{a model can have only one 'stan.input'}}
  %y = stan.input {shape = [4]}
  stan.output %y
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  // expected-note @below {{the first is here}}
  stan.output %x
  // expected-error @below {{a model can have only one 'stan.output'}}
  stan.output %x
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  // expected-note @below {{the first is here}}
  %labels = stan.labels
  // expected-error @below {{a model can have only one 'stan.labels' or 'stan.targets'}}
  %targets = stan.targets {shape = [4]}
  stan.output %x
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  // expected-note @below {{the first is here}}
  stan.recipe
  // expected-error @below {{a model can have only one 'stan.recipe'}}
  stan.recipe
  stan.output %x
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  // expected-error @below {{'lr' is not a layer}}
  %lr = stan.feed : tensor<f32>
  stan.output %x
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  // expected-error @below {{such as %layer1}}
  %0 = stan.dense %x {units = 4}
  stan.output %x
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  // expected-note @below {{it is first used here}}
  %fc = stan.dense %x {units = 4}
  // expected-error @below {{the name 'fc' is taken}}
  %y = stan.dense "fc" %fc {units = 4}
  stan.output %y
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  // expected-note @below {{it is first used here}}
  %y = stan.dense %x {units = 4}
  // expected-error @below {{the name 'y.bias' is taken}}
  %y.bias = stan.parameter {shape = [4]}
  stan.output %y
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  // expected-error @below {{a recipe has no 'epoch'; did you mean 'epochs'?}}
  stan.recipe {epoch = 3}
  stan.output %x
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  // expected-error @below {{the recipe's 'momentum' must be at least 0 and below 1, but is 1}}
  stan.recipe {momentum = 1}
  stan.output %x
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  // expected-error @below {{the recipe's 'optimizer' must be one of sgd, nesterov, adam, adamw, adagrad,}}
  stan.recipe {optimizer = "lion"}
  stan.output %x
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  // expected-error @below {{the recipe's 'lr_warmup' must be a whole number of steps, or a share of the run below 1}}
  stan.recipe {lr_warmup = 1.5}
  stan.output %x
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  // expected-error @below {{the recipe's 'epsilon' must be a finite number above 0}}
  stan.recipe {epsilon = 0.0}
  stan.output %x
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  // expected-error @below {{the recipe's 'lr_milestones' must be a rising list}}
  stan.recipe {lr_milestones = [20, 10]}
  stan.output %x
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  // expected-error @below {{the recipe's 'batch_size' must be a whole number from 1 to 2^24, but is true}}
  stan.recipe {batch_size = true}
  stan.output %x
}

// -----

// Every flag of the trainer's recipe is a key.
stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  stan.recipe {split_seed = 1, no_shuffle = true, drop_last = false, lr_milestones = 10}
  stan.output %x
}

// -----

stan.model "m" {
  %x = stan.input {shape = [4, 6, 6]}
  // expected-error @below {{a recipe takes 'epochs' or 'steps', not both}}
  stan.recipe {epochs = 1, steps = 1}
  stan.output %x
}
