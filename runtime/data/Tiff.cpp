//===- Tiff.cpp - TIFF through libtiff ------------------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/data/Image.h"

#include "runtime/Text.h"
#include "runtime/data/InputStream.h"

using namespace stan;

#if STAN_HAS_TIFF

#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>

// NOLINTBEGIN(readability-identifier-naming,misc-use-internal-linkage)
// Defining these keeps the linker from taking the codecs of a static libtiff,
// and with them five more libraries. That of JBIG is under the GPL.
extern "C" {
[[gnu::visibility("hidden")]] int TIFFInitJBIG(TIFF *, int) { return 0; }
[[gnu::visibility("hidden")]] int TIFFInitLERC(TIFF *, int) { return 0; }
[[gnu::visibility("hidden")]] int TIFFInitLZMA(TIFF *, int) { return 0; }
[[gnu::visibility("hidden")]] int TIFFInitWebP(TIFF *, int) { return 0; }
[[gnu::visibility("hidden")]] int TIFFInitZSTD(TIFF *, int) { return 0; }
}
// NOLINTEND(readability-identifier-naming,misc-use-internal-linkage)

/// The library's error handler is global, and is not told of the reader.
static thread_local std::array<char, 256> lastTiffError;

namespace {
class TiffReader {
public:
  TiffReader(std::string_view content, const std::string &name);
  Image decode();

private:
  template <class Field>
  Field getField(uint32_t tag, Field fallback = 0) const {
    TIFFGetField(tiff.get(), tag, &fallback);
    return fallback;
  }
  void check(bool hasSucceeded) const;
  void checkSinglePage() const;
  void readBlocks(Image &image) const;
  void readAsRgba(Image &image) const;

  const std::string &name;
  size_t fileBytes;
  MemoryFile file;
  std::unique_ptr<TIFF, void (*)(TIFF *)> tiff{nullptr, TIFFClose};
};
} // namespace

TiffReader::TiffReader(std::string_view content, const std::string &name)
    : name(name), fileBytes(content.size()), file(bytesOf(content)) {
  [[maybe_unused]] static const bool HasHandlers = [] {
    TIFFSetWarningHandler(nullptr);
    TIFFSetErrorHandler([](const char *, const char *format, va_list values) {
      std::vsnprintf(lastTiffError.data(), lastTiffError.size(), format,
                     values);
    });
    return true;
  }();
  lastTiffError = {};
  tiff.reset(TIFFOpen(file.path().c_str(), "r"));
  check(tiff != nullptr);
}

void TiffReader::check(bool hasSucceeded) const {
  if (!hasSucceeded)
    fail("'{}' is a damaged or unsupported TIFF ({}); convert it or remove it",
         name,
         lastTiffError[0] != 0
             ? lastTiffError.data()
             : "it must be uncompressed, or use LZW, Deflate, PackBits, CCITT "
               "or JPEG");
}

