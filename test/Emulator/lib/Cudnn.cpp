//===- Cudnn.cpp - cuDNN's graph interface, in plain loops ----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The heuristics suggest a nondeterministic engine, one on tensor cores and a
// plain one, in that order. Running one that would be inexact is an error.
//
//===----------------------------------------------------------------------===//

#include "test/Emulator/lib/DeviceArray.h"
#include "test/Emulator/lib/Queue.h"

#include <algorithm>
#include <cstdio>
#include <cudnn.h>
#include <map>
#include <vector>

using namespace stan::emulator;

struct cudnnContext {
  cudaStream_t stream = nullptr;
};

namespace {

constexpr int64_t WorkspaceBytes = 4096;
constexpr cudnnBackendNumericalNote_t EngineNotes[] = {
    CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC, CUDNN_NUMERICAL_NOTE_TENSOR_CORE,
    CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP};

using Integers = std::vector<int64_t>;

/// It has a copy of the attributes of the one descriptor that it is built on:
/// a plan has its engine's, and so on down to the operation's.
struct Descriptor {
  std::map<cudnnBackendAttributeName_t, Integers> integers;
  std::map<cudnnBackendAttributeName_t, std::vector<void *>> pointers;
  cudnnBackendNumericalNote_t note;

  const Descriptor &part(cudnnBackendAttributeName_t name) const {
    return *static_cast<const Descriptor *>(pointers.at(name).front());
  }
};

struct Tensor {
  Tensor(const Descriptor &tensor, const Descriptor &pack)
      : sizes(tensor.integers.at(CUDNN_ATTR_TENSOR_DIMENSIONS)),
        strides(tensor.integers.at(CUDNN_ATTR_TENSOR_STRIDES)),
        isBf16(tensor.integers.at(CUDNN_ATTR_TENSOR_DATA_TYPE).front() ==
               CUDNN_DATA_BFLOAT16),
        array(addressOf(tensor, pack), elements(), isBf16) {}

