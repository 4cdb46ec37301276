//===- cuda_runtime.h - CUDA, as plain host C++ -----------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Stands in for NVIDIA's header, with the part of it that STAN uses. Work is
// queued as on a GPU, and runs when the host waits or polls. A fault in a
// kernel becomes the stream's error, and `cudaGetErrorString` describes it.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TEST_EMULATOR_INCLUDE_CUDA_RUNTIME_H
#define STAN_TEST_EMULATOR_INCLUDE_CUDA_RUNTIME_H

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <math.h> // NOLINT(modernize-deprecated-headers): declares ::expf.

// NOLINTBEGIN: these names and types are NVIDIA's.

#define CUDART_VERSION 13000
#define __device__
#define __host__
#define __global__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(...)

struct dim3 {
  constexpr dim3(unsigned x = 1, unsigned y = 1) noexcept : x(x), y(y) {}
  unsigned x, y;
};

extern dim3 threadIdx, blockIdx;

void __syncthreads(const char *file = __builtin_FILE(),
                   int line = __builtin_LINE());
float __shfl_xor_sync(unsigned mask, float value, int laneMask,
                      const char *file = __builtin_FILE(),
                      int line = __builtin_LINE());
int __syncthreads_or(int predicate, const char *file = __builtin_FILE(),
                     int line = __builtin_LINE());
unsigned __ballot_sync(unsigned mask, int predicate,
                       const char *file = __builtin_FILE(),
                       int line = __builtin_LINE());
inline int __any_sync(unsigned mask, int predicate,
                      const char *file = __builtin_FILE(),
                      int line = __builtin_LINE()) {
  return __ballot_sync(mask, predicate, file, line) != 0;
}
unsigned __shfl_sync(unsigned mask, unsigned value, int sourceLane,
                     const char *file = __builtin_FILE(),
                     int line = __builtin_LINE());
/// For `int` and `float`.
template <class T>
T __shfl_sync(unsigned mask, T value, int sourceLane,
              const char *file = __builtin_FILE(),
              int line = __builtin_LINE()) {
  return std::bit_cast<T>(__shfl_sync(mask, std::bit_cast<unsigned>(value),
                                      sourceLane, file, line));
}
inline int __popc(unsigned bits) { return std::popcount(bits); }
inline int __ffs(int bits) { return __builtin_ffs(bits); }
/// Threads take turns, so a plain update is atomic.
inline unsigned atomicXor(unsigned *address, unsigned bits) {
  const unsigned old = *address;
  *address = old ^ bits;
  return old;
}
inline unsigned atomicAdd(unsigned *address, unsigned term) {
  const unsigned old = *address;
  *address = old + term;
  return old;
}
inline float __uint_as_float(uint32_t bits) {
  return __builtin_bit_cast(float, bits);
}
inline uint32_t __float_as_uint(float value) {
  return __builtin_bit_cast(uint32_t, value);
}

enum cudaError_t {
  cudaSuccess,
  cudaErrorInvalidValue,
  cudaErrorMemoryAllocation,
  cudaErrorInsufficientDriver,
  cudaErrorNoDevice,
  cudaErrorNoKernelImageForDevice,
  cudaErrorNotReady,
  cudaErrorLaunchFailure,
  cudaErrorStreamCaptureUnsupported,
};
const char *cudaGetErrorString(cudaError_t error);

struct cudaUUID_t {
  char bytes[16];
};
struct cudaDeviceProp {
  const char *name;
  int major, minor;
  size_t sharedMemPerBlockOptin;
  int multiProcessorCount;
  cudaUUID_t uuid;
};
cudaError_t cudaGetDeviceCount(int *count);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device);

enum cudaDeviceAttr {
  cudaDevAttrClockRate,
  cudaDevAttrMemoryClockRate,
  cudaDevAttrGlobalMemoryBusWidth,
};
cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute,
                                   int device);

inline constexpr unsigned long long cudaEnableDefault = 0;
cudaError_t cudaDriverGetVersion(int *version);
cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **address,
                                             unsigned version,
                                             unsigned long long flags);

