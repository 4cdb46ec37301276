//===- Safetensors.h - The safetensors format -------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A file is the length of a JSON header, the header, and the tensors' bytes.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_SAFETENSORS_H
#define STAN_RUNTIME_SAFETENSORS_H

#include "runtime/File.h"
#include "runtime/Shape.h"

#include <map>
#include <span>
#include <string>
#include <vector>

namespace stan {

struct TensorEntry {
  std::string name;
  /// Such as "F32".
  std::string type;
  Shape shape;
  size_t bytes = 0;
  /// From the start of the file; set by the reader.
  size_t offset = 0;
};

using TensorMetadata = std::map<std::string, std::string>;

/// All that comes before the tensors' bytes, which must follow in this order.
std::string makeSafetensorsHeader(std::span<const TensorEntry> tensors,
                                  const TensorMetadata &metadata);

class SafetensorsReader {
public:
  /// Reads the header, and checks that every tensor lies inside the file.
  /// Messages call the file `shownAs`.
  SafetensorsReader(const Path &path, std::string shownAs);
  explicit SafetensorsReader(const Path &path)
      : SafetensorsReader(path, path.string()) {}

  const TensorMetadata &metadata() const { return metadataByKey; }
  const std::map<std::string, TensorEntry> &tensors() const {
    return tensorsByName;
  }

  /// Reads from `offset` bytes into `tensor`.
  void read(const TensorEntry &tensor, size_t offset,
            std::span<std::byte> to) const {
    file.read(tensor.offset + offset, to);
  }

  /// Converts F64, F32, F16 or BF16, and refuses values that are not finite.
  std::vector<float> readFloats(const TensorEntry &tensor) const;

private:
  std::string path;
  File file;
  TensorMetadata metadataByKey;
  std::map<std::string, TensorEntry> tensorsByName;
};

} // namespace stan

#endif // STAN_RUNTIME_SAFETENSORS_H
