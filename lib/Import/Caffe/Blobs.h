//===- Blobs.h - Caffe's blobs as named weights -----------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_IMPORT_CAFFE_BLOBS_H
#define STAN_LIB_IMPORT_CAFFE_BLOBS_H

#include "Prototxt.h"
#include "stan/Import/Weights.h"

namespace mlir::stan::caffe {

using Blobs = google::protobuf::RepeatedPtrField<proto::BlobProto>;

/// What follows `LAYER.` in the name of the layer's blob `index`.
std::string getBlobRole(const proto::LayerParameter &layer, int index);

/// `emitError` starts an error that names the layer.
LogicalResult addBlobs(const proto::LayerParameter &layer, const Blobs &blobs,
                       Weights &weights,
                       function_ref<InFlightDiagnostic()> emitError);

} // namespace mlir::stan::caffe

#endif // STAN_LIB_IMPORT_CAFFE_BLOBS_H
