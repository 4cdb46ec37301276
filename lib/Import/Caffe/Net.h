//===- Net.h - A net's layers, in the current syntax ------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_IMPORT_CAFFE_NET_H
#define STAN_LIB_IMPORT_CAFFE_NET_H

#include "Prototxt.h"

namespace mlir::stan::caffe {

struct Layer {
  proto::LayerParameter fields;
  Place place;
  std::vector<UnknownField> unknownFields;

  const proto::LayerParameter *operator->() const { return &fields; }

  /// Starts an error with the layer's name in quotes, and a space.
  InFlightDiagnostic emitError(StringRef field = "", int index = 0) const {
    return place.at(field, index).emitError() << "'" << fields.name() << "' ";
  }
};

/// The layers that exist in one state.
struct Net {
  std::string name;
  Place place;
  proto::Phase phase;
  std::vector<Layer> layers;
};

/// A net in all its states.
class NetDefinition {
public:
  /// Rewrites what Caffe upgrades as it loads a net: V1 layers, `input` fields,
  /// and transformations inside a data layer's own settings.
  static FailureOr<NetDefinition> read(const proto::NetParameter &net,
                                       const Place &place);

  /// The state is `phase`, overridden by the net's own and then by `given`.
  Net select(proto::Phase phase, const proto::NetState &given) const;

private:
  std::string name;
  Place place;
  proto::NetState state;
  std::vector<Layer> layers;
};

/// Leaves the blobs behind, since they may be large.
proto::LayerParameter upgrade(const proto::V1LayerParameter &old);

} // namespace mlir::stan::caffe

#endif // STAN_LIB_IMPORT_CAFFE_NET_H