  static void *addressOf(const Descriptor &tensor, const Descriptor &pack) {
    const Integers &ids = pack.integers.at(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
    const int64_t id = tensor.integers.at(CUDNN_ATTR_TENSOR_UNIQUE_ID).front();
    return pack.pointers.at(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS)
        .at(std::ranges::find(ids, id) - ids.begin());
  }

  int64_t elements() const { return sizes[0] * strides[0]; }
  int64_t at(int64_t n, int64_t c, int64_t y, int64_t x) const {
    return n * strides[0] + c * strides[1] + y * strides[2] + x * strides[3];
  }

  Integers sizes, strides;
  bool isBf16;
  DeviceArray array;
};

/// Where x, w and y are in an operation, and which of them it computes.
struct OperationNames {
  cudnnBackendAttributeName_t tensors[3], window;
  int result;
};

constexpr OperationNames Operations[] = {
    {{CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
      CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
      CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY},
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
     0},
    {{CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X,
      CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
      CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY},
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
     1},
    {{CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X,
      CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
      CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y},
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
     2}};

} // namespace

/// Calls `visitor` with the positions in x, w and y of each term.
static void forEachTerm(const Tensor &x, const Tensor &w, const Tensor &y,
                        const Descriptor &window, auto visitor) {
  const Integers &pad = window.integers.at(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS);
  const Integers &gap = window.integers.at(CUDNN_ATTR_CONVOLUTION_DILATIONS);
  const Integers &stride =
      window.integers.at(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES);
  const int64_t groupFilters = w.sizes[0] / (x.sizes[1] / w.sizes[1]);
  for (int64_t output = 0; output < y.elements(); ++output) {
    auto index = [&](int dim) {
      return output / y.strides[dim] % y.sizes[dim];
    };
    const int64_t n = index(0);
    const int64_t filter = index(1);
    for (int64_t i = 0; i < w.sizes[2]; ++i) {
      for (int64_t j = 0; j < w.sizes[3]; ++j) {
        const int64_t row = index(2) * stride[0] + i * gap[0] - pad[0];
        const int64_t column = index(3) * stride[1] + j * gap[1] - pad[1];
        if (row < 0 || row >= x.sizes[2] || column < 0 || column >= x.sizes[3])
          continue;
        for (int64_t c = 0; c < w.sizes[1]; ++c)
          visitor({x.at(n, filter / groupFilters * w.sizes[1] + c, row, column),
                   w.at(filter, c, i, j), output});
      }
    }
  }
}

static void convolve(const Descriptor &plan, const Descriptor &pack) {
  const OperationNames &names =
      *std::ranges::find_if(Operations, [&](const OperationNames &operation) {
        return plan.pointers.contains(operation.window);
      });
  const Tensor tensors[] = {{plan.part(names.tensors[0]), pack},
                            {plan.part(names.tensors[1]), pack},
                            {plan.part(names.tensors[2]), pack}};
  const Tensor &result = tensors[names.result];
  if (plan.note == CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC ||
      (plan.note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE && !result.isBf16))
    throw Fault("cuDNN was given an inexact engine");
  if (!isDeviceMemory(pack.pointers.at(CUDNN_ATTR_VARIANT_PACK_WORKSPACE)[0],
                      WorkspaceBytes))
    throw Fault("cuDNN's workspace is too small");

  std::vector<double> sums(result.elements());
  const int a = (names.result + 1) % 3;
  const int b = (names.result + 2) % 3;
  forEachTerm(tensors[0], tensors[1], tensors[2], plan.part(names.window),
              [&](const int64_t (&at)[3]) {
                sums[at[names.result]] +=
                    tensors[a].array.load(at[a]) * tensors[b].array.load(at[b]);
              });
  for (int64_t i = 0; i < result.elements(); ++i)
    result.array.store(i, sums[i]);
}

static Descriptor &descriptorAt(cudnnBackendDescriptor_t descriptor) {
  return *static_cast<Descriptor *>(descriptor);
}

static cudnnStatus_t statusOf(cudaError_t error) {
  return error == cudaSuccess ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_BAD_PARAM;
}

const char *cudnnGetErrorString(cudnnStatus_t /*status*/) {
  return "CUDNN_STATUS_BAD_PARAM";
}

void cudnnGetLastErrorString(char *message, size_t capacity) {
  std::snprintf(message, capacity, "%s",
                cudaGetErrorString(cudaErrorInvalidValue));
}

cudnnStatus_t cudnnCreate(cudnnHandle_t *handle) {
  if (const cudaError_t error = requireNoCapture("cudnnCreate"))
    return statusOf(error);
  *handle = new cudnnContext;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
  delete handle;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t
cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t /*kind*/,
                             cudnnBackendDescriptor_t *descriptor) {
  *descriptor = new Descriptor();
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t
cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor) {
  delete &descriptorAt(descriptor);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t /*descriptor*/) {
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type,
                                       int64_t count, const void *values) {
  Descriptor &self = descriptorAt(descriptor);
  const auto *pointers = static_cast<void *const *>(values);
  const auto *integers = static_cast<const int64_t *>(values);
  if (name == CUDNN_ATTR_OPERATIONGRAPH_OPS ||
      name == CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH ||
      name == CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG)
    self = descriptorAt(*pointers);
  else if (type == CUDNN_TYPE_BACKEND_DESCRIPTOR || type == CUDNN_TYPE_VOID_PTR)
    self.pointers[name].assign(pointers, pointers + count);
  else if (type == CUDNN_TYPE_INT64)
    self.integers[name].assign(integers, integers + count);
  else if (type == CUDNN_TYPE_DATA_TYPE)
    self.integers[name] = {*static_cast<const cudnnDataType_t *>(values)};
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t /*type*/,
                                       int64_t capacity, int64_t *count,
                                       void *values) {
  const Descriptor &self = descriptorAt(descriptor);
  auto *outputs = static_cast<void **>(values);
  *count = 1;
  switch (name) {
  case CUDNN_ATTR_ENGINEHEUR_RESULTS:
    *count = std::size(EngineNotes);
    for (int64_t i = 0; i < std::min(*count, capacity); ++i)
      descriptorAt(outputs[i]) = {self.integers, self.pointers, EngineNotes[i]};
    return CUDNN_STATUS_SUCCESS;
  case CUDNN_ATTR_ENGINECFG_ENGINE:
    descriptorAt(*outputs) = self;
    return CUDNN_STATUS_SUCCESS;
  case CUDNN_ATTR_ENGINE_NUMERICAL_NOTE:
    *static_cast<cudnnBackendNumericalNote_t *>(values) = self.note;
    return CUDNN_STATUS_SUCCESS;
  case CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE:
    *static_cast<int64_t *>(values) = WorkspaceBytes;
    return CUDNN_STATUS_SUCCESS;
  default:
    return statusOf(refuse(cudaErrorInvalidValue, "it is not emulated"));
  }
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle,
                                  cudnnBackendDescriptor_t plan,
                                  cudnnBackendDescriptor_t addresses) {
  return statusOf(
      submit(handle->stream, [plan, pack = descriptorAt(addresses)] {
        convolve(descriptorAt(plan), pack);
      }));
}