using cudaStream_t = struct CUstream_st *;
inline constexpr unsigned cudaStreamNonBlocking = 1;
cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaStreamQuery(cudaStream_t stream);
cudaError_t cudaLaunchHostFunc(cudaStream_t stream, void (*function)(void *),
                               void *context);

using cudaEvent_t = struct CUevent_st *;
cudaError_t cudaEventCreate(cudaEvent_t *event);
inline constexpr unsigned cudaEventDisableTiming = 2;
cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags);
/// Only for an event that was recorded in the capture under way.
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event,
                                unsigned flags);
cudaError_t cudaEventDestroy(cudaEvent_t event);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream);
cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start,
                                 cudaEvent_t end);

enum cudaMemcpyKind {
  cudaMemcpyHostToDevice,
  cudaMemcpyDeviceToHost,
  cudaMemcpyDeviceToDevice,
};
inline constexpr unsigned cudaHostAllocMapped = 2;
cudaError_t cudaMemGetInfo(size_t *free, size_t *total);
cudaError_t cudaMalloc(void **address, size_t bytes);
cudaError_t cudaFree(void *address);
cudaError_t cudaHostAlloc(void **address, size_t bytes, unsigned flags);
cudaError_t cudaFreeHost(void *address);
cudaError_t cudaMemsetAsync(void *to, int value, size_t bytes,
                            cudaStream_t stream);
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes,
                            cudaMemcpyKind kind, cudaStream_t stream);

using cudaGraph_t = struct CUgraph_st *;
using cudaGraphExec_t = struct CUgraphExec_st *;
enum cudaStreamCaptureMode { cudaStreamCaptureModeThreadLocal };
cudaError_t cudaStreamBeginCapture(cudaStream_t stream,
                                   cudaStreamCaptureMode mode);
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph);
cudaError_t cudaGraphDestroy(cudaGraph_t graph);
cudaError_t cudaGraphInstantiate(cudaGraphExec_t *executable, cudaGraph_t graph,
                                 unsigned long long flags);
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable);
cudaError_t cudaGraphUpload(cudaGraphExec_t executable, cudaStream_t stream);
cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream);

struct cudaFuncAttributes {
  int maxDynamicSharedSizeBytes;
  int ptxVersion;
};
enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize };
enum cudaLaunchAttributeID {
  cudaLaunchAttributeIgnore,
  cudaLaunchAttributeClusterDimension,
  cudaLaunchAttributeCooperative,
  cudaLaunchAttributeProgrammaticStreamSerialization,
};
struct cudaLaunchAttribute {
  cudaLaunchAttributeID id;
  union {
    struct {
      unsigned x, y, z;
    } clusterDim;
    int cooperative;
    int programmaticStreamSerializationAllowed;
  } val;
};
struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  size_t dynamicSmemBytes;
  cudaStream_t stream;
  cudaLaunchAttribute *attrs;
  unsigned numAttrs;
};

namespace stan::emulator {
cudaError_t describeKernel(cudaFuncAttributes &attributes, const void *kernel);
cudaError_t setSharedLimit(const void *kernel, int bytes);
/// Every thread of the grid calls `body`.
cudaError_t launch(const cudaLaunchConfig_t &config, const void *kernel,
                   std::function<void()> body);
} // namespace stan::emulator

template <class Kernel>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes,
                                  Kernel *kernel) {
  return stan::emulator::describeKernel(*attributes,
                                        reinterpret_cast<const void *>(kernel));
}

template <class Kernel>
cudaError_t cudaFuncSetAttribute(Kernel *kernel, cudaFuncAttribute, int bytes) {
  return stan::emulator::setSharedLimit(reinterpret_cast<const void *>(kernel),
                                        bytes);
}

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *config,
                               void (*kernel)(Parameters...),
                               Arguments... arguments) {
  return stan::emulator::launch(*config, reinterpret_cast<const void *>(kernel),
                                [=] { kernel(arguments...); });
}

// NOLINTEND

#endif // STAN_TEST_EMULATOR_INCLUDE_CUDA_RUNTIME_H
