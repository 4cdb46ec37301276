// --stank-place-barriers marks the stages of a GPU's stack that may overlap
// those before them, as neither writes what the other uses.

// RUN: stan-opt %s --stank-place-barriers | FileCheck %s

#gpu = #stan.target<backend = cuda, precision = fp32, units = 4, shared_bytes = 65536>
!row = !stank.buffer<shared, f32, <4x64>>

stank.program "p" attributes {target = #gpu, batch_size = 4, details = {}} {
  stank.step "train" {
    // "write b" needs no barrier. "read a" waits for its writer, and "write c"
    // for the reader of the bytes that `c` takes over from `a`.
    // CHECK: stank.stack attributes {overlaps = array<i1: false, true, false, false>
    stank.stack attributes {shared_bytes = 512} {
      %a = stank.buffer "a" {offset = 0} : !row
      %b = stank.buffer "b" {offset = 256} : !row
      %c = stank.buffer "c" {offset = 0} : !row
      stank.map "write a" <4x64> attributes {summary = ""} {
      ^bb0(%n: i32, %i: i32):
        %0 = arith.constant 1.0 : f32
        stank.store %0, %a[%n, %i] : !row
      }
      stank.map "write b" <4x64> attributes {summary = ""} {
      ^bb0(%n: i32, %i: i32):
        %0 = arith.constant 1.0 : f32
        stank.store %0, %b[%n, %i] : !row
      }
      stank.map "read a" <4x64> attributes {summary = ""} {
      ^bb0(%n: i32, %i: i32):
        %0 = stank.load %a[%n, %i] : !row
      }
      stank.map "write c" <4x64> attributes {summary = ""} {
      ^bb0(%n: i32, %i: i32):
        %0 = arith.constant 1.0 : f32
        stank.store %0, %c[%n, %i] : !row
      }
    }
  }
}
