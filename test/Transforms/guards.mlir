// How each guard's entries are stored, and where their traffic goes.

// DEFINE: %{cuda} = --stan-pipeline="device=cuda algorithm=resident" | stan-translate --to-cuda
// RUN: stan-opt %s --stan-memoize=guard=lite %{cuda} | FileCheck %s --check-prefix=LITE
// RUN: stan-opt %s --stan-memoize=guard=counter %{cuda} | FileCheck %s --check-prefix=COUNTER
// RUN: stan-opt %s --stan-memoize=guard=corr %{cuda} | FileCheck %s --check-prefix=CORR

// 16 x 8 x 8 entries take 128 bytes at one bit each, and 256 at two.
// LITE: using conv_staunch = Buffer<Bits<1>, Space::Entries
// LITE: struct ConvRecallStage : OccasionalMap
// LITE: stream.stack<{{.*}}ConvRecallStage>,{{[[:space:]]+}}ConvStage, ConvRecordStage
// LITE: "entry_row_bytes": 128,
// COUNTER: using conv_counter = Buffer<Bits<2>, Space::Entries
// COUNTER: "entry_row_bytes": 256,

// Rewriting five tables would hold up the stack.
// CORR: stream.stack<
// CORR: stream.launch<
// CORR: ConvRecordStage>
// CORR: "guard": "corr"
stan.model "net" {
  %x = stan.input {shape = [8, 10, 10]}
  %conv = stan.conv %x {filters = 16, kernel = 3}
  %relu = stan.relu %conv
  %logits = stan.dense %relu {units = 10}
  stan.output %logits
}
