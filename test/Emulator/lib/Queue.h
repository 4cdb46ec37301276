//===- Queue.h - How the API's calls reach a stream -------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TEST_EMULATOR_LIB_QUEUE_H
#define STAN_TEST_EMULATOR_LIB_QUEUE_H

#include <cuda_runtime.h>
#include <functional>
#include <string>

namespace stan::emulator {

/// May throw `Fault`.
using Work = std::function<void()>;

/// Returns `error`, and has `cudaGetErrorString` give `reason` for it.
cudaError_t refuse(cudaError_t error, std::string reason);

/// Queues `work`, or records it if the stream is capturing.
cudaError_t submit(cudaStream_t stream, Work work, bool isKernel = false);

/// Whether a capture is under way in which the stream's next node would
/// follow anything but one kernel.
bool wouldOverlapOtherWork(cudaStream_t stream);

/// Refuses `call` during a capture, and then fails the capture too.
cudaError_t requireNoCapture(const char *call);

/// Runs the queued work of every stream.
void drainStreams();

} // namespace stan::emulator

#endif // STAN_TEST_EMULATOR_LIB_QUEUE_H
