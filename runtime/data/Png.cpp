//===- Png.cpp - PNG through libpng ---------------------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The library's error handler must not return. It throws, which its C frames
// allow because it keeps all that it owns in its two structures.
//
//===----------------------------------------------------------------------===//

#include "runtime/data/Image.h"

#include "runtime/Text.h"
#include "runtime/data/InputStream.h"

using namespace stan;

#if STAN_HAS_PNG

#include <png.h>

#include <bit>
#include <cstring>

namespace {
struct Reader {
  Reader(std::string_view content, const std::string &name)
      : rest(content), name(name) {}
  Reader(const Reader &) = delete;
  Reader &operator=(const Reader &) = delete;
  ~Reader() { png_destroy_read_struct(&png, &info, nullptr); }

  std::string_view rest;
  const std::string &name;
  png_structp png = nullptr;
  png_infop info = nullptr;
};
} // namespace

[[noreturn]] static void onError(png_structp png, png_const_charp message) {
  fail("'{}' is a damaged PNG ({}); replace it or remove it",
       static_cast<Reader *>(png_get_error_ptr(png))->name, message);
}

/// Warnings are about colour profiles and other chunks that hold no pixels.
static void onWarning(png_structp, png_const_charp) {}

static void onRead(png_structp png, png_bytep to, size_t bytes) {
  std::string_view &rest = static_cast<Reader *>(png_get_io_ptr(png))->rest;
  if (bytes > rest.size())
    onError(png, "it is truncated");
  std::memcpy(to, rest.data(), bytes);
  rest.remove_prefix(bytes);
}

static int findPngOrientation(const Reader &reader) {
  png_uint_32 size = 0;
  png_bytep tiff = nullptr;
  if (png_get_eXIf_1(reader.png, reader.info, &size, &tiff) == 0)
    return 1;
  return readExifOrientation({reinterpret_cast<const char *>(tiff), size});
}

Image stan::decodePng(std::string_view content, const std::string &name) {
  Reader reader(content, name);
  reader.png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &reader, onError,
                                      onWarning);
  reader.info = png_create_info_struct(reader.png);
  if (!reader.info)
    throw std::bad_alloc();
  png_structp png = reader.png;
  png_set_read_fn(png, &reader, onRead);
  // Skips the chunks that only describe the image, but for the orientation.
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT,
                              reinterpret_cast<png_const_bytep>("eXIf"), 1);
  png_read_info(png, reader.info);
  size_t bitsPerPixel = size_t{png_get_bit_depth(png, reader.info)} *
                        png_get_channels(png, reader.info);
  png_set_expand(png);
  if (std::endian::native == std::endian::little)
    png_set_swap(png);
  int passes = png_set_interlace_handling(png);
  png_read_update_info(png, reader.info);

  Image image{png_get_image_height(png, reader.info),
              png_get_image_width(png, reader.info),
              png_get_channels(png, reader.info),
              {},
              findPngOrientation(reader),
              png_get_bit_depth(png, reader.info)};
  image.allocate(content.size(), MaxDeflateRatio * 8 / bitsPerPixel, name);
  for (int pass = 0; pass < passes; ++pass)
    for (size_t row = 0; row < image.height; ++row)
      png_read_row(png,
                   &image.pixels[row * image.width * image.getPixelBytes()],
                   nullptr);
  return image;
}

#else

Image stan::decodePng(std::string_view, const std::string &name) {
  failWithoutLibrary(name, "PNG", "libpng-dev");
}

#endif
