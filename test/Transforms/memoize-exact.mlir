// --stan-memoize-exact marks the cheapest cut through what depends only on the
// sample and on frozen parameters.

// DEFINE: %{exact} = --stan-infer-shapes --stan-memoize-exact
// RUN: stan-opt %s --stan-freeze=names=..last %{exact} 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=stan.stored

// CHECK: remark: 'last' is frozen, but is computed in every step, as 'drop' draws a new mask
// CHECK: remark: 'last' is frozen, but is computed in every step, as 'norm' uses the statistics

// Layers without parameters come before the cut too. Of two equal cuts, it is
// the later.
// CHECK-LABEL: "pooled"
// CHECK: stan.flatten {{.*}}stan.stored
stan.model "pooled" {
  %x = stan.input {shape = [3, 8, 8]}
  %conv = stan.conv %x {filters = 16, kernel = 3}
  %last = stan.batch_norm %conv
  %pool = stan.avg_pool %last {kernel = 6}
  %flat = stan.flatten %pool
  %head = stan.dense %flat {units = 3}
  stan.output %head
}

// Padding is cheaper to do again than to read.
// CHECK-LABEL: "padded"
// CHECK: %last = {{.*}}stan.stored
stan.model "padded" {
  %x = stan.input {shape = [3, 8, 8]}
  %last = stan.conv %x {filters = 16, kernel = 3}
  %pad = stan.pad %last {before = [2, 2], after = [2, 2]}
  %head = stan.dense %pad {units = 3}
  stan.output %head
}

// A convolution is not, although its result is twice its input.
// CHECK-LABEL: "widened"
// CHECK: %last = {{.*}}stan.stored
stan.model "widened" {
  %x = stan.input {shape = [3, 8, 8]}
  %narrow = stan.conv %x {filters = 32, kernel = 3}
  %last = stan.conv %narrow {filters = 64, kernel = 3, padding = 1}
  %head = stan.dense %last {units = 3}
  stan.output %head
}

// A skip connection crosses the cut.
// CHECK-LABEL: "residual"
// CHECK: %stem = {{.*}}stan.stored
// CHECK: %last = {{.*}}stan.stored
stan.model "residual" {
  %x = stan.input {shape = [3, 8, 8]}
  %stem = stan.conv %x {filters = 16, kernel = 3}
  %last = stan.conv %stem {filters = 16, kernel = 3, padding = 1}
  %trained = stan.conv %last {filters = 16, kernel = 3, padding = 1}
  %sum = stan.add %trained, %stem
  %head = stan.dense %sum {units = 3}
  stan.output %head
}

// Nothing after dropout is stored, nor after the statistics of a batch.
// CHECK-LABEL: "dropped"
// CHECK: %first = {{.*}}stan.stored
stan.model "dropped" {
  %x = stan.input {shape = [100]}
  %first = stan.dense %x {units = 50}
  %drop = stan.dropout %first
  %last = stan.dense %drop {units = 10}
  %head = stan.dense %last {units = 3}
  stan.output %head
}

// CHECK-LABEL: "mixed"
// CHECK: %first = {{.*}}stan.stored
stan.model "mixed" {
  %x = stan.input {shape = [100]}
  %first = stan.dense %x {units = 50}
  %norm = stan.batch_norm %first {use_batch = true}
  %last = stan.dense %norm {units = 10}
  %head = stan.dense %last {units = 3}
  stan.output %head
}

// A table has a row for each sample, which the later value here has not.
// CHECK-LABEL: "sequence"
// CHECK: %last = {{.*}}stan.stored
stan.model "sequence" {
  %x = stan.input {shape = [3, 20]}
  %last = stan.conv %x {filters = 8, kernel = 5}
  %steps = stan.transpose %last {order = [2, 0, 1]}
  %gain = stan.parameter {shape = [8], constant = 1}
  %scaled = stan.mul %steps, %gain
  %head = stan.reduce_sum %scaled {axes = [0]}
  stan.output %head
}

// The layers up to the cut become a step of their own.
// RUN: stan-opt %s --stan-freeze=names=..last %{exact} --stan-expand-layers 2>/dev/null \
// RUN:   | FileCheck %s --check-prefix=STEPS
// STEPS:      stan.step "train"
// STEPS-NEXT:   stan.gather %flat.stored0, %entry_rows
// STEPS:      stan.step "fill"
// STEPS:        %conv = stan.product
// STEPS:        stan.scatter %flat.stored0

// RUN: not stan-opt %s %{exact} 2>&1 | FileCheck %s --check-prefix=TRAINED
// TRAINED: error: --memoize exact has nothing to store, as 'conv' is trained
