//===- Parameters.h - Fillers, multipliers and sharing ----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_IMPORT_CAFFE_PARAMETERS_H
#define STAN_LIB_IMPORT_CAFFE_PARAMETERS_H

#include "Net.h"
#include "mlir/IR/Value.h"
#include "stan/Import/Weights.h"
#include "llvm/ADT/StringMap.h"

namespace mlir::stan::caffe {

class NetBuilder;

bool isKnownFiller(StringRef type);

/// One of a layer's learned blobs, in Caffe's layout.
struct Learned {
  SmallVector<int64_t> shape;
  const proto::FillerParameter &filler;
};

class Parameters {
public:
  /// `weights` takes the starting values that no initialiser can express.
  Parameters(NetBuilder &b, Weights &weights) : b(b), weights(weights) {}

  /// Layers share the blobs that they give one name, with their multipliers.
  LogicalResult findShared(const Net &net);

  /// A `stan.parameter` for the layer's next blob.
  Value declare(const Layer &layer, const Learned &blob);

  /// Adds a weight and perhaps a bias to an op that can make its own: as its
  /// attributes, or as operands if the layer shares one.
  LogicalResult attach(const Layer &layer, ArrayRef<Learned> blobs,
                       SmallVectorImpl<Value> &operands,
                       NamedAttrList &attributes);

  /// Counts blobs that the solver never changes.
  void skip(int blobs) { count += blobs; }

  /// How many blobs the layer had. The next layer starts at 0.
  int takeCount() { return std::exchange(count, 0); }

private:
  struct Shared {
    proto::ParamSpec spec;
    int uses = 0;
    Value value;
  };

  /// Null unless several layers use the blob.
  Shared *getShared(const Layer &layer, int index);
  std::string getName(const Layer &layer) const;
  FailureOr<NamedAttrList> takeSettings(const Layer &layer,
                                        const Learned &blob);

  NetBuilder &b;
  Weights &weights;
  llvm::StringMap<Shared> byName;
  int count = 0;
};

} // namespace mlir::stan::caffe

#endif // STAN_LIB_IMPORT_CAFFE_PARAMETERS_H
