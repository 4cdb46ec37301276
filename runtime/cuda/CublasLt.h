//===- CublasLt.h - Dense products by cuBLASLt ------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_CUBLASLT_H
#define STAN_RUNTIME_CUDA_CUBLASLT_H

#include "runtime/cuda/LibraryProduct.h"

#include <cublasLt.h>

namespace stan {
namespace detail {

inline void checkCublas(cublasStatus_t status, const std::string &action) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw Error("cuBLASLt failed to " + action + ": " +
                cublasLtGetStatusString(status));
}

/// What `create(&handle, arguments...)` makes.
template <class Handle, auto Destroy>
Owned<Handle, Destroy> createInCublas(auto create, auto... arguments) {
  Handle created = nullptr;
  checkCublas(create(&created, arguments...), "start");
  return Owned<Handle, Destroy>(created);
}

struct CublasHandle {
  explicit CublasHandle(const Gpu & /*gpu*/) {}

  Owned<cublasLtHandle_t, cublasLtDestroy> owned =
      createInCublas<cublasLtHandle_t, cublasLtDestroy>(cublasLtCreate);
};

} // namespace detail

/// The result is always `float`. cuBLASLt is column-major, so it sees each
/// matrix transposed, and takes the factors in the opposite order.
class CublasLt final : public LibraryLaunch {
public:
  template <class Win>
  static constexpr bool supports(const LibraryOperands &operands) {
    return std::is_same_v<Win, NoWindow> && !operands.result.isBf16 &&
           operands.x().columns() == operands.w().columns();
  }

  CublasLt(Libraries &libraries, const std::string &name,
           const LibraryOperands &operands, NoWindow /*window*/, int choice)
      : LibraryLaunch(name), libraries(libraries), operands(operands),
        handle(libraries.get<detail::CublasHandle>().owned.get()),
        operation(describeOperation(operands)), lhs(describe(operands.lhs)),
        rhs(describe(operands.rhs)), result(describe(operands.result)),
        chosen(choose(choice)) {
    libraries.reserveWorkspace(chosen.workspaceSize);
  }

private:
  using Operation = Owned<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy>;
  using Layout = Owned<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy>;

  static Layout describe(const PackedTensor &matrix) {
    return detail::createInCublas<cublasLtMatrixLayout_t,
                                  cublasLtMatrixLayoutDestroy>(
        cublasLtMatrixLayoutCreate, matrix.isBf16 ? CUDA_R_16BF : CUDA_R_32F,
        matrix.columns(), matrix.rows, matrix.columns());
  }

  static Operation describeOperation(const LibraryOperands &operands) {
    Operation made =
        detail::createInCublas<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy>(
            cublasLtMatmulDescCreate,
            operands.lhs.isBf16 ? CUBLAS_COMPUTE_32F
                                : CUBLAS_COMPUTE_32F_PEDANTIC,
            CUDA_R_32F);
    const cublasOperation_t transpose = CUBLAS_OP_T;
    if (operands.role != Role::InputGrad)
      detail::checkCublas(
          cublasLtMatmulDescSetAttribute(made.get(),
                                         operands.role == Role::Forward
                                             ? CUBLASLT_MATMUL_DESC_TRANSA
                                             : CUBLASLT_MATMUL_DESC_TRANSB,
                                         &transpose, sizeof(transpose)),
          "describe a product");
    return made;
  }

  cublasLtMatmulHeuristicResult_t choose(int choice) const {
    // NVIDIA's advice for Hopper.
    constexpr uint64_t WorkspaceBytes = uint64_t{32} << 20;
    const auto preference =
        detail::createInCublas<cublasLtMatmulPreference_t,
                               cublasLtMatmulPreferenceDestroy>(
            cublasLtMatmulPreferenceCreate);
    detail::checkCublas(cublasLtMatmulPreferenceSetAttribute(
                            preference.get(),
                            CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                            &WorkspaceBytes, sizeof(WorkspaceBytes)),
                        "take its workspace");
    std::vector<cublasLtMatmulHeuristicResult_t> ways(choice);
    int count = 0;
    detail::checkCublas(cublasLtMatmulAlgoGetHeuristic(
                            handle, operation.get(), rhs.get(), lhs.get(),
                            result.get(), result.get(), preference.get(),
                            choice, ways.data(), &count),
                        "plan " + name());
    if (count == 0)
      throw Error("cuBLASLt has no algorithm for " + name() +
                  "; try --no-libraries");
    return ways[count - 1];
  }

  void call(const Memory &memory, size_t trial) const override {
    const float one = 1;
    const float zero = 0;
    std::byte *output = operands.result.locate(memory, trial);
    detail::checkCublas(
        cublasLtMatmul(handle, operation.get(), &one,
                       operands.rhs.locate(memory, trial), rhs.get(),
                       operands.lhs.locate(memory, trial), lhs.get(), &zero,
                       output, result.get(), output, result.get(), &chosen.algo,
                       libraries.workspace(), chosen.workspaceSize,
                       libraries.gpu().stream()),
        "run " + name());
  }

  const Libraries &libraries;
  LibraryOperands operands;
  cublasLtHandle_t handle;
  Operation operation;
  Layout lhs, rhs, result;
  cublasLtMatmulHeuristicResult_t chosen;
};

} // namespace stan

#endif // STAN_RUNTIME_CUDA_CUBLASLT_H
