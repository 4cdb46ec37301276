// `..NAME` finds a recurrent layer through the slices that order its gates, as
// an imported one has them.

// RUN: stan-opt %s --stan-freeze=names=..rnn | FileCheck %s
// CHECK: %vectors = stan.embedding {{.*}}frozen = true
// CHECK: %logits = stan.dense %h {units = 4}

stan.model "m" {
  %text = stan.input {shape = [3], tokens = 9}
  %vectors = stan.embedding %text {units = 2}
  %rnn.weight = stan.parameter {shape = [8, 2]}
  %head = stan.slice %rnn.weight {axis = 0, start = 0, stop = 2}
  %tail = stan.slice %rnn.weight {axis = 0, start = 2, stop = 8}
  %gates = stan.concat %tail, %head {axis = 0}
  %bias = stan.parameter {shape = [8]}
  %node = stan.lstm %vectors, %gates, %gates, %bias, %bias {units = 2}
  %h = stan.last_hidden %node
  %logits = stan.dense %h {units = 4}
  stan.output %logits
}
