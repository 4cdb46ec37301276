//===- Backend.h - All that generated CUDA includes -------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A model that calls a library also includes CublasLt.h or Cudnn.h.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_BACKEND_H
#define STAN_RUNTIME_CUDA_BACKEND_H

#include "runtime/cuda/Map.h"
#include "runtime/cuda/Reduce.h"
#include "runtime/cuda/ResidentProduct.h"
#include "runtime/cuda/ResidentWeightGrad.h"
#include "runtime/cuda/RowSums.h"
#include "runtime/cuda/SkippingSum.h"
#include "runtime/cuda/SlicedProduct.h"
#include "runtime/cuda/SparseProduct.h"
#include "runtime/cuda/TiledProduct.h"
#include "runtime/cuda/WgmmaProduct.h"
#include "runtime/cuda/WinogradProduct.h"

#ifdef STAN_LAUNCHES_ONLY
#include "runtime/cuda/Stream.h"
#else
#include "runtime/cuda/CudaDevice.h"
#endif

#endif // STAN_RUNTIME_CUDA_BACKEND_H
