//===- GpuFeatureLevel.h - What a program needs of a GPU --------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_CODEGEN_GPUFEATURELEVEL_H
#define STAN_CODEGEN_GPUFEATURELEVEL_H

namespace mlir::stan {

enum class GpuFeatureLevel {
  /// sm_80 or later.
  Baseline,
  /// Thread block clusters: sm_90 or later.
  Clusters,
  /// sm_90a alone.
  Wgmma
};

} // namespace mlir::stan

#endif // STAN_CODEGEN_GPUFEATURELEVEL_H
