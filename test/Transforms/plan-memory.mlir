// --stank-plan-memory gives each buffer its offset, and the program its sizes.
// MemoryPlanTest.cpp checks plans for overlaps.

// RUN: stan-opt %s --stank-plan-memory | FileCheck %s

#cpu = #stan.target<backend = cpu, precision = fp32, units = 4, shared_bytes = 65536>
!state = !stank.buffer<state, f32, <1024>>
!arena = !stank.buffer<arena, f32, <1024>>

// CHECK: sizes = {arena_bytes = 8192 : i64, entry_row_bytes = 1024 : i64, {{.*}}state_bytes = 8192 : i64}
stank.program "p" attributes {target = #cpu, batch_size = 4, details = {}} {
  // What outlives a step is never shared. An entry matrix counts one row.
  %weight = stank.buffer "weight" : !state
  %momentum = stank.buffer "momentum" : !state
  %entries = stank.buffer "entries" : !stank.buffer<entries, f32, <1x256>>

  // `a` is dead when `c` is born, so three buffers need room for two.
  // CHECK:     stank.buffer "a" {offset = [[#A:]]
  // CHECK-NOT: stank.buffer "b" {offset = [[#A]] :
  // CHECK:     stank.buffer "c" {offset = [[#A]] :
  stank.step "train" {
    %a = stank.buffer "a" : !arena
    %b = stank.buffer "b" : !arena
    %c = stank.buffer "c" : !arena
    stank.launch {
      stank.map "a to b" <1024> attributes {summary = ""} {
      ^bb0(%i: i32):
        %0 = stank.load %a[%i] : !arena
        stank.store %0, %b[%i] : !arena
      }
    }
    stank.launch {
      stank.map "b to c" <1024> attributes {summary = ""} {
      ^bb0(%i: i32):
        %0 = stank.load %b[%i] : !arena
        stank.store %0, %c[%i] : !arena
      }
    }
  }
}
