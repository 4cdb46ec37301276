// What is printed parses again, to the same text, from the generic form too.

// RUN: stan-opt %s -o %t
// RUN: FileCheck %s < %t
// RUN: stan-opt %t | diff %t -
// RUN: stan-opt %s --mlir-print-op-generic | stan-opt | diff %t -

// CHECK-LABEL: stan.model "every layer"
stan.model "every layer" attributes {version = 1} {
  // CHECK-NEXT: stan.recipe {lr = 1.000000e-03 : f64, lr_milestones = [5.000000e-01, 100], optimizer = "adam"}
  stan.recipe {optimizer = "adam", lr = 1.0e-3, lr_milestones = [0.5, 100]}
  // CHECK-NEXT: %image = stan.input {mean = "channel", scale = [1, 2, 0.5], shape = [3, 16, 16]}
  %image = stan.input {shape = [3, 16, 16], mean = "channel", scale = [1, 2, 0.5]}
  // CHECK-NEXT: %conv = stan.conv %image {bias = false, dilation = 2, filters = 6, groups = 3,
  // CHECK-SAME:   kernel = [3, 1], memo = true, padding = "same", stride = [1, 2], weight = {normal = "he"}}
  %conv = stan.conv %image {filters = 6, kernel = [3, 1], stride = [1, 2], dilation = 2, groups = 3,
                            padding = "same", weight = {normal = "he"}, bias = false, memo = true}
  // CHECK-NEXT: %max = stan.max_pool %conv {ceil = true, kernel = 2}
  %max = stan.max_pool %conv {kernel = 2, ceil = true}
  // CHECK-NEXT: %avg = stan.avg_pool %max {count_padding = false, kernel = 2, padding = [1, 0, 0, 1]}
  %avg = stan.avg_pool %max {kernel = 2, padding = [1, 0, 0, 1], count_padding = false}
  // CHECK-NEXT: %lrn = stan.lrn %avg {size = 3, within_channel = true}
  %lrn = stan.lrn %avg {size = 3, within_channel = true}
  // CHECK-NEXT: %drop = stan.dropout %lrn {rate = 0.25}
  %drop = stan.dropout %lrn {rate = 0.25}
  // CHECK-NEXT: %flat = stan.flatten %drop
  %flat = stan.flatten %drop
  // CHECK-NEXT: %w = stan.parameter {shape = [4, 48], uniform = "glorot"}
  %w = stan.parameter {shape = [4, 48], uniform = "glorot"}
  // CHECK-NEXT: %fc = stan.dense %flat, %w {units = 4}
  %fc = stan.dense %flat, %w {units = 4}
  // CHECK-NEXT: %half = stan.constant {value = 0.5}
  %half = stan.constant {value = 0.5}
  // CHECK-NEXT: %scaled = stan.mul %fc, %half
  %scaled = stan.mul %fc, %half
  // CHECK-NEXT: %p = stan.softmax %scaled
  %p = stan.softmax %scaled
  // CHECK-NEXT: %labels = stan.labels{{$}}
  %labels = stan.labels
  // CHECK-NEXT: %entropy = stan.cross_entropy %scaled, %labels
  %entropy = stan.cross_entropy %scaled, %labels
  // CHECK-NEXT: %error = stan.squared_error %p, %labels
  %error = stan.squared_error %p, %labels
  // CHECK-NEXT: %loss = stan.add %entropy, %error
  %loss = stan.add %entropy, %error
  // CHECK-NEXT: stan.output %p, %loss
  stan.output %p, %loss
}

// A name that a result cannot spell is kept as a string.
// CHECK-LABEL: stan.model "names"
stan.model "names" {
  // CHECK-NEXT: %0 = stan.input {shape
  %0 = stan.input {shape = [4]}
  // CHECK-NEXT: %block.1.fc = stan.dense %0
  %block.1.fc = stan.dense %0 {units = 4}
  // CHECK-NEXT: stan.dense "classifier/fc"
  %1 = stan.dense "classifier/fc" %block.1.fc {units = 4}
  // CHECK-NEXT: stan.dense "a\22; */ <b>$(x)"
  %2 = stan.dense "a\"; */ <b>$(x)" %1 {units = 4}
  // CHECK-NEXT: stan.dense "7"
  %3 = stan.dense "7" %2 {units = 4}
  // CHECK-NEXT: stan.dense "two\0Alines \C3\A9"
  %4 = stan.dense "two\nlines é" %3 {units = 4}

  // Layers without parameters or settings may share a name.
  // CHECK-NEXT: %relu = stan.relu %
  // CHECK-NEXT: %relu_{{[0-9]+}} = stan.relu "relu" %relu
  %5 = stan.relu "relu" %4
  %6 = stan.relu "relu" %5
  stan.output %6
}

// One type stands for all, where they agree.
// CHECK-LABEL: stan.model "types"
stan.model "types" {
  // CHECK: stan.dense %x {units = 3} : (tensor<2x4xf32>) -> tensor<2x3xf32>
  // CHECK: stan.tanh %fc : tensor<2x3xf32>
  %x = stan.input {shape = [4]} : tensor<2x4xf32>
  %fc = stan.dense %x {units = 3} : (tensor<2x4xf32>) -> tensor<2x3xf32>
  %y = stan.tanh %fc : (tensor<2x3xf32>) -> tensor<2x3xf32>
  stan.output %y : tensor<2x3xf32>
}
