//===- ImageFormat.cpp - Identify image files -----------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/data/ImageFormat.h"

#include "runtime/data/FileName.h"
#include "runtime/data/InputStream.h"

#include <algorithm>
#include <array>

using namespace stan;
using namespace std::string_view_literals;

namespace {
struct ImageSignature {
  /// A '?' matches any byte.
  std::string_view pattern;
  ImageFormat format;
};
} // namespace

static constexpr size_t MaxSignatureBytes = 32;

static constexpr auto ImageSignatures = std::to_array<ImageSignature>({
    {"\xff\xd8\xff", {"JPEG", decodeJpeg}},
    {"\x89PNG", {"PNG", decodePng}},
    // With the high bytes of the header's size, as a text may start with "BM".
    {"BM?????????????\0\0\0"sv, {"BMP", decodeBmp}},
    {"RIFF????WEBP", {"WebP", decodeWebp}},
    {"II*\0"sv, {"TIFF", decodeTiff}},
    {"MM\0*"sv, {"TIFF", decodeTiff}},
    {"II+\0"sv, {"TIFF", decodeTiff}},
    {"MM\0+"sv, {"TIFF", decodeTiff}},
    {"GIF87a", {"GIF", nullptr}},
    {"GIF89a", {"GIF", nullptr}},
    {"\0???ftyphei"sv, {"HEIC", nullptr}},
    {"\0???ftypmif1"sv, {"HEIF", nullptr}},
    {"\0???ftypavi"sv, {"AVIF", nullptr}},
    {"\0\0\0\x0cJXL "sv, {"JPEG XL", nullptr}},
    {"\0\0\0\x0cjP  "sv, {"JPEG 2000", nullptr}},
    {"8BPS\0"sv, {"Photoshop", nullptr}},
});

static constexpr auto OtherImageExtensions = std::to_array<std::string_view>(
    {".apng", ".arw", ".avif", ".bmp",  ".cr2", ".cr3", ".dcm",  ".dds",
     ".dib",  ".dng", ".exr",  ".fits", ".gif", ".hdr", ".heic", ".heif",
     ".ico",  ".j2k", ".jfif", ".jp2",  ".jpe", ".jxl", ".nef",  ".pam",
     ".pbm",  ".pcx", ".pfm",  ".pgm",  ".pnm", ".ppm", ".psd",  ".qoi",
     ".svg",  ".tga", ".tif",  ".tiff", ".webp"});

const ImageFormat *stan::findImageFormat(std::string_view content) {
  for (const auto &[pattern, format] : ImageSignatures)
    if (std::ranges::equal(pattern, content.substr(0, pattern.size()),
                           [](char expected, char actual) {
                             return expected == '?' || expected == actual;
                           }))
      return &format;
  return nullptr;
}

static const ImageFormat *findImageFileFormat(const Path &path) {
  return isReadableFile(path)
             ? findImageFormat(readFileStart(path, MaxSignatureBytes))
             : nullptr;
}

bool stan::hasImageSignature(const Path &path) {
  return findImageFileFormat(path) != nullptr;
}

bool stan::isImageFile(const Path &path, bool acceptsAllFormats) {
  std::string extension = toLowerCase(path.extension().string());
  if (extension == ".jpg" || extension == ".jpeg" || extension == ".png")
    return true;
  if (acceptsAllFormats &&
      std::ranges::count(OtherImageExtensions, extension) > 0)
    return !isFolder(path);
  const ImageFormat *format = findImageFileFormat(path);
  return format && (acceptsAllFormats || format->decode == decodeJpeg ||
                    format->decode == decodePng);
}
