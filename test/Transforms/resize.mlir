// --stan-resize sets the widths of layers, and pads them to serve narrower ones.

stan.model "m" {
  %x = stan.input {shape = [1, 8, 8]}
  %conv = stan.conv %x {filters = 4, kernel = 3}
  %pool = stan.max_pool %conv {kernel = 2}
  %hidden = stan.dense %pool {units = 5}
  %sigmoid = stan.sigmoid %hidden
  %second = stan.dense %sigmoid {units = 6}
  %norm = stan.layer_norm %second
  %last = stan.dense %norm {units = 3}
  stan.output %last
}

// Only what makes something of a zero needs a mask.
// RUN: stan-opt %s --stan-resize="sizes=conv.filters=16,hidden.units=32 padded=conv.filters,hidden.units" \
// RUN:   | FileCheck %s --implicit-check-not=stan.mul
// CHECK:      %conv = stan.conv %x {filters = 16,
// CHECK:      %hidden.mask = stan.parameter {frozen = true, shape = [32]}
// CHECK-NEXT: %hidden = stan.dense %pool {units = 32}
// CHECK:      %sigmoid.masked = stan.mul %sigmoid, %hidden.mask
// CHECK-NEXT: %second = stan.dense %sigmoid.masked

// RUN: not stan-opt %s --stan-resize="padded=second.units" 2>&1 | FileCheck %s --check-prefix=MIXED
// MIXED: 'second' cannot be padded
// RUN: not stan-opt %s --stan-resize="sizes=hiden.units=3" 2>&1 | FileCheck %s --check-prefix=NAME
// NAME: there is no size 'hiden.units'; did you mean 'hidden.units'?
// RUN: not stan-opt %s --stan-resize="sizes=hidden.units=0" 2>&1 | FileCheck %s --check-prefix=ZERO
// ZERO: 'hidden' needs a size from 1 to 2^24
