//===- Bmp.cpp - BMP through stb_image ------------------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/data/Image.h"

#include "runtime/Text.h"
#include "runtime/data/InputStream.h"

using namespace stan;

#if STAN_HAS_STB

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_ONLY_BMP
#define STBI_NO_LINEAR
#define STBI_NO_STDIO
// The library asserts on some malformed headers.
#define STBI_ASSERT(condition)                                                 \
  ((condition) ? void() : throw std::invalid_argument("invalid header"))
#include <stb/stb_image.h>

#include <algorithm>
#include <memory>

namespace {
/// The library reads zeros past the end of a file, and does not report it.
struct BmpStream {
  static int read(void *user, char *to, int size) {
    auto &stream = *static_cast<BmpStream *>(user);
    stream.isTruncated |= stream.rest.empty();
    size_t count = stream.rest.copy(to, static_cast<size_t>(size));
    stream.rest.remove_prefix(count);
    return static_cast<int>(count);
  }
  static void skip(void *user, int size) {
    std::string_view &rest = static_cast<BmpStream *>(user)->rest;
    rest.remove_prefix(std::min(rest.size(), static_cast<size_t>(size)));
  }
  static int isAtEnd(void *user) {
    return static_cast<BmpStream *>(user)->rest.empty() ? 1 : 0;
  }

  std::string_view rest;
  bool isTruncated = false;
};
} // namespace

[[noreturn]] static void failBmp(const std::string &name, const char *cause) {
  fail("'{}' is a damaged or unsupported BMP ({}); convert it or remove it",
       name, cause);
}

Image stan::decodeBmp(std::string_view content, const std::string &name) try {
  const stbi_io_callbacks callbacks = {BmpStream::read, BmpStream::skip,
                                       BmpStream::isAtEnd};
  int width = 0;
  int height = 0;
  int channels = 0;
  BmpStream stream{content};
  if (!stbi_info_from_callbacks(&callbacks, &stream, &width, &height,
                                &channels))
    failBmp(name, "it is compressed, or has an invalid header");

  // A negative height means that the top row is first.
  Image image{static_cast<size_t>(std::abs(int64_t{height})),
              static_cast<size_t>(width),
              static_cast<size_t>(channels),
              {}};
  image.allocate(content.size(), /*maxPixelsPerByte=*/8, name);
  stream = {content};
  std::unique_ptr<stbi_uc, void (*)(void *)> pixels(
      stbi_load_from_callbacks(&callbacks, &stream, &width, &height, nullptr,
                               channels),
      stbi_image_free);
  if (!pixels || stream.isTruncated)
    failBmp(name, pixels ? "it is truncated" : stbi_failure_reason());
  std::copy_n(pixels.get(), image.pixels.size(), image.pixels.begin());
  return image;
} catch (const std::invalid_argument &error) {
  failBmp(name, error.what());
}

#else

Image stan::decodeBmp(std::string_view, const std::string &name) {
  failWithoutLibrary(name, "BMP", "libstb-dev");
}

#endif
