// --stan-apply-optimizer turns each `stan.gradient` into PyTorch's update.
// Every hyperparameter is a feed, so that none is compiled in.

// RUN: stan-opt %s --stan-infer-shapes --stan-expand-layers --stan-differentiate -o %t

stan.model "m" {
  stan.recipe {optimizer = "nesterov", lr = 0.123}
  %x = stan.input {shape = [4]}
  %fc = stan.dense %x {units = 3, bias = false}
  stan.output %fc
}

// RUN: stan-opt %t --stan-apply-optimizer=optimizer=sgd | FileCheck %s --check-prefixes=MOMENTUM,SGD
// Without the option, the recipe decides.
// RUN: stan-opt %t --stan-apply-optimizer | FileCheck %s --check-prefixes=MOMENTUM,NESTEROV
// MOMENTUM:      %lr = stan.feed
// MOMENTUM:      %fc.weight.momentum = stan.variable {role = "optimizer"} : tensor<3x4xf32>
// MOMENTUM:      %[[DECAY:.*]] = stan.mul %weight_decay, %fc.weight
// MOMENTUM-NEXT: %[[G:.*]] = stan.add %fc.weight.grad, %[[DECAY]]
// MOMENTUM-NEXT: %[[KEPT:.*]] = stan.mul %momentum, %fc.weight.momentum
// MOMENTUM-NEXT: %[[V:.*]] = stan.add %[[KEPT]], %[[G]]
// MOMENTUM-NEXT: stan.assign %fc.weight.momentum, %[[V]]
// SGD-NEXT:      %[[STEP:.*]] = stan.mul %lr, %[[V]]
// NESTEROV-NEXT: %[[AHEAD:.*]] = stan.mul %momentum, %[[V]]
// NESTEROV-NEXT: %[[BOTH:.*]] = stan.add %[[G]], %[[AHEAD]]
// NESTEROV-NEXT: %[[STEP:.*]] = stan.mul %lr, %[[BOTH]]
// MOMENTUM-NEXT: %[[NEW:.*]] = stan.sub %fc.weight, %[[STEP]]
// MOMENTUM-NEXT: stan.assign %fc.weight, %[[NEW]]
// MOMENTUM-NOT:  stan.gradient

// Adam decays through its moments, and AdamW past them.
// RUN: stan-opt %t --stan-apply-optimizer=optimizer=adam | FileCheck %s --check-prefixes=MOMENTS,ADAM
// RUN: stan-opt %t --stan-apply-optimizer=optimizer=adamw | FileCheck %s --check-prefixes=MOMENTS,ADAMW
// MOMENTS: %[[DECAY:.*]] = stan.mul %weight_decay, %fc.weight
// ADAM:    stan.add {{.*}}, %[[DECAY]]
// MOMENTS: stan.assign %fc.weight.mean,
// MOMENTS: stan.assign %fc.weight.square,
// MOMENTS: stan.div
// ADAMW:   stan.add {{.*}}, %[[DECAY]]
// MOMENTS: stan.assign %fc.weight,

// Penalties cost nothing unless they are asked for, and come before the moments.
// RUN: stan-opt %t --stan-apply-optimizer | not grep -E 'l1|l2'
// RUN: stan-opt %t --stan-apply-optimizer="optimizer=adamw settings=l1_decay,fc.weight.l2" \
// RUN:   | FileCheck %s --check-prefix=PENALTY --implicit-check-not=fc.bias.l2
// PENALTY: stan.neg %l1_decay
// PENALTY: stan.mul %fc.weight.l2, %fc.weight
// PENALTY: stan.assign %fc.weight.mean,

// RUN: not stan-opt %t --stan-apply-optimizer=optimizer=adamm 2>&1 | FileCheck %s --check-prefix=TYPO
// TYPO: error: there is no optimizer 'adamm'; did you mean 'adam'?
