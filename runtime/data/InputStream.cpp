//===- InputStream.cpp - A file that may be gzipped -----------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/data/InputStream.h"

#include "runtime/Text.h"

#include <fcntl.h>
#include <zlib.h>

#include <algorithm>
#include <vector>

using namespace stan;

static constexpr unsigned BufferBytes = 1U << 16;

size_t InputStream::readSome(std::span<std::byte> to) {
  size_t filled = to.empty() ? 0 : fill(to);
  position += filled;
  return filled;
}

void InputStream::read(std::span<std::byte> to) {
  if (!tryRead(to))
    fail("'{}' is truncated: it ends after {} bytes", name, position);
}

void InputStream::skip(size_t bytes) {
  std::vector<std::byte> skipped(bytes);
  read(skipped);
}

FileStream::FileStream(const Path &path)
    : InputStream(path.string()), size(File(path, O_RDONLY).size()),
      file(gzopen(path.c_str(), "rbe"), gzclose_r) {
  if (!file)
    fail("cannot open '{}'", path.string());
  gzbuffer(file.get(), BufferBytes);
}

bool FileStream::isCompressed() const { return gzdirect(file.get()) == 0; }

size_t FileStream::fill(std::span<std::byte> to) {
  size_t filled = gzfread(to.data(), 1, to.size(), file.get());
  if (filled == to.size())
    return filled;
  int code = Z_OK;
  std::string_view message = gzerror(file.get(), &code);
  if (code == Z_BUF_ERROR)
    fail("'{}' is truncated: its gzip stream breaks off; fetch it again",
         path());
  // zlib puts the path and ": " before the cause.
  if (code != Z_OK)
    fail("'{}' is damaged: {}", path(),
         message.substr(message.rfind(": ") + 2));
  return filled;
}

StreamOpener stan::makeFileOpener(const Path &path) {
  return [path] { return std::make_unique<FileStream>(path); };
}

std::string stan::readFileStart(const Path &path, size_t bytes) {
  File file(path, O_RDONLY);
  std::string start(std::min(bytes, file.size()), '\0');
  file.read(0, writableBytesOf(start));
  return start;
}

void stan::failWithoutLibrary(std::string_view path, std::string_view format,
                              std::string_view package) {
  fail("'{}' is {}, which this trainer was built without; install {} and build "
       "it again",
       path, format, package);
}
