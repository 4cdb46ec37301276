//===- Webp.cpp - WebP through libwebp ------------------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/data/Image.h"

#include "runtime/Text.h"
#include "runtime/data/InputStream.h"

using namespace stan;

#if STAN_HAS_WEBP

#include <webp/decode.h>
#include <webp/demux.h>

#include <memory>

static int findWebpOrientation(const WebPData &data) {
  std::unique_ptr<WebPDemuxer, void (*)(WebPDemuxer *)> demuxer(
      WebPDemux(&data), WebPDemuxDelete);
  WebPChunkIterator iterator{};
  if (!demuxer || !WebPDemuxGetChunk(demuxer.get(), "EXIF", 1, &iterator))
    return 1;
  std::string_view exif(reinterpret_cast<const char *>(iterator.chunk.bytes),
                        iterator.chunk.size);
  WebPDemuxReleaseChunkIterator(&iterator);
  // Some writers keep the prefix that JPEG has.
  constexpr std::string_view Prefix("Exif\0\0", 6);
  return readExifOrientation(
      exif.substr(exif.starts_with(Prefix) ? Prefix.size() : 0));
}

Image stan::decodeWebp(std::string_view content, const std::string &name) {
  const WebPData data = {reinterpret_cast<const uint8_t *>(content.data()),
                         content.size()};
  WebPBitstreamFeatures features{};
  if (WebPGetFeatures(data.bytes, data.size, &features) != VP8_STATUS_OK)
    fail("'{}' has a damaged WebP header; replace it or remove it", name);
  if (features.has_animation)
    fail("'{}' is an animated WebP; save one frame, or remove it", name);

  Image image{static_cast<size_t>(features.height),
              static_cast<size_t>(features.width),
              features.has_alpha ? 4U : 3U,
              {},
              findWebpOrientation(data)};
  image.allocate(content.size(), /*maxPixelsPerByte=*/SIZE_MAX, name);
  auto *decode = features.has_alpha ? WebPDecodeRGBAInto : WebPDecodeRGBInto;
  if (!decode(data.bytes, data.size, image.pixels.data(), image.pixels.size(),
              static_cast<int>(image.width * image.channels)))
    fail("'{}' is a damaged or truncated WebP; replace it or remove it", name);
  return image;
}

#else

Image stan::decodeWebp(std::string_view, const std::string &name) {
  failWithoutLibrary(name, "WebP", "libwebp-dev");
}

#endif
