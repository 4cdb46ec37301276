//===- Cudnn.h - Convolutions by cuDNN --------------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The engine is the first exact and deterministic one that cuDNN's heuristics
// suggest. Timing the candidates would let two runs round differently.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_CUDNN_H
#define STAN_RUNTIME_CUDA_CUDNN_H

#include "runtime/cuda/CudnnOperation.h"

#include <span>

namespace stan {
namespace detail {

/// Engine configurations, the most promising first.
inline std::vector<CudnnDescriptor>
suggestEngines(const CudnnDescriptor &graph, cudnnBackendHeurMode_t mode) {
  CudnnDescriptor heuristics(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  heuristics.refer(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
      .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, {mode});
  if (!heuristics.tryToFinalize())
    return {};
  return heuristics.readDescriptors(
      CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR,
      heuristics.read(CUDNN_ATTR_ENGINEHEUR_RESULTS,
                      CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, nullptr));
}

/// Whether it sums plain products in fp32, in a fixed order. Tensor cores would
/// round `float` operands to TF32.
inline bool isExact(const CudnnDescriptor &configuration, bool isBf16) {
  const CudnnDescriptor engine =
      configuration
          .readDescriptors(CUDNN_ATTR_ENGINECFG_ENGINE,
                           CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1)
          .at(0);
  cudnnBackendNumericalNote_t notes[CUDNN_NUMERICAL_NOTE_TYPE_COUNT];
  const int64_t count =
      engine.read(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE,
                  CUDNN_NUMERICAL_NOTE_TYPE_COUNT, notes);
  for (const cudnnBackendNumericalNote_t note : std::span(notes).first(count))
    if (note != CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP &&
        (note != CUDNN_NUMERICAL_NOTE_TENSOR_CORE || !isBf16))
      return false;
  return true;
}

} // namespace detail

/// The result has the operands' element type.
class Cudnn final : public LibraryLaunch {
public:
  /// The padding must be the same on opposite sides.
  template <class Win>
  static constexpr bool supports(const LibraryOperands &operands) {
    auto outputs = [](int padded, int taps, int dilation, int stride) {
      return (padded - (taps - 1) * dilation - 1) / stride + 1;
    };
    const PackedTensor &x = operands.x();
    return operands.result.isBf16 == operands.lhs.isBf16 &&
           x.channels == operands.w().channels * Win::Groups &&
           operands.y().height == outputs(x.height + 2 * Win::Top, Win::Rows,
                                          Win::DilationY, Win::StrideY) &&
           operands.y().width == outputs(x.width + 2 * Win::Left, Win::Columns,
                                         Win::DilationX, Win::StrideX);
  }

  template <class Win>
  Cudnn(Libraries &libraries, const std::string &name,
        const LibraryOperands &operands, Win /*window*/, int choice)
      : LibraryLaunch(name), libraries(libraries), operands(operands),
        handle(libraries.get<detail::CudnnHandle>().get()),
        plan(choosePlan(
            detail::describeOperation(operands, detail::describeWindow<Win>()),
            choice)) {
    int64_t workspaceBytes = 0;
    plan.read(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1,
              &workspaceBytes);
    libraries.reserveWorkspace(workspaceBytes);
  }

private:
  using Descriptor = detail::CudnnDescriptor;

  Descriptor choosePlan(const Descriptor &operation, int choice) const {
    Descriptor graph(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
    graph.refer(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation)
        .set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, {handle})
        .finalize();
    std::vector<Descriptor> plans;
    for (const auto mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
      for (const Descriptor &engine : detail::suggestEngines(graph, mode)) {
        if (!detail::isExact(engine, operands.lhs.isBf16))
          continue;
        Descriptor candidate(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
        candidate.refer(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, engine)
            .set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, {handle});
        if (candidate.tryToFinalize())
          plans.push_back(std::move(candidate));
        if (std::ssize(plans) == choice)
          break;
      }
      if (!plans.empty())
        return std::move(plans.back());
    }
    throw Error("cuDNN has no exact, deterministic algorithm for " + name() +
                "; try --no-libraries");
  }

  void call(const Memory &memory, size_t trial) const override {
    Descriptor addresses(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
    addresses
        .set<void *>(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR,
                     {operands.lhs.locate(memory, trial),
                      operands.rhs.locate(memory, trial),
                      operands.result.locate(memory, trial)})
        .set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS,
             {detail::LhsId, detail::RhsId, detail::ResultId})
        .set<void *>(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR,
                     {libraries.workspace()})
        .finalize();
    detail::checkCudnn(cudnnBackendExecute(handle, plan.get(), addresses.get()),
                       "run " + name());
  }

  const Libraries &libraries;
  LibraryOperands operands;
  cudnnHandle_t handle;
  Descriptor plan;
};

} // namespace stan

#endif // STAN_RUNTIME_CUDA_CUDNN_H
