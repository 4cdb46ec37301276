//===- File.h - Files that report their failures ----------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_FILE_H
#define STAN_RUNTIME_FILE_H

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace stan {

using Path = std::filesystem::path;

template <class Container>
std::span<const std::byte> bytesOf(const Container &values) {
  return std::as_bytes(std::span(values.data(), values.size()));
}

template <class Container>
std::span<std::byte> writableBytesOf(Container &values) {
  return std::as_writable_bytes(std::span(values.data(), values.size()));
}

/// The CRC-32 of `bytes` after whatever gave `previous`.
uint32_t checksumOf(std::span<const std::byte> bytes, uint32_t previous = 0);

/// An open file or folder. Failures throw an `Error` that names it.
class File {
public:
  /// `flags` are those of open(2).
  File(Path path, int flags);
  File(const File &) = delete;
  File &operator=(const File &) = delete;
  ~File();

  /// Refuses anything but a regular file.
  size_t size() const;
  void read(size_t offset, std::span<std::byte> to) const;

  /// Writes all of `bytes` at the end, or none.
  void append(std::span<const std::byte> bytes) const;
  void sync() const;

  /// False if another process holds the lock, which ends with its process.
  bool tryLock() const;

private:
  [[noreturn]] void failTo(std::string_view action) const;

  Path path;
  int descriptor;
};

/// Writes to a temporary name, so that whatever happens to the process or the
/// disk, the path holds either its old content or all of the new.
class AtomicFile {
public:
  explicit AtomicFile(const Path &path);
  AtomicFile(const AtomicFile &) = delete;
  AtomicFile &operator=(const AtomicFile &) = delete;
  ~AtomicFile();

  /// Added to the path while it is written. It is not ".tmp", which a file of
  /// the user's may have.
  static constexpr const char *TemporarySuffix = ".stan-tmp";

  void append(std::span<const std::byte> bytes) const { file.append(bytes); }
  void commit() const;

  /// For a file that can be made again, and whose reader checks it: after a
  /// power cut it may be damaged.
  void commitWithoutWaiting() const;

private:
  Path path;
  Path temporary;
  File file;
};

/// Gives `bytes` a path that needs no disk. It holds while this object lives,
/// even if the process becomes another program.
class MemoryFile {
public:
  explicit MemoryFile(std::span<const std::byte> bytes);
  MemoryFile(const MemoryFile &) = delete;
  MemoryFile &operator=(const MemoryFile &) = delete;
  ~MemoryFile();

  Path path() const;

private:
  int descriptor;
};

/// A dangling symbolic link counts too.
bool isPresent(const Path &path);

/// For files of up to 100 MB.
std::string readTextFile(const Path &path);
void writeTextFile(const Path &path, std::string_view text);

} // namespace stan

#endif // STAN_RUNTIME_FILE_H
