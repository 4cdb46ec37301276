//===- Jpeg.cpp - JPEG through libjpeg ------------------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The library's error handlers must not return. They throw, which its C frames
// allow because it keeps all that it owns in the decompressor.
//
//===----------------------------------------------------------------------===//

#include "runtime/data/Image.h"

#include "runtime/Text.h"
#include "runtime/data/InputStream.h"

using namespace stan;

#if STAN_HAS_JPEG

#include <array>
#include <cstdio>

#include <jpeglib.h>

#include <jerror.h>

/// Huffman coding spends at least a bit on each 8x8 block.
static constexpr size_t MaxPixelsPerByte = size_t{8} * 64;
/// Each scan of a progressive file may cost a pass over the whole image.
static constexpr int MaxScans = 100;
static constexpr int ExifMarker = JPEG_APP0 + 1;

namespace {
struct Decompressor : jpeg_decompress_struct {
  explicit Decompressor(const std::string &name);
  Decompressor(const Decompressor &) = delete;
  Decompressor &operator=(const Decompressor &) = delete;
  ~Decompressor() { jpeg_destroy_decompress(this); }

  static const Decompressor &of(j_common_ptr state) {
    return *static_cast<const Decompressor *>(state->client_data);
  }

  const std::string &name;
  jpeg_error_mgr errors{};
  jpeg_progress_mgr monitor{};
};
} // namespace

[[noreturn]] static void onError(j_common_ptr state) {
  std::array<char, JMSG_LENGTH_MAX> message{};
  state->err->format_message(state, message.data());
  fail("'{}' is a damaged or unsupported JPEG ({}); replace it or remove it",
       Decompressor::of(state).name, message.data());
}

/// After most warnings, the library would make up the pixels that it lost.
static void onMessage(j_common_ptr state, int level) {
  int code = state->err->msg_code;
  if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_JFIF_MAJOR &&
      code != JWRN_ADOBE_XFORM && code != JWRN_NOT_SEQUENTIAL)
    onError(state);
}

static void onProgress(j_common_ptr state) {
  const Decompressor &jpeg = Decompressor::of(state);
  if (jpeg.input_scan_number > MaxScans)
    fail("'{}' has more than {} scans, which is the limit", jpeg.name,
         MaxScans);
}

Decompressor::Decompressor(const std::string &name)
    : jpeg_decompress_struct(), name(name) {
  err = jpeg_std_error(&errors);
  errors.error_exit = onError;
  errors.emit_message = onMessage;
  client_data = this;
  jpeg_create_decompress(this);
  monitor.progress_monitor = onProgress;
  progress = &monitor;
}

static int findOrientation(const Decompressor &jpeg) {
  constexpr std::string_view Prefix("Exif\0\0", 6);
  for (jpeg_saved_marker_ptr marker = jpeg.marker_list; marker;
       marker = marker->next) {
    std::string_view content(reinterpret_cast<const char *>(marker->data),
                             marker->data_length);
    if (content.starts_with(Prefix))
      return readExifOrientation(content.substr(Prefix.size()));
  }
  return 1;
}

/// Adobe's programs, and all that follow them, store 255 for no ink.
static void convertInksToRgb(Image &image, bool isInverted) {
  auto paperAt = [&](size_t at) {
    return isInverted ? image.pixels[at] : 255 - image.pixels[at];
  };
  size_t count = image.height * image.width;
  for (size_t pixel = 0; pixel < count; ++pixel)
    for (size_t ink = 0; ink < 3; ++ink)
      image.pixels[pixel * 3 + ink] = static_cast<uint8_t>(
          (paperAt(pixel * 4 + ink) * paperAt(pixel * 4 + 3) + 127) / 255);
  image.channels = 3;
  image.pixels.resize(count * 3);
}

Image stan::decodeJpeg(std::string_view content, const std::string &name) {
  Decompressor jpeg(name);
  jpeg_mem_src(&jpeg, reinterpret_cast<const unsigned char *>(content.data()),
               content.size());
  jpeg_save_markers(&jpeg, ExifMarker, UINT16_MAX);
  jpeg_read_header(&jpeg, TRUE);
  if (jpeg.out_color_space == JCS_UNKNOWN)
    fail("'{}' has {} components, but must be grey, colour or CMYK", name,
         jpeg.num_components);

  Image image{jpeg.image_height,
              jpeg.image_width,
              static_cast<size_t>(jpeg.num_components),
              {},
              findOrientation(jpeg)};
  image.allocate(content.size(), jpeg.arith_code ? SIZE_MAX : MaxPixelsPerByte,
                 name);
  jpeg_start_decompress(&jpeg);
  while (jpeg.output_scanline < image.height) {
    JSAMPROW row =
        &image.pixels[jpeg.output_scanline * image.width * image.channels];
    jpeg_read_scanlines(&jpeg, &row, 1);
  }
  if (jpeg.out_color_space == JCS_CMYK)
    convertInksToRgb(image, jpeg.saw_Adobe_marker != 0);
  return image;
}

#else

Image stan::decodeJpeg(std::string_view, const std::string &name) {
  failWithoutLibrary(name, "JPEG", "libjpeg-dev");
}

#endif
