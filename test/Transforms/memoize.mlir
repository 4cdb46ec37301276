// --stan-memoize marks the layers to guard. expand-layers.mlir shows what a
// guard becomes.

// RUN: split-file %s %t

// By default it guards every convolution, less those that opt out. An entry is
// only right for the input it was measured on, so dropout upstream of a guard
// keeps its mask for a period.
// RUN: stan-opt %t/convolutions.mlir --stan-memoize \
// RUN:   | FileCheck %s --check-prefix=CONV --implicit-check-not=guard --implicit-check-not=steady
// CONV: %before = stan.dropout %x {steady}
// CONV: %conv1 = {{.*}} guard = #stan.guard<last>

// `layers` overrides all else.
// RUN: stan-opt %t/convolutions.mlir --stan-memoize=layers=conv2,fc \
// RUN:   | FileCheck %s --check-prefix=NAMED --implicit-check-not=guard
// NAMED: %conv2 = {{.*}} guard = #stan.guard<last>
// NAMED: %after = stan.dropout %conv2 {steady}
// NAMED: %fc = {{.*}}guard = #stan.guard<last>

// RUN: not stan-opt %t/convolutions.mlir --stan-memoize=layers=conv3 2>&1 | FileCheck %s --check-prefix=TYPO
// TYPO: error: there is no convolution or dense layer 'conv3'; did you mean 'conv1'?

//--- convolutions.mlir
stan.model "m" {
  %x = stan.input {shape = [1, 8, 8]}
  %before = stan.dropout %x
  %conv1 = stan.conv %before {filters = 4, kernel = 3}
  %conv2 = stan.conv %conv1 {filters = 4, kernel = 3, memo = false}
  %after = stan.dropout %conv2
  %fc = stan.dense %after {units = 3}
  stan.output %fc
}

//--- dense.mlir
// Without convolutions it guards the hidden dense layers.
// RUN: stan-opt %t/dense.mlir --stan-memoize | FileCheck %s --check-prefix=DENSE --implicit-check-not=guard
// DENSE: %hidden = {{.*}}guard = #stan.guard<last>
stan.model "m" {
  %x = stan.input {shape = [8]}
  %hidden = stan.dense %x {units = 4}
  %last = stan.dense %hidden {units = 3}
  stan.output %last
}

//--- marked.mlir
// If any layer has `memo = true`, only those are guarded.
// RUN: stan-opt %t/marked.mlir --stan-memoize | FileCheck %s --check-prefix=MARKED --implicit-check-not=guard
// MARKED: %fc = {{.*}}guard = #stan.guard<last>
stan.model "m" {
  %x = stan.input {shape = [1, 8, 8]}
  %conv = stan.conv %x {filters = 4, kernel = 3}
  %fc = stan.dense %conv {units = 3, memo = true}
  stan.output %fc
}

//--- nothing.mlir
// RUN: stan-opt %t/nothing.mlir --stan-memoize --verify-diagnostics
// expected-error @below {{there is no convolution or hidden dense layer to memoize}}
stan.model "m" {
  %x = stan.input {shape = [8]}
  %fc = stan.dense %x {units = 3}
  stan.output %fc
}
