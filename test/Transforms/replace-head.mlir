// --stan-replace-head ends a model with a new dense layer.

// RUN: stan-opt %s --stan-replace-head=units=7 | FileCheck %s

// The old one goes, with its parameters and all after it.
// CHECK-LABEL: "classifier"
// CHECK-NEXT: stan.input
// CHECK-NEXT: %hidden = stan.dense
// CHECK-NEXT: %head = stan.dense %hidden {units = 7}
// CHECK-NEXT: stan.output %head{{$}}
stan.model "classifier" {
  %x = stan.input {shape = [8]}
  %hidden = stan.dense %x {units = 6}
  %w = stan.parameter {shape = [6, 3]}
  %b = stan.parameter {shape = [3]}
  %product = stan.matmul %hidden, %w
  %logits = stan.add %b, %product
  %chances = stan.softmax %logits
  %labels = stan.labels
  %loss = stan.cross_entropy %logits, %labels
  stan.output %chances, %loss
}

// A backbone that has none keeps its layers.
// CHECK-LABEL: "backbone"
// CHECK: %head = stan.dense %flat {units = 7}
stan.model "backbone" {
  %x = stan.input {shape = [3, 8, 8]}
  %conv = stan.conv %x {filters = 4, kernel = 3}
  %flat = stan.flatten %conv
  stan.output %flat
}

// CHECK-LABEL: "multilabel"
// CHECK: %head = stan.dense %x {units = 7}
stan.model "multilabel" {
  %x = stan.input {shape = [8]}
  %fc = stan.dense %x {units = 3}
  %p = stan.sigmoid %fc
  %column = stan.reshape %p {shape = [0, 3, 1]}
  %row = stan.transpose %column {order = [0, 2, 1]}
  stan.output %row
}
