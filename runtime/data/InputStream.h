//===- InputStream.h - A file that may be gzipped ---------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_DATA_INPUTSTREAM_H
#define STAN_RUNTIME_DATA_INPUTSTREAM_H

#include "runtime/File.h"

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>

struct gzFile_s; // NOLINT(readability-identifier-naming): zlib names it.

namespace stan {

/// No deflate stream expands by more than this.
inline constexpr size_t MaxDeflateRatio = 1032;

/// Reads some content from its start.
class InputStream {
public:
  explicit InputStream(std::string name) : name(std::move(name)) {}
  virtual ~InputStream() = default;

  const std::string &path() const { return name; }
  virtual bool isCompressed() const = 0;

  /// The size on disk.
  virtual size_t storedBytes() const = 0;

  /// Returns how much of `to` it filled: all, unless the content ends.
  size_t readSome(std::span<std::byte> to);
  bool tryRead(std::span<std::byte> to) { return readSome(to) == to.size(); }

  /// Fills `to`, or reports the content as truncated.
  void read(std::span<std::byte> to);
  void skip(size_t bytes);

private:
  virtual size_t fill(std::span<std::byte> to) = 0;

  std::string name;
  size_t position = 0;
};

/// A file, inflated if its content is gzip.
class FileStream : public InputStream {
public:
  explicit FileStream(const Path &path);

  bool isCompressed() const override;
  size_t storedBytes() const override { return size; }

private:
  size_t fill(std::span<std::byte> to) override;

  size_t size;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s *)> file;
};

using StreamOpener = std::function<std::unique_ptr<InputStream>()>;

StreamOpener makeFileOpener(const Path &path);

/// Up to `bytes` from the start of a file, as they are on disk.
std::string readFileStart(const Path &path, size_t bytes);

/// Reports that `path` needs a library that this build lacks.
[[noreturn]] void failWithoutLibrary(std::string_view path,
                                     std::string_view format,
                                     std::string_view package);

} // namespace stan

#endif // STAN_RUNTIME_DATA_INPUTSTREAM_H
