//===- ArrayFile.h - An array of samples in a file --------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_DATA_ARRAYFILE_H
#define STAN_RUNTIME_DATA_ARRAYFILE_H

#include "runtime/data/InputStream.h"
#include "runtime/data/SampleArray.h"

#include <optional>

namespace stan {

/// An array whose elements lie one after another in a stream.
struct ArrayFile : SampleArray {
  StreamOpener open;
  size_t headerBytes = 0;
  /// Bytes of something else before and after each sample.
  size_t leadingBytes = 0;
  size_t trailingBytes = 0;

  /// Splits a header's shape into `count` and `sampleShape`.
  void setShape(const Shape &shape);

  void checkSize() const override;
  void read(const ChunkConsumer &consume) const override;
};

// Each of these returns nothing if the content is not of its format, and throws
// if it is but is malformed.

std::optional<ArrayFile> readIdxHeader(const Path &path);
std::optional<ArrayFile> readNpyHeader(const StreamOpener &open);

struct NpzMember {
  /// Without ".npy".
  std::string key;
  StreamOpener open;
};

/// Whether the file is a zip archive that starts with an array.
bool isNpz(const Path &path);
std::vector<NpzMember> listNpzMembers(const Path &path);

/// Refuses a member that is not an array.
ArrayFile readNpzHeader(const NpzMember &member);

struct CifarFile {
  ArrayFile images;
  ArrayFile labels;
};

/// Whether the file's size is that of a whole number of CIFAR records.
bool hasCifarSize(const Path &path);

/// The format has no header, so `isExpected` says whether the file's name is
/// reason enough to take it for CIFAR.
std::optional<CifarFile> probeCifar(const Path &path, bool isExpected);

/// Rejects CIFAR's Python version at `path` or one level below it, unpacked or
/// as its archive.
void rejectPythonCifar(const Path &path);

} // namespace stan

#endif // STAN_RUNTIME_DATA_ARRAYFILE_H
