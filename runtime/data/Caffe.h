//===- Caffe.h - Caffe's Datum records and mean files -----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_DATA_CAFFE_H
#define STAN_RUNTIME_DATA_CAFFE_H

#include "runtime/File.h"
#include "runtime/Shape.h"

#include <string>
#include <vector>

namespace stan {

struct Datum {
  /// [channels, height, width], unless it is encoded.
  Shape shape = {0, 0, 0};
  /// The elements, or else an encoded image, or else empty.
  std::string bytes;
  std::vector<float> floats;
  int32_t label = 0;
  bool isEncoded = false;

  /// Checks that the elements fill the shape. `name` is for messages.
  static Datum parse(std::string_view message, const std::string &name);
};

struct MeanImage {
  /// [channels, height, width]
  Shape shape;
  std::vector<double> values;
};

/// Reads a BlobProto.
MeanImage readMeanImage(const Path &path);

} // namespace stan

#endif // STAN_RUNTIME_DATA_CAFFE_H
