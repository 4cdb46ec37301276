// --stank-promote-shared moves what passes between the stages of a stack into
// shared memory, as far as it fits.

// RUN: stan-opt %s --stank-promote-shared | FileCheck %s
// RUN: stan-opt %examples/lenet.mlir --stan-pipeline="device=cuda algorithm=resident" \
// RUN:   | FileCheck %s --check-prefix=RESIDENT

// Where room is short, an epilogue's result takes the place of what it read.
// RUN: stan-opt %examples/cifar10_quick.mlir --stan-memoize \
// RUN:   --stan-pipeline="device=cuda algorithm=resident shared-bytes=232448" | FileCheck %s --check-prefix=HEIR
// HEIR:      stank.buffer "conv1" {offset =
// HEIR-NEXT: stank.buffer "conv1" {offset = [[PLACE:[0-9]+]] {{.*}}<shared
// HEIR-NEXT: stank.buffer "conv1.recall" {offset = [[PLACE]] {{.*}}<shared

#gpu = #stan.target<backend = cuda, precision = fp32, units = 4, shared_bytes = 65536>
!small = !stank.buffer<arena, f32, <4x64>>
!large = !stank.buffer<arena, f32, <4x20000>>

stank.program "p" attributes {target = #gpu, batch_size = 4, details = {}} {
  stank.step "train" {
    // What only this stack uses leaves the arena. What a later launch reads is
    // written to both places. What is too large stays.
    // CHECK-NOT: stank.buffer "passed"
    // CHECK:     %saved = stank.buffer "saved" : !stank.buffer<arena
    // CHECK:     %large = stank.buffer "large" : !stank.buffer<arena
    %passed = stank.buffer "passed" : !small
    %saved = stank.buffer "saved" : !small
    %large = stank.buffer "large" : !large

    // CHECK:     stank.stack attributes {shared_bytes =
    // CHECK-DAG:   %passed = stank.buffer "passed" {offset = {{.*}}<shared
    // CHECK-DAG:   %[[COPY:.*]] = stank.buffer "saved" {offset = {{.*}}<shared
    stank.stack {
      // CHECK:     stank.map "write"
      // CHECK-DAG:   stank.store %{{.*}}, %passed[
      // CHECK-DAG:   stank.store %{{.*}}, %[[COPY]][
      // CHECK-DAG:   stank.store %{{.*}}, %saved[
      // CHECK-DAG:   stank.store %{{.*}}, %large[
      stank.map "write" <4x64> attributes {summary = ""} {
      ^bb0(%n: i32, %i: i32):
        %one = arith.constant 1.0 : f32
        stank.store %one, %passed[%n, %i] : !small
        stank.store %one, %saved[%n, %i] : !small
        stank.store %one, %large[%n, %i] : !large
      }
      // CHECK: stank.map "read"
      // CHECK:   stank.load %passed[
      // CHECK:   stank.load %[[COPY]][
      // CHECK:   stank.load %large[
      stank.map "read" <4x64> attributes {summary = ""} {
      ^bb0(%n: i32, %i: i32):
        %0 = stank.load %passed[%n, %i] : !small
        %1 = stank.load %saved[%n, %i] : !small
        %2 = stank.load %large[%n, %i] : !large
      }
    }
    // CHECK: stank.map "later"
    // CHECK:   stank.load %saved[
    stank.launch {
      stank.map "later" <4x64> attributes {summary = ""} {
      ^bb0(%n: i32, %i: i32):
        %0 = stank.load %saved[%n, %i] : !small
      }
    }
  }
}

// A resident product has both operands in shared memory.
// RESIDENT: stank.fetch {{.*}} %conv2.weight.bf16 -> %[[WEIGHTS:[^ ]*]]
// RESIDENT: stank.product "conv2" <forward> %{{.*}}, %[[WEIGHTS]] -> {{.*}} : <shared, {{.*}}, <shared,
