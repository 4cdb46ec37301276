//===- ImageFormat.h - Identify image files ---------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_DATA_IMAGEFORMAT_H
#define STAN_RUNTIME_DATA_IMAGEFORMAT_H

#include "runtime/File.h"
#include "runtime/data/Image.h"

namespace stan {

inline constexpr std::string_view ReadableImageFormats =
    "JPEG, PNG, BMP, WebP or TIFF";

struct ImageFormat {
  std::string_view name;
  /// Null for a format that is recognised only to be rejected.
  Image (*decode)(std::string_view content, const std::string &name);
};

/// By the signature at the start of `content`; null if it has none.
const ImageFormat *findImageFormat(std::string_view content);

/// Whether the file's content starts with an image format's signature.
bool hasImageSignature(const Path &path);

/// Whether the file is an image by its extension or its content. It counts even
/// if it is damaged or has no decoder, so that it is reported and not skipped.
bool isImageFile(const Path &path, bool acceptsAllFormats);

} // namespace stan

#endif // STAN_RUNTIME_DATA_IMAGEFORMAT_H
