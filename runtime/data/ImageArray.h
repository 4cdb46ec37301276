//===- ImageArray.h - Images as samples of one shape ------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_DATA_IMAGEARRAY_H
#define STAN_RUNTIME_DATA_IMAGEARRAY_H

#include "runtime/Manifest.h"
#include "runtime/data/DataSchema.h"
#include "runtime/data/Image.h"
#include "runtime/data/SampleArray.h"

namespace stan {

/// Images that are decoded on demand, by several threads at once.
struct ImageSource {
  Path path;
  size_t count = 0;
  std::function<Image(size_t)> decode;

  static ImageSource fromFiles(const Path &folder, std::vector<Path> files);
};

/// The rank-3 shape at which to keep images for a model.
Shape chooseImageShape(const ImageSource &source, const InputSpec &input);

/// 16 if any of some images from all over `source` has 16 bits, and else 8.
size_t findBitDepth(const ImageSource &source);

/// Unsigned integers in the image shape, bit depth and order of colours of
/// `schema`. Zero `threads` means one per core.
ArrayRef makeImageArray(ImageSource source, const DataSchema &schema,
                        int threads);

/// Adds the images in and below `path`, in the order of torchvision's
/// ImageFolder, to `images`, and other files to `strays`.
void listImages(const Path &path, bool acceptsAllFormats,
                std::vector<Path> &images, std::vector<Path> &strays);

} // namespace stan

#endif // STAN_RUNTIME_DATA_IMAGEARRAY_H
