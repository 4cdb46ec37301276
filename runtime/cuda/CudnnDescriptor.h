//===- CudnnDescriptor.h - Objects of cuDNN's graph interface ---*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_CUDNNDESCRIPTOR_H
#define STAN_RUNTIME_CUDA_CUDNNDESCRIPTOR_H

#include "runtime/cuda/Gpu.h"

#include <cstdint>
#include <cudnn.h>
#include <initializer_list>
#include <vector>

namespace stan::detail {

inline void checkCudnn(cudnnStatus_t status, const std::string &action) {
  if (status == CUDNN_STATUS_SUCCESS)
    return;
  char reason[512] = {};
  cudnnGetLastErrorString(reason, sizeof(reason));
  throw Error("cuDNN failed to " + action + ": " + cudnnGetErrorString(status) +
              (reason[0] != 0 ? std::string("; ") + reason : ""));
}

class CudnnHandle {
public:
  explicit CudnnHandle(const Gpu &gpu) {
    cudnnHandle_t created = nullptr;
    checkCudnn(cudnnCreate(&created), "start");
    handle.reset(created);
    checkCudnn(cudnnSetStream(created, gpu.stream()), "take its stream");
  }

  cudnnHandle_t get() const { return handle.get(); }

private:
  Owned<cudnnHandle_t, cudnnDestroy> handle;
};

/// Copies share one descriptor, which keeps alive those that it refers to.
class CudnnDescriptor {
public:
  using Name = cudnnBackendAttributeName_t;
  using Type = cudnnBackendAttributeType_t;

  explicit CudnnDescriptor(cudnnBackendDescriptorType_t kind)
      : node(std::make_shared<Node>()) {
    cudnnBackendDescriptor_t created = nullptr;
    checkCudnn(cudnnBackendCreateDescriptor(kind, &created),
               "create a descriptor");
    node->descriptor.reset(created);
  }

  cudnnBackendDescriptor_t get() const { return node->descriptor.get(); }

  template <class T>
  CudnnDescriptor &set(Name name, Type type, std::initializer_list<T> values) {
    checkCudnn(cudnnBackendSetAttribute(
                   get(), name, type, static_cast<int64_t>(values.size()),
                   static_cast<const void *>(values.begin())),
               "set attribute " + std::to_string(name));
    return *this;
  }
  CudnnDescriptor &set(Name name, std::initializer_list<int64_t> values) {
    return set(name, CUDNN_TYPE_INT64, values);
  }
  CudnnDescriptor &refer(Name name, const CudnnDescriptor &other) {
    keepAlive(other);
    return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, {other.get()});
  }

  CudnnDescriptor &finalize() {
    checkCudnn(cudnnBackendFinalize(get()), "accept a descriptor");
    return *this;
  }
  bool tryToFinalize() const {
    return cudnnBackendFinalize(get()) == CUDNN_STATUS_SUCCESS;
  }

  /// Returns how many values there are.
  int64_t read(Name name, Type type, int64_t capacity, void *values) const {
    int64_t count = 0;
    checkCudnn(
        cudnnBackendGetAttribute(get(), name, type, capacity, &count, values),
        "get attribute " + std::to_string(name));
    return count;
  }

  /// Up to `capacity` descriptors, which cuDNN writes into empty ones.
  std::vector<CudnnDescriptor>
  readDescriptors(Name name, cudnnBackendDescriptorType_t kind,
                  int64_t capacity) const {
    std::vector<CudnnDescriptor> results;
    std::vector<cudnnBackendDescriptor_t> raw;
    for (int64_t i = 0; i < capacity; ++i) {
      raw.push_back(results.emplace_back(kind).get());
      results.back().keepAlive(*this);
    }
    const int64_t count = read(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, capacity,
                               static_cast<void *>(raw.data()));
    if (count < capacity)
      results.erase(results.begin() + count, results.end());
    return results;
  }

private:
  struct Node {
    std::vector<std::shared_ptr<Node>> referents;
    Owned<cudnnBackendDescriptor_t, cudnnBackendDestroyDescriptor> descriptor;
  };

  void keepAlive(const CudnnDescriptor &other) {
    node->referents.push_back(other.node);
  }

  std::shared_ptr<Node> node;
};

} // namespace stan::detail

#endif // STAN_RUNTIME_CUDA_CUDNNDESCRIPTOR_H
