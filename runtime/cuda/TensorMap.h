//===- TensorMap.h - Describes tensors to the copy engine -------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_TENSORMAP_H
#define STAN_RUNTIME_CUDA_TENSORMAP_H

#include "runtime/Memory.h"
#include "runtime/cuda/Gpu.h"

#include <cstdint>
#include <cstring>
#include <cuda.h>

namespace stan {

/// The rows and the columns of a panel, as in Ptx.h.
inline constexpr int PanelSide = 64;
inline constexpr int PanelBytes = PanelSide * PanelSide * 2;

/// How a window's first tap moves along one axis of an image.
struct Sweep {
  int size;
  /// In elements.
  int pitch;
  int start;
  int stride;
  int count;
};

namespace detail {

/// The driver is loaded only when a trainer runs.
template <class Function>
Function *findInDriver(const char *name) {
  void *address = nullptr;
  const cudaError_t status = cudaGetDriverEntryPointByVersion(
      name, &address, 12000, cudaEnableDefault);
  checkCuda(status, "load its driver");
  if (!address)
    throw Error(std::string("the NVIDIA driver lacks ") + name + "; update it");
  return reinterpret_cast<Function *>(address);
}

/// Drivers up to 13.1 set a bit that makes copies from a tensor of under 128 KB
/// fault. CUTLASS and Triton clear it too.
inline CUtensorMap finishMap(CUresult status, CUtensorMap map,
                             size_t tensorBytes) {
  if (status != CUDA_SUCCESS)
    throw Error(
        "the NVIDIA driver refused a tensor map; try --algorithm tiled");
  int version = 0;
  checkCuda(cudaDriverGetVersion(&version), "report its driver's version");
  if (version <= 13010 && tensorBytes < size_t{128} * 1024)
    map.opaque[1] &= ~(uint64_t{1} << 21);
  return map;
}

} // namespace detail

/// For `copyBox`: a packed bf16 array of [rows, taps, columns], whose box is
/// one tap of `boxRows` rows by a panel's columns. Whatever is outside reads as
/// 0.
inline CUtensorMap mapBoxes(std::byte *data, unsigned rows, unsigned taps,
                            unsigned columns, unsigned boxRows) {
  static auto *const Encode =
      detail::findInDriver<decltype(cuTensorMapEncodeTiled)>(
          "cuTensorMapEncodeTiled");
  const cuuint64_t sizes[] = {columns, taps, rows};
  const cuuint64_t strides[] = {2 * sizes[0], 2 * sizes[0] * taps};
  const cuuint32_t box[] = {PanelSide, 1, boxRows};
  const cuuint32_t steps[] = {1, 1, 1};
  CUtensorMap map = {};
  const CUresult status = Encode(
      &map, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, 3, data, sizes, strides, box,
      steps, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
      CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  return detail::finishMap(status, map, strides[1] * rows);
}

/// For `copyPixels`: bf16 images, of which a copy takes a panel's channels from
/// each of a `run` of pixels.
inline CUtensorMap mapPixels(std::byte *data, unsigned samples, Sweep y,
                             Sweep x, unsigned channels, unsigned run) {
  static auto *const Encode =
      detail::findInDriver<decltype(cuTensorMapEncodeIm2col)>(
          "cuTensorMapEncodeIm2col");
  auto wide = [](int number) { return static_cast<cuuint64_t>(number); };
  auto overhang = [](Sweep axis) {
    return axis.start + (axis.count - 1) * axis.stride + 1 - axis.size;
  };
  const cuuint64_t sizes[] = {channels, wide(x.size), wide(y.size), samples};
  const cuuint64_t strides[] = {2 * wide(x.pitch), 2 * wide(y.pitch),
                                2 * wide(y.pitch) * y.size};
  const int lower[] = {x.start, y.start};
  const int upper[] = {overhang(x), overhang(y)};
  const cuuint32_t steps[] = {1, static_cast<cuuint32_t>(x.stride),
                              static_cast<cuuint32_t>(y.stride), 1};
  CUtensorMap map = {};
  const CUresult status =
      Encode(&map, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, 4, data, sizes, strides,
             lower, upper, PanelSide, run, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
             CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
             CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  return detail::finishMap(status, map, strides[2] * samples);
}

} // namespace stan

#endif // STAN_RUNTIME_CUDA_TENSORMAP_H
