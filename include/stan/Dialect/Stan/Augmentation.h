//===- Augmentation.h - The geometry of augmented images --------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_DIALECT_STAN_AUGMENTATION_H
#define STAN_DIALECT_STAN_AUGMENTATION_H

#include "stan/Dialect/Stan/Ops.h"

namespace mlir::stan {

/// How one sample's elements, in row-major order, form an image.
struct ImageLayout {
  int64_t channels, height, width;
  bool isChannelsLast;

  /// `shape` has rank 3.
  static ImageLayout fromShape(llvm::ArrayRef<int64_t> shape,
                               bool isChannelsLast);
  /// Of one sample; it has rank 3.
  llvm::SmallVector<int64_t> getShape() const;
  /// In a batch of such samples, so 2 or 3.
  int64_t getWidthAxis() const { return isChannelsLast ? 2 : 3; }
};

/// After any crop. The input's shape must have rank 3.
ImageLayout getImageLayout(InputOp input);

/// The layout of a batch of targets or predictions, if they are images that
/// move with the input. With `test_flip`, such a prediction for the mirror
/// image is mirrored back. `batch` must have its type.
std::optional<ImageLayout> findAlignedLayout(InputOp input, Value batch);

/// What `layout` is before the input's `crop`. It is the input's own layout, or
/// that of targets that move with it.
ImageLayout getStoredLayout(InputOp input, ImageLayout layout);

/// The shape of a sample of `targets` in the data, before it is cropped.
llvm::SmallVector<int64_t> getStoredShape(InputOp input, TargetsOp targets);

LogicalResult verifyAugmentation(InputOp op);

/// Reports targets and predictions that cannot move with the input, or whose
/// shape does not tell whether they are images. Shapes must be inferred.
LogicalResult verifyImageResults(ModelOp model);

} // namespace mlir::stan

#endif // STAN_DIALECT_STAN_AUGMENTATION_H
