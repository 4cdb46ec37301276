//===- Bundle.h - The runtime, carried inside the tool ----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// With it, one file is all that a machine needs besides a compiler.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TOOLS_STAN_BUNDLE_H
#define STAN_TOOLS_STAN_BUNDLE_H

#include "runtime/File.h"

#include <functional>
#include <span>
#include <string_view>

namespace stan {

struct BundledFile {
  /// Under `runtime/` or `third_party/` for sources, and `lib/` for the
  /// archives, which are in link order.
  std::string_view path;
  std::string_view contents;
};

/// Defined by a file that CMake writes.
std::span<const BundledFile> bundledFiles();

/// Writes the files whose paths start with `prefix` under `folder`.
void unpackBundle(std::string_view prefix, const Path &folder);

/// Has `fill` make a folder under a temporary name, and renames it to `folder`.
/// If another process gets there first, its folder stays.
void makeFolderAtomically(const Path &folder,
                          const std::function<void(const Path &)> &fill);

/// Unlike `writeTextFile`, it waits for no disk: use it inside `fill`.
void writeNewFile(const Path &path, std::string_view contents);

} // namespace stan

#endif // STAN_TOOLS_STAN_BUNDLE_H
