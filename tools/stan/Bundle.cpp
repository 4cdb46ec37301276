//===- Bundle.cpp - The runtime, carried inside the tool ------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bundle.h"

#include "runtime/Text.h"

#include <fcntl.h>

#include <random>

namespace fs = std::filesystem;

void stan::writeNewFile(const Path &path, std::string_view contents) {
  fs::create_directories(path.parent_path());
  File(path, O_WRONLY | O_CREAT | O_EXCL).append(bytesOf(contents));
}

void stan::unpackBundle(std::string_view prefix, const Path &folder) {
  for (const BundledFile &file : bundledFiles())
    if (file.path.starts_with(prefix))
      writeNewFile(folder / file.path, file.contents);
}

void stan::makeFolderAtomically(const Path &folder,
                                const std::function<void(const Path &)> &fill) {
  const Path temporary =
      formatText("{}.{:08x}.tmp", folder.string(), std::random_device()());
  std::error_code error;
  if (fs::create_directories(temporary, error); error)
    fail("cannot create '{}': {}", folder.string(), error.message());
  try {
    fill(temporary);
  } catch (...) {
    fs::remove_all(temporary, error);
    throw;
  }
  if (fs::rename(temporary, folder, error); !error)
    return;
  fs::remove_all(temporary);
  if (error != std::errc::directory_not_empty)
    fail("cannot create '{}': {}", folder.string(), error.message());
}
