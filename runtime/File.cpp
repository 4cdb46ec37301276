//===- File.cpp - Files that report their failures ------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/File.h"

#include "runtime/Text.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <system_error>
#include <utility>

using namespace stan;

uint32_t stan::checksumOf(std::span<const std::byte> bytes, uint32_t previous) {
  // zlib takes a null pointer as a request to start again.
  if (bytes.empty())
    return previous;
  return static_cast<uint32_t>(crc32_z(
      previous, reinterpret_cast<const Bytef *>(bytes.data()), bytes.size()));
}

// O_NONBLOCK does nothing to a regular file, but a pipe would hang without it.
File::File(Path path, int flags)
    : path(std::move(path)),
      descriptor(
          open(this->path.c_str(), flags | O_CLOEXEC | O_NONBLOCK, 0666)) {
  if (descriptor < 0)
    failTo("open");
}

File::~File() { close(descriptor); }

void File::failTo(std::string_view action) const {
  std::string cause = std::generic_category().message(errno);
  fail("cannot {} '{}': {}", action, path.string(), cause);
}

size_t File::size() const {
  struct stat status{};
  if (fstat(descriptor, &status) != 0)
    failTo("read");
  if (!S_ISREG(status.st_mode))
    fail("'{}' is not a regular file", path.string());
  return static_cast<size_t>(status.st_size);
}

void File::read(size_t offset, std::span<std::byte> to) const {
  for (size_t done = 0; done < to.size();) {
    ssize_t count = pread(descriptor, &to[done], to.size() - done,
                          static_cast<off_t>(offset + done));
    if (count == 0)
      fail("'{}' is truncated", path.string());
    if (count > 0)
      done += static_cast<size_t>(count);
    else if (errno != EINTR)
      failTo("read");
  }
}

void File::append(std::span<const std::byte> bytes) const {
  off_t start = lseek(descriptor, 0, SEEK_END);
  while (!bytes.empty()) {
    ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes = bytes.subspan(static_cast<size_t>(count));
    } else if (int cause = errno; cause != EINTR) {
      if (ftruncate(descriptor, start) == 0)
        errno = cause;
      failTo("write");
    }
  }
}

void File::sync() const {
  // EINVAL is from file systems that have nothing to flush.
  if (fsync(descriptor) != 0 && errno != EINVAL)
    failTo("write");
}

bool File::tryLock() const {
  // A file system with no locks is no reason to refuse a run.
  return flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

static Path getTemporaryName(const Path &path) {
  if (path.has_parent_path() && !std::filesystem::exists(path.parent_path()))
    fail("cannot write '{}': there is no folder '{}'", path.string(),
         path.parent_path().string());
  return path.string() + AtomicFile::TemporarySuffix;
}

AtomicFile::AtomicFile(const Path &path)
    : path(path), temporary(getTemporaryName(path)),
      file(temporary, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW) {}

AtomicFile::~AtomicFile() { unlink(temporary.c_str()); }

void AtomicFile::commit() const {
  file.sync();
  commitWithoutWaiting();
}

void AtomicFile::commitWithoutWaiting() const {
  std::error_code error;
  std::filesystem::rename(temporary, path, error);
  if (error)
    fail("cannot write '{}': {}", path.string(), error.message());
}

MemoryFile::MemoryFile(std::span<const std::byte> bytes)
    : descriptor(memfd_create("stan", 0)) {
  if (descriptor < 0)
    fail("cannot make a file in memory: {}",
         std::generic_category().message(errno));
  File(path(), O_WRONLY | O_APPEND).append(bytes);
}

MemoryFile::~MemoryFile() { close(descriptor); }

Path MemoryFile::path() const {
  return formatText("/proc/self/fd/{}", descriptor);
}

bool stan::isPresent(const Path &path) {
  std::error_code ignored;
  return std::filesystem::exists(
      std::filesystem::symlink_status(path, ignored));
}

std::string stan::readTextFile(const Path &path) {
  constexpr size_t MaxBytes = 100'000'000;
  File file(path, O_RDONLY);
  size_t size = file.size();
  if (size > MaxBytes)
    fail("'{}' has {}, but the limit is {}", path.string(), formatBytes(size),
         formatBytes(MaxBytes));
  std::string text(size, '\0');
  file.read(0, writableBytesOf(text));
  return text;
}

void stan::writeTextFile(const Path &path, std::string_view text) {
  AtomicFile file(path);
  file.append(bytesOf(text));
  file.commit();
}
