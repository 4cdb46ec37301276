//===- SampleArray.h - Samples of one type and shape ------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_DATA_SAMPLEARRAY_H
#define STAN_RUNTIME_DATA_SAMPLEARRAY_H

#include "runtime/File.h"
#include "runtime/Shape.h"
#include "runtime/data/Element.h"

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace stan {

using ChunkConsumer = std::function<void(std::span<const std::byte>)>;

/// What every format is read through. The fields are known before the samples
/// are read, so that sizes can be checked before anything is allocated.
class SampleArray {
public:
  virtual ~SampleArray() = default;

  /// Checks that the array is not empty, and that its source can hold it.
  virtual void checkSize() const;

  /// Calls `consume` with a few elements at a time, as they are stored.
  virtual void read(const ChunkConsumer &consume) const = 0;

  size_t sampleElements() const { return elementCount(sampleShape); }

  /// As `read`, but the elements are bytes or finite floats.
  void readValues(bool asBytes, const ChunkConsumer &consume) const;

  /// Appends the samples in row-major order, as bytes or as finite floats.
  void appendValues(bool asBytes, std::vector<std::byte> &table) const;

  /// Appends an `int32_t` below `classes` for each sample.
  void appendLabels(size_t classes, std::vector<std::byte> &table) const;

  std::string path;
  ElementType type;
  size_t count = 0;
  Shape sampleShape;
  bool isFortranOrder = false;
};

using ArrayRef = std::shared_ptr<const SampleArray>;

// These hold their elements in memory. `path` is for messages.
ArrayRef makeLabelArray(const Path &path, std::vector<int32_t> labels);
ArrayRef makeFloatArray(const Path &path, std::vector<float> values,
                        size_t valuesPerSample);
ArrayRef makeDoubleArray(const Path &path, std::vector<double> values,
                         size_t valuesPerSample);

} // namespace stan

#endif // STAN_RUNTIME_DATA_SAMPLEARRAY_H
