// --stan-expand-layers declares the model's storage, and writes the layers out
// in primitives twice: to train, and to evaluate.

// RUN: stan-opt %s --stan-infer-shapes --stan-expand-layers | FileCheck %s
// RUN: stan-opt %s --stan-memoize --stan-infer-shapes --stan-expand-layers | FileCheck %s --check-prefix=MEMO

stan.model "m" {
  stan.recipe {batch_size = 2}
  %x = stan.input {shape = [1, 6, 6]}
  %conv = stan.conv %x {filters = 4, kernel = 3}
  %pool = stan.max_pool %conv {kernel = 2}
  %drop = stan.dropout %pool {rate = 0.25}
  %fc = stan.dense %drop {units = 3, bias = false}
  stan.output %fc
}

// A dense layer reads images as they lie, so its weight takes their shape.
// CHECK-DAG: %conv.weight = stan.parameter {{.*}} : tensor<4x1x3x3xf32>
// CHECK-DAG: %conv.bias = stan.parameter {{.*}} : tensor<4xf32>
// CHECK-DAG: %fc.weight = stan.parameter {{.*}}stored_shape = [3, 16]{{.*}} : tensor<3x4x2x2xf32>

// The data set is a table, and a layer's setting is fed at run time.
// CHECK-DAG: %x = stan.table {{.*}} : tensor<?x1x6x6xf32>
// CHECK-DAG: %drop.rate = stan.feed

// CHECK-LABEL: stan.step "train"
// CHECK:         stan.gather %x, %sample_rows
// CHECK:         %[[DOT:.*]] = stan.product {{.*}}, %conv.weight {role = #stan.role<forward>, window =
// CHECK:         %[[BIAS:.*]] = stan.broadcast %conv.bias
// CHECK:         stan.add {{.*}}%[[DOT]], %[[BIAS]]
// CHECK:         stan.window_max
// CHECK:         stan.random
// CHECK:         stan.product {{.*}}, %fc.weight {role = #stan.role<forward>}
// CHECK:         stan.minimize %{{.*}}, %sample_weights

// Evaluation drops nothing and trains nothing, but it counts right answers.
// CHECK-LABEL: stan.step "evaluate"
// CHECK-NOT:     stan.random
// CHECK:         stan.product {{.*}}, %fc.weight
// CHECK-DAG:     stan.assign %output
// CHECK-DAG:     stan.assign %correct
// CHECK-NOT:     stan.minimize

// A guard sits between the product and the bias, in training only.
// MEMO:       %conv.entries = stan.table {{.*}}role = "entries"} : tensor<?x4x4x4xf32>
// MEMO-LABEL: stan.step "train"
// MEMO-DAG:     %[[DOT:.*]] = stan.product {{.*}}, %conv.weight
// MEMO-DAG:     %[[ENTRY:.*]] = stan.gather {{.*}}%conv.entries, %entry_rows
// MEMO-DAG:     stan.less {{.*}}%[[ENTRY]], %memo_threshold
// MEMO:         %[[USED:.*]]:2 = stan.reuse {{.*}}, %conv.recall, %[[DOT]]
// MEMO:         stan.scatter %conv.entries
// MEMO:         stan.add {{.*}}%[[USED]]#0, %
// MEMO-LABEL: stan.step "evaluate"
// MEMO-NOT:     %conv.entries
