// The manifest says what the outputs mean, and whether training has batch statistics.

// RUN: stan-opt %s --stan-pipeline | stan-translate --to-cpp | FileCheck %s --check-prefix=PLAIN
// RUN: stan-opt %s --stan-freeze=names=norm --stan-pipeline=loss=binary-cross-entropy | stan-translate --to-cpp \
// RUN:   | FileCheck %s --check-prefix=BINARY --implicit-check-not=batch_statistics

// PLAIN: "batch_statistics": true
// PLAIN: "target": {"class_logits": true, "classes": 3, "kind": "labels"}
// BINARY: "target": {"binary": "logits", "kind": "values", "shape": [3]}
stan.model "m" {
  %x = stan.input {shape = [4]}
  %norm = stan.batch_norm %x
  %fc = stan.dense %norm {units = 3}
  stan.output %fc
}
