//===- Files.cpp - Finds the files that a prototxt names ------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Files.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace mlir;
using namespace mlir::stan;
namespace fs = llvm::sys::fs;
namespace path = llvm::sys::path;

std::optional<std::string> caffe::findFile(StringRef name,
                                           const Place &mention) {
  if (name.contains('\0'))
    return std::nullopt;
  if (fs::is_regular_file(name))
    return name.str();
  SmallString<128> file;
  if (path::is_absolute(name) ||
      fs::real_path(mention.getLoc().getFilename().strref(), file))
    return std::nullopt;
  for (StringRef folder = path::parent_path(file); !folder.empty();
       folder = path::parent_path(folder)) {
    SmallString<128> candidate(folder);
    path::append(candidate, name);
    if (fs::is_regular_file(candidate))
      return candidate.str().str();
  }
  return std::nullopt;
}

FailureOr<std::string> caffe::requireFile(StringRef name,
                                          const Place &mention) {
  if (std::optional<std::string> found = findFile(name, mention))
    return *found;
  return mention.emitError()
         << "cannot find '" << name << "'"
         << (path::is_absolute(name)
                 ? ""
                 : " in the current folder, nor in any folder above this file");
}
