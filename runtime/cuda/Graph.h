//===- Graph.h - Steps captured as a CUDA graph -----------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_GRAPH_H
#define STAN_RUNTIME_CUDA_GRAPH_H

#include "runtime/cuda/Launch.h"

namespace stan {

class Graph {
public:
  /// Captures what `enqueue` sends to the GPU's stream.
  Graph(const Gpu &gpu, auto enqueue) : stream(gpu.stream()) {
    checkCuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal),
              "begin a graph");
    cudaGraph_t graph = nullptr;
    try {
      enqueue();
    } catch (...) {
      if (cudaStreamEndCapture(stream, &graph) == cudaSuccess)
        cudaGraphDestroy(graph);
      throw;
    }
    checkCuda(cudaStreamEndCapture(stream, &graph), "capture a graph");
    const Owned<cudaGraph_t, cudaGraphDestroy> captured(graph);

    cudaGraphExec_t instance = nullptr;
    checkCuda(cudaGraphInstantiate(&instance, graph, 0), "build a graph");
    executable.reset(instance);
    checkCuda(cudaGraphUpload(instance, stream), "load a graph");
  }

  void replay() const {
    checkCuda(cudaGraphLaunch(executable.get(), stream), "run the model");
  }

private:
  cudaStream_t stream;
  Owned<cudaGraphExec_t, cudaGraphExecDestroy> executable;
};

/// The size of the feed records of all trials for one step.
inline size_t feedBytesPerStep(const Memory &memory) {
  return memory.trials * memory.feedBytes;
}

inline bool isLoop(Launches launches) {
  return launches.size() == 1 && launches.front()->loops();
}

/// Enqueues `steps` steps, which read consecutive records from `feeds`.
/// `followsKernel` says that the first launch may overlap what is before it.
inline void enqueueSteps(Launches launches, const Memory &memory,
                         const std::byte *feeds, size_t steps,
                         bool followsKernel) {
  if (isLoop(launches))
    return launches.front()->enqueueLoop(memory, feeds, steps);
  bool mayOverlap = followsKernel;
  for (size_t step = 0; step < steps; ++step) {
    for (const std::unique_ptr<Launch> &launch : launches) {
      launch->enqueue(memory, feeds + step * feedBytesPerStep(memory),
                      mayOverlap);
      mayOverlap = launch->allowsOverlap();
    }
  }
}

/// The most steps that a graph should hold: enough to hide the gap between two
/// replays, and few enough to build quickly.
inline size_t maxStepsPerGraph(Launches launches) {
  constexpr size_t MaxSteps = 64;
  constexpr size_t MaxLaunches = 512;
  if (isLoop(launches))
    return MaxLaunches;
  size_t kernels = 0;
  for (const std::unique_ptr<Launch> &launch : launches)
    kernels += launch->countKernels();
  if (kernels * MaxSteps <= MaxLaunches)
    return MaxSteps;
  return kernels < MaxLaunches ? MaxLaunches / kernels : 1;
}

} // namespace stan

#endif // STAN_RUNTIME_CUDA_GRAPH_H