void TiffReader::checkSinglePage() const {
  if (TIFFLastDirectory(tiff.get()))
    return;
  // Thumbnails, masks and the levels of a pyramid are not pages.
  while (TIFFReadDirectory(tiff.get()))
    if ((getField<uint32_t>(TIFFTAG_SUBFILETYPE) &
         (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) == 0)
      fail("'{}' is a TIFF of several pages; save each page as a file", name);
  check(TIFFSetDirectory(tiff.get(), 0));
}

/// Copies each strip or tile, of each plane if the channels are separate.
void TiffReader::readBlocks(Image &image) const {
  bool isTiled = TIFFIsTiled(tiff.get());
  bool isPlanar =
      getField<uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
  Image block{isTiled ? getField<uint32_t>(TIFFTAG_TILELENGTH)
                      : std::min<size_t>(getField<uint32_t>(
                                             TIFFTAG_ROWSPERSTRIP, UINT32_MAX),
                                         image.height),
              isTiled ? getField<uint32_t>(TIFFTAG_TILEWIDTH) : image.width,
              isPlanar ? 1 : image.channels,
              {},
              1,
              image.bitDepth};
  block.allocate(fileBytes, /*maxPixelsPerByte=*/SIZE_MAX, name);
  size_t valueBytes = block.getPixelBytes();

  auto *readBlock = isTiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
  uint32_t blockIndex = 0;
  for (size_t plane = 0; plane < image.channels / block.channels; ++plane) {
    for (size_t top = 0; top < image.height; top += block.height) {
      for (size_t left = 0; left < image.width; left += block.width) {
        check(readBlock(tiff.get(), blockIndex++, block.pixels.data(),
                        std::ssize(block.pixels)) > 0);
        for (size_t y = 0; y < std::min(block.height, image.height - top); ++y)
          for (size_t x = 0; x < std::min(block.width, image.width - left); ++x)
            std::copy_n(&block.pixels[(y * block.width + x) * valueBytes],
                        valueBytes,
                        &image.pixels[((top + y) * image.width + left + x) *
                                          image.getPixelBytes() +
                                      plane * valueBytes]);
      }
    }
  }
}

/// Converts any colour space, to 8 bits.
void TiffReader::readAsRgba(Image &image) const {
  std::vector<uint32_t> packed(image.height * image.width);
  // With the file's own orientation, rows stay in their stored order.
  check(TIFFReadRGBAImageOriented(
      tiff.get(), static_cast<uint32_t>(image.width),
      static_cast<uint32_t>(image.height), packed.data(), image.orientation,
      /*stop=*/1));
  for (size_t pixel = 0; pixel < packed.size(); ++pixel)
    for (size_t channel = 0; channel < image.channels; ++channel)
      image.pixels[pixel * image.channels + channel] =
          static_cast<uint8_t>(packed[pixel] >> (8 * channel));
}

Image TiffReader::decode() {
  checkSinglePage();
  size_t bitDepth = getField<uint16_t>(TIFFTAG_BITSPERSAMPLE, 1);
  size_t channels = getField<uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1);
  auto colourSpace =
      getField<uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  bool isGrey = colourSpace == PHOTOMETRIC_MINISBLACK ||
                colourSpace == PHOTOMETRIC_MINISWHITE;
  bool isDirect = (bitDepth == 8 || bitDepth == 16) &&
                  (isGrey || colourSpace == PHOTOMETRIC_RGB);
  if (getField<uint16_t>(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT) !=
          SAMPLEFORMAT_UINT ||
      (bitDepth > 8 && !isDirect) || channels > 4)
    fail("'{}' is a TIFF with {} channels of {} bits, but only grey or RGB "
         "unsigned integers of up to 16 bits are read; save the samples as "
         ".npy",
         name, channels, bitDepth);

  const size_t colorChannelCount = isGrey ? 1 : 3;
  Image image{getField<uint32_t>(TIFFTAG_IMAGELENGTH),
              getField<uint32_t>(TIFFTAG_IMAGEWIDTH),
              isDirect ? channels : colorChannelCount,
              {},
              getField<uint16_t>(TIFFTAG_ORIENTATION, 1),
              isDirect ? bitDepth : 8};
  image.allocate(fileBytes, MaxDeflateRatio * 8, name);
  if (!isDirect) {
    readAsRgba(image);
    return image;
  }
  readBlocks(image);
  if (colourSpace == PHOTOMETRIC_MINISWHITE)
    for (size_t at = 0; at < image.pixels.size(); ++at)
      if (at % image.getPixelBytes() < bitDepth / 8)
        image.pixels[at] ^= UINT8_MAX;
  return image;
}

Image stan::decodeTiff(std::string_view content, const std::string &name) {
  return TiffReader(content, name).decode();
}

#else

Image stan::decodeTiff(std::string_view, const std::string &name) {
  failWithoutLibrary(name, "TIFF", "libtiff-dev");
}

#endif
