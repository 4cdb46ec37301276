//===- HopperOnly.h - Refuses to compile for other GPUs ---------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_HOPPERONLY_H
#define STAN_RUNTIME_CUDA_HOPPERONLY_H

// Generated code that uses `wgmma` includes this. For any other target it
// would compile, and then stop at its first product.
#if defined(__CUDA_ARCH__) && !defined(__CUDA_ARCH_FEAT_SM90_ALL)
#error "compile this model for sm_90a alone, or give stan another --cuda-arch"
#endif

#endif // STAN_RUNTIME_CUDA_HOPPERONLY_H
