// What is printed parses again, to the same text, from the generic form too.

// RUN: stan-opt %s -o %t
// RUN: FileCheck %s < %t
// RUN: stan-opt %t | diff %t -
// RUN: stan-opt %s --mlir-print-op-generic | stan-opt | diff %t -

#gpu = #stan.target<backend = cuda, precision = bf16, units = 4, shared_bytes = 65536, libraries = true>
!rows = !stank.buffer<arena, bf16, <4x6, lanes 1, pitch 8>>
!weights = !stank.buffer<state, bf16, <6x6, lanes 1, pitch 8>>
!fetched = !stank.buffer<shared, bf16, <1x7x8, lanes 2, pitch 8>>

// CHECK-LABEL: stank.program "p"
stank.program "p" attributes {target = #gpu, batch_size = 4, details = {}} {
  // CHECK: %fc.weight = stank.buffer "fc.weight" {offset = 256 : i64} : !stank.buffer<state, bf16, <6x6, lanes 1, pitch 8>>
  // CHECK: %key = stank.buffer "key" : !stank.buffer<feed, i32, <>>
  %w = stank.buffer "fc.weight" {offset = 256} : !weights
  %key = stank.buffer "key" : !stank.buffer<feed, i32, <>>
  stank.step "train" {
    %x = stank.buffer "x" : !rows
    %y = stank.buffer "y" : !rows

    // CHECK: stank.launch {
    // CHECK:   stank.map "noise" <4x6, lanes 1, pitch 8>
    // CHECK:     %[[KEY:.*]] = stank.load %key[] : <feed, i32, <>>
    // CHECK:     %[[NOISE:.*]] = stank.uniform %[[KEY]], %[[KEY]], %arg0, %arg1
    // CHECK:     stank.store %[[NOISE]], %x[%arg0, %arg1] if %true
    stank.launch {
      stank.map "noise" <4x6, lanes 1, pitch 8> attributes {summary = ""} {
      ^bb0(%n: i32, %c: i32):
        %k = stank.load %key[] : <feed, i32, <>>
        %v = stank.uniform %k, %k, %n, %c
        %true = arith.constant true
        stank.store %v, %x[%n, %c] if %true : !rows
      }
    }

    // CHECK: stank.call "library" <forward> %x, %fc.weight -> %y {algorithm = #stan.algorithm<cublas>
    stank.call "library" <forward> %x, %w -> %y {algorithm = #stan.algorithm<cublas>, summary = ""}
        : !rows, !weights -> !rows

    // CHECK: stank.stack attributes {shared_bytes = 128 : i64} {
    // CHECK:   stank.fetch "fetch" %fc.weight -> %copy
    // CHECK:   stank.product "fc" <forward> %x, %copy -> <4x6, lanes 1, pitch 8> {algorithm = #stan.algorithm<resident [16, 8]>
    // CHECK:     stank.loop 3 from %arg0 : (f32) -> f32 {
    // CHECK:   stank.reduce "sum" <sum> <4> over <6, lanes 0, pitch 8> attributes {summary = "", team = 2 : i64} term {
    // CHECK:   } epilogue {
    // CHECK:   } skip {
    stank.stack attributes {shared_bytes = 128} {
      %copy = stank.buffer "copy" : !fetched
      stank.fetch "fetch" %w -> %copy : !weights -> !fetched
      stank.product "fc" <forward> %x, %copy -> <4x6, lanes 1, pitch 8>
          {algorithm = #stan.algorithm<resident [16, 8]>, summary = ""} : !rows, !fetched {
      ^bb0(%dot: f32, %n: i32, %c: i32):
        %v = stank.loop 3 from %dot : (f32) -> f32 {
        ^bb0(%i: i32, %total: f32):
          %next = math.exp %total : f32
          stank.yield %next : f32
        }
        stank.store %v, %y[%n, %c] : !rows
      }
      stank.reduce "sum" <sum> <4> over <6, lanes 0, pitch 8> attributes {summary = "", team = 2} term {
      ^bb0(%n: i32, %c: i32):
        %v = stank.load %y[%n, %c] : !rows
        stank.yield %v : f32
      } epilogue {
      ^bb0(%sum: f32, %n: i32):
      } skip {
      ^bb0(%n: i32):
        %false = arith.constant false
        stank.yield %false : i1
      }
    }
  }
}
