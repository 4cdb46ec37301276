//===- Content.h - Write each data format -----------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TEST_RUNTIME_CONTENT_H
#define STAN_TEST_RUNTIME_CONTENT_H

#include "runtime/Shape.h"

#include <string>
#include <utility>
#include <vector>

namespace stan::test {

template <class T>
std::string raw(const std::vector<T> &values) {
  return {reinterpret_cast<const char *>(values.data()),
          values.size() * sizeof(T)};
}

// Each of these gives the content of a file.
std::string npy(const std::string &type, const Shape &shape,
                const std::string &elements, bool isFortranOrder = false);
std::string idx(const Shape &shape, const std::string &elements,
                char type = 0x08);
std::string safetensors(const std::string &header, const std::string &tensors);
std::string gzip(const std::string &content);

/// From pairs of a key and an .npy file.
std::string npz(const std::vector<std::pair<std::string, std::string>> &arrays,
                bool isDeflated = false, bool isZip64 = true);

struct PngHeader {
  enum Colour : char {
    Grey = 0,
    Rgb = 2,
    Palette = 3,
    GreyAlpha = 4,
    Rgba = 6
  };

  uint32_t width = 1;
  uint32_t height = 1;
  Colour colour = Grey;
  char depth = 8;
};

/// `chunks` go between the header and the pixels.
std::string png(const PngHeader &header, const std::vector<std::string> &rows,
                const std::string &chunks = "");
std::string pngChunk(const std::string &type, const std::string &data);

/// Of [height, width, channels] pixels that are grey, RGB or Adobe's CMYK.
std::string jpeg(const Shape &shape, std::string pixels,
                 const std::string &exif = "");

/// Of 24 bits, from rows of BGR pixels, the bottom one first.
std::string makeBmp(uint32_t width, const std::vector<std::string> &rows);

/// Lossless, of [height, width, 3] pixels.
std::string makeWebp(const Shape &shape, const std::string &pixels);

struct TiffFormat {
  int bitDepth = 8;
  bool isTiled = false;
  bool isPlanar = false;
  int pageCount = 1;
};

/// With LZW, of [height, width, channels] values that are grey, RGB or CMYK.
std::string makeTiff(const Shape &shape, const std::vector<uint16_t> &values,
                     const TiffFormat &format = {});

/// A TIFF structure that has only this tag.
std::string exifOrientation(char orientation, bool isBigEndian = false);

std::string datum(const Shape &shape, const std::string &bytes, int label);
std::string floatDatum(const Shape &shape, const std::vector<float> &values,
                       int label);
std::string encodedDatum(const std::string &image, int label);

/// A BlobProto of [channels, height, width], as compute_image_mean writes it.
std::string meanFile(const Shape &shape, const std::vector<float> &values);

/// A data.mdb, written by liblmdb.
std::string lmdb(const std::vector<std::string> &records);

} // namespace stan::test

#endif // STAN_TEST_RUNTIME_CONTENT_H
