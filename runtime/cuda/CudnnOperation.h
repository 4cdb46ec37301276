//===- CudnnOperation.h - A convolution, as cuDNN describes it --*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_CUDNNOPERATION_H
#define STAN_RUNTIME_CUDA_CUDNNOPERATION_H

#include "runtime/cuda/CudnnDescriptor.h"
#include "runtime/cuda/LibraryProduct.h"

namespace stan::detail {

enum CudnnTensorId : int64_t { LhsId = 1, RhsId, ResultId };

/// cuDNN takes sizes in NCHW order whatever the layout, and infers the number
/// of groups from the channels of x and w.
inline CudnnDescriptor describeTensor(const PackedTensor &tensor,
                                      CudnnTensorId id) {
  return CudnnDescriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE,
           {tensor.isBf16 ? CUDNN_DATA_BFLOAT16 : CUDNN_DATA_FLOAT})
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS,
           {tensor.rows, tensor.channels, tensor.height, tensor.width})
      .set(CUDNN_ATTR_TENSOR_STRIDES,
           {tensor.columns(), 1, int64_t{tensor.width} * tensor.channels,
            tensor.channels})
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, {id})
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, {LibraryAlignment})
      .finalize();
}

template <class Win>
CudnnDescriptor describeWindow() {
  return CudnnDescriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
      .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE,
           {CUDNN_DATA_FLOAT})
      .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE,
           {CUDNN_CROSS_CORRELATION})
      .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, {2})
      .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, {Win::Top, Win::Left})
      .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, {Win::Top, Win::Left})
      .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, {Win::DilationY, Win::DilationX})
      .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, {Win::StrideY, Win::StrideX})
      .finalize();
}

inline CudnnDescriptor describeOperation(const LibraryOperands &operands,
                                         const CudnnDescriptor &window) {
  struct Names {
    cudnnBackendDescriptorType_t kind;
    CudnnDescriptor::Name lhs, rhs, result, window, alpha, beta;
  };
  // In the order of `Role`.
  static constexpr Names NamesByRole[] = {
      {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
       CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X,
       CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
       CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y,
       CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
       CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
       CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA},
      {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
       CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY,
       CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
       CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
       CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
       CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
       CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA},
      {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
       CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY,
       CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X,
       CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
       CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
       CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
       CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA}};
  const Names &names = NamesByRole[static_cast<int>(operands.role)];
  return CudnnDescriptor(names.kind)
      .refer(names.lhs, describeTensor(operands.lhs, LhsId))
      .refer(names.rhs, describeTensor(operands.rhs, RhsId))
      .refer(names.result, describeTensor(operands.result, ResultId))
      .refer(names.window, window)
      .set(names.alpha, CUDNN_TYPE_FLOAT, {1.0F})
      .set(names.beta, CUDNN_TYPE_FLOAT, {0.0F})
      .finalize();
}

} // namespace stan::detail

#endif // STAN_RUNTIME_CUDA_CUDNNOPERATION_H
