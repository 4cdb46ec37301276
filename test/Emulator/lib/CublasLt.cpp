//===- CublasLt.cpp - cuBLASLt, in plain loops ----------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "test/Emulator/lib/DeviceArray.h"
#include "test/Emulator/lib/Queue.h"

#include <cublasLt.h>

using namespace stan::emulator;

struct cublasLtContext {};
struct cublasLtMatmulPreferenceOpaque_t {};

struct cublasLtMatmulDescOpaque_t {
  bool flips[2] = {};
};

/// Column-major.
struct cublasLtMatrixLayoutOpaque_t {
  bool isBf16;
  int64_t rows, columns, pitch;

  DeviceArray at(const void *data) const {
    return {data, pitch * columns, isBf16};
  }
  int64_t offsetOf(int64_t row, int64_t column, bool flips) const {
    return flips ? row * pitch + column : column * pitch + row;
  }
};

/// The emulator knows two ways, of which the second wants a workspace.
static constexpr int Ways = 2;
static constexpr size_t WorkspaceBytes = 256;

static cublasStatus_t statusOf(cudaError_t error) {
  return error == cudaSuccess ? CUBLAS_STATUS_SUCCESS
                              : CUBLAS_STATUS_EXECUTION_FAILED;
}

template <class Opaque, class... Fields>
static cublasStatus_t create(Opaque **handle, Fields... fields) {
  *handle = new Opaque{fields...};
  return CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t destroy(auto *handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

const char *cublasLtGetStatusString(cublasStatus_t /*status*/) {
  return cudaGetErrorString(cudaErrorInvalidValue);
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t *handle) {
  if (const cudaError_t error = requireNoCapture("cublasLtCreate"))
    return statusOf(error);
  return create(handle);
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) {
  return destroy(handle);
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *layout,
                                          cudaDataType type, uint64_t rows,
                                          uint64_t columns, int64_t pitch) {
  return create(layout, type == CUDA_R_16BF, static_cast<int64_t>(rows),
                static_cast<int64_t>(columns), pitch);
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) {
  return destroy(layout);
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *operation,
                                        cublasComputeType_t /*computeType*/,
                                        cudaDataType /*scaleType*/) {
  return create(operation);
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t operation) {
  return destroy(operation);
}

cublasStatus_t
cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t operation,
                               cublasLtMatmulDescAttributes_t attribute,
                               const void *value, size_t /*bytes*/) {
  operation->flips[attribute] =
      *static_cast<const cublasOperation_t *>(value) == CUBLAS_OP_T;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t
cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *preference) {
  return create(preference);
}

cublasStatus_t
cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t preference) {
  return destroy(preference);
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(
    cublasLtMatmulPreference_t /*preference*/,
    cublasLtMatmulPreferenceAttributes_t /*attribute*/, const void * /*value*/,
    size_t /*bytes*/) {
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(
    cublasLtHandle_t /*handle*/, cublasLtMatmulDesc_t /*operation*/,
    cublasLtMatrixLayout_t /*a*/, cublasLtMatrixLayout_t /*b*/,
    cublasLtMatrixLayout_t /*c*/, cublasLtMatrixLayout_t /*d*/,
    cublasLtMatmulPreference_t /*preference*/, int wanted,
    cublasLtMatmulHeuristicResult_t *results, int *count) {
  for (*count = 0; *count < wanted && *count < Ways; ++*count)
    results[*count] = {{}, *count * WorkspaceBytes};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t
cublasLtMatmul(cublasLtHandle_t /*handle*/, cublasLtMatmulDesc_t operation,
               const void *alpha, const void *a, cublasLtMatrixLayout_t layoutA,
               const void *b, cublasLtMatrixLayout_t layoutB, const void *beta,
               const void * /*c*/, cublasLtMatrixLayout_t /*layoutC*/, void *d,
               cublasLtMatrixLayout_t layoutD,
               const cublasLtMatmulAlgo_t * /*algorithm*/, void *workspace,
               size_t workspaceBytes, cudaStream_t stream) {
  const bool flipsA = operation->flips[0];
  const bool flipsB = operation->flips[1];
  const int64_t terms = flipsA ? layoutA->rows : layoutA->columns;
  if (layoutD->rows != (flipsA ? layoutA->columns : layoutA->rows) ||
      layoutD->columns != (flipsB ? layoutB->rows : layoutB->columns) ||
      terms != (flipsB ? layoutB->columns : layoutB->rows) ||
      *static_cast<const float *>(alpha) != 1 ||
      *static_cast<const float *>(beta) != 0 ||
      (workspaceBytes > 0 && !isDeviceMemory(workspace, workspaceBytes)))
    return statusOf(
        refuse(cudaErrorInvalidValue, "bad shape, scale or workspace"));
  return statusOf(
      submit(stream, [=, left = *layoutA, right = *layoutB, out = *layoutD] {
        const DeviceArray lhs = left.at(a);
        const DeviceArray rhs = right.at(b);
        const DeviceArray result = out.at(d);
        for (int64_t column = 0; column < out.columns; ++column) {
          for (int64_t row = 0; row < out.rows; ++row) {
            double sum = 0;
            for (int64_t i = 0; i < terms; ++i)
              sum += lhs.load(left.offsetOf(row, i, flipsA)) *
                     rhs.load(right.offsetOf(i, column, flipsB));
            result.store(out.offsetOf(row, column, false), sum);
          }
        }
      }));
}
