//===- Backend.h - All that generated C++ includes --------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CPU_BACKEND_H
#define STAN_RUNTIME_CPU_BACKEND_H

#include "runtime/cpu/Map.h"
#include "runtime/cpu/Product.h"
#include "runtime/cpu/Reduce.h"
#include "runtime/cpu/RowSums.h"
#include "runtime/cpu/SparseProduct.h"
#include "runtime/cpu/WinogradProduct.h"

#ifdef STAN_LAUNCHES_ONLY
#include "runtime/cpu/Stream.h"
#else
#include "runtime/cpu/CpuDevice.h"
#endif

#endif // STAN_RUNTIME_CPU_BACKEND_H
