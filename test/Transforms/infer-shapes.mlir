// --stan-infer-shapes fixes the batch size, types every layer, and adds a loss
// where there is none. Dialect/Stan/shapes.mlir has each layer's rule.

// RUN: stan-opt %s --stan-infer-shapes --verify-diagnostics | FileCheck %s
// RUN: stan-opt %s --stan-infer-shapes="batch-size=5 loss=mse" --verify-diagnostics \
// RUN:   | FileCheck %s --check-prefix=FLAGS

// The default is a batch of 64 and cross-entropy, which takes the logits from
// under a final softmax. Squared error gets targets of the prediction's shape.
// CHECK-LABEL: stan.model "no loss"
// CHECK:         %[[LABELS:.*]] = stan.labels : tensor<64xi32>
// CHECK:         %loss = stan.cross_entropy %fc, %[[LABELS]]
// CHECK:         stan.output %p, %loss
// FLAGS-LABEL: stan.model "no loss"
// FLAGS:         %[[TARGETS:.*]] = stan.targets {shape = [3]} : tensor<5x3xf32>
// FLAGS:         %loss = stan.squared_error %p, %[[TARGETS]]
stan.model "no loss" {
  %x = stan.input {shape = [4]}
  %fc = stan.dense %x {units = 3}
  %p = stan.softmax %fc
  stan.output %p
}

// The options override the recipe, and replace the model's own loss.
// CHECK-LABEL: stan.model "own loss"
// CHECK:         stan.output %fc, %own : (tensor<8x3xf32>, tensor<8xf32>)
// FLAGS-LABEL: stan.model "own loss"
// FLAGS-NOT:     stan.cross_entropy
// FLAGS:         stan.output %fc, %loss : (tensor<5x3xf32>, tensor<5xf32>)
stan.model "own loss" {
  stan.recipe {batch_size = 8}
  %x = stan.input {shape = [4]}
  %fc = stan.dense %x {units = 3}
  // expected-warning @below {{nothing uses this layer's result}}
  %forgotten = stan.relu %fc
  %labels = stan.labels
  %own = stan.cross_entropy %fc, %labels
  stan.output %fc, %own
}
