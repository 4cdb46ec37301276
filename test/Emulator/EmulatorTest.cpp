//===- EmulatorTest.cpp - Tests that the emulator catches bugs ------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/cuda/Graph.h"
#include "test/Emulator/Harness.h"

#include <cmath>
#include <gtest/gtest.h>

namespace stan::test {
namespace {

using Row = Domain<Dims<GridThreads * 4>>;
using In = InState<float, 0, Row>;
using Out = InState<float, 1, Row>;
constexpr int SharedBytes = GridThreads * 16;

template <void (*Body)(const Frame &, float *shared, int thread)>
struct Kernel {
  static constexpr int Blocks = 1, ScratchBytes = SharedBytes;
  template <class Self>
  static void runBlock(const Frame &frame, int /*block*/) {
    Body(frame, reinterpret_cast<float *>(frame.shared), threadIndex());
  }
  static void step(Stream &stream) { stream.launch<Kernel>(); }
};

enum class Omit { Nothing, Barrier, Await, LastGroup };

/// Each thread copies 16 bytes in, and reads those of the opposite thread.
template <Omit Omitted>
void reverse(const Frame &frame, float *shared, int thread) {
  const ptrdiff_t own = thread * ptrdiff_t{4};
  ptx::copyAsync(shared + own, In::data(frame) + own, true);
  ptx::commitCopies();
  if (Omitted != Omit::Await)
    ptx::awaitCopies<Omitted == Omit::LastGroup ? 1 : 0>();
  if (Omitted != Omit::Barrier)
    __syncthreads();
  Out::data(frame)[thread] = shared[GridThreads * 4 - 4 - own];
  __syncthreads();
  ptx::awaitCopies<0>();
}

template <Omit Omitted>
int countWrongResults() {
  Harness harness(Kernel<reverse<Omitted>>::step);
  const Values in = harness.fill(In(), 0, 999);
  harness.run();
  const Values out = harness.read(Out(), 0);
  int wrong = 0;
  for (size_t i = 0; i < GridThreads; ++i)
    wrong += out[i] != in[in.size() - 4 - i * 4];
  return wrong;
}

TEST(Emulator, ShowsAMissingBarrierOrAwait) {
  EXPECT_EQ(countWrongResults<Omit::Nothing>(), 0);
  EXPECT_EQ(countWrongResults<Omit::Barrier>(), GridThreads / 2);
  EXPECT_EQ(countWrongResults<Omit::Await>(), GridThreads);
  EXPECT_EQ(countWrongResults<Omit::LastGroup>(), GridThreads);
}

void exitBeforeBarrier(const Frame & /*frame*/, float * /*shared*/,
                       int thread) {
  if (thread < 64)
    __syncthreads();
}

void takeDifferentBarriers(const Frame & /*frame*/, float * /*shared*/,
                           int thread) {
  if (thread < 64) {
    __syncthreads();
    return;
  }
  __syncthreads();
}

void shuffleInPartOfAWarp(const Frame & /*frame*/, float * /*shared*/,
                          int thread) {
  if (thread != 5)
    __shfl_xor_sync(WholeWarp, 1.0F, 1);
  __syncthreads();
}

TEST(Emulator, ReportsDivergence) {
  expectError(Kernel<exitBeforeBarrier>::step, "but 64 has exited");
  expectError(Kernel<takeDifferentBarriers>::step, "64 waits at the barrier");
  expectError(Kernel<shuffleInPartOfAWarp>::step,
              "0 waits at the warp instruction");
}

void vote(const Frame &frame, float * /*shared*/, int thread) {
  const unsigned votes = __ballot_sync(WholeWarp, thread % 40 == 7);
  const int results[] = {
      __syncthreads_or(thread == 200), __syncthreads_or(0),
      __any_sync(WholeWarp, thread == 33),
      __shfl_sync(WholeWarp, thread, __ffs(static_cast<int>(votes)))};
  for (int i = 0; i < 4; ++i)
    Out::data(frame)[thread * 4 + i] = static_cast<float>(results[i]);
}

TEST(Emulator, VotesInWarpsAndBlocks) {
  Harness harness(Kernel<vote>::step);
  harness.run();
  const Values out = harness.read(Out(), 0);
  EXPECT_EQ(Values(out.data(), &out[4]), (Values{1, 0, 0, 8}));
  EXPECT_EQ(Values(&out[128], &out[132]), (Values{1, 0, 1, 48}));
}

template <int To, int From>
void copyAt(const Frame &frame, float *shared, int /*thread*/) {
  ptx::copyAsync(shared + To, frame.state + From, true);
}

void loadMisalignedRows(const Frame & /*frame*/, float *shared,
                        int /*thread*/) {
  uint32_t registers[4];
  ptx::loadMatrices<4, false>(registers, shared + 2);
}

void loadGlobalRows(const Frame &frame, float * /*shared*/, int /*thread*/) {
  uint32_t registers[2];
  ptx::loadMatrices<2, true>(registers, frame.state);
}

void copyFromShared(const Frame & /*frame*/, float *shared, int /*thread*/) {
  ptx::copyAsync(shared, shared + 4, true);
}

TEST(Emulator, ChecksTheAddressesOfInstructions) {
  expectError(Kernel<copyAt<1, 0>>::step, "misaligned address in shared");
  expectError(Kernel<copyAt<0, 8>>::step, "copies from a misaligned address");
  expectError(Kernel<copyAt<SharedBytes / 4, 0>>::step, "outside its shared");
  expectError(Kernel<copyAt<0, 0>>::step, "exits without awaiting its copies");
  expectError(Kernel<copyFromShared>::step, "outside device memory");
  expectError(Kernel<loadMisalignedRows>::step, "misaligned address in shared");
  expectError(Kernel<loadGlobalRows>::step, "outside its shared");
}

template <int Offset>
void loadVectorAt(const Frame &frame, float *shared, int /*thread*/) {
  storeVector(Out::data(frame), loadVector<4>(shared + Offset));
}

void storeMisalignedVector(const Frame &frame, float *shared, int /*thread*/) {
  storeVector(Out::data(frame) + 2, loadVector<4>(shared));
}

TEST(EmulatorDeathTest, SanitizersCheckPlainAccesses) {
  EXPECT_DEATH(Harness(Kernel<storeMisalignedVector>::step).run(),
               "misaligned");
  EXPECT_DEATH(Harness(Kernel<loadVectorAt<2>>::step).run(), "misaligned");
  EXPECT_DEATH(Harness(Kernel<loadVectorAt<SharedBytes / 4>>::step).run(),
               "heap-buffer-overflow");
}

TEST(Emulator, SharedMemoryStartsAsNaN) {
  Harness harness(Kernel<loadVectorAt<0>>::step);
  harness.fill(Out(), 0, 9);
  harness.run();
  EXPECT_TRUE(std::isnan(harness.read(Out(), 0).front()));
}

TEST(Emulator, AFaultEndsALongRun) {
  Harness harness(Kernel<exitBeforeBarrier>::step);
  EXPECT_THROW(
      harness.device().run(Step::Train, harness.memory, 10'000, {}, nullptr),
      Error);
}

TEST(Emulator, RefusesWhatACaptureDoesNotAllow) {
  const Gpu gpu;
  EXPECT_THROW(Graph(gpu, [&] { gpu.allocate(16); }), Error);
  EXPECT_THROW(Graph(gpu, [&] { gpu.synchronize(); }), Error);
  EXPECT_NO_THROW(Graph(gpu, [] {}).replay());
}

TEST(Emulator, ChecksTheLimitsOfALaunch) {
  const Gpu gpu;
  auto launch = [&](unsigned threads, size_t sharedBytes) {
    const cudaLaunchConfig_t config = {
        1, threads, sharedBytes, gpu.stream(), nullptr, 0};
    return cudaLaunchKernelEx(&config, +[] {});
  };
  EXPECT_EQ(launch(1024, 49152), cudaSuccess);
  EXPECT_EQ(launch(1056, 0), cudaErrorInvalidValue);
  EXPECT_EQ(launch(32, 49153), cudaErrorInvalidValue);
}

} // namespace
} // namespace stan::test
