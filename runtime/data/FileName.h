//===- FileName.h - What names say about data files -------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_DATA_FILENAME_H
#define STAN_RUNTIME_DATA_FILENAME_H

#include "runtime/File.h"

#include <initializer_list>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace stan {

enum class Part { Inputs, Targets };
enum class Split { Training, Validation, Test, Unnamed };

/// The words of a file's name: "trainX-2.npy" has train, x and npy.
class FileName {
public:
  explicit FileName(const Path &path);

  /// In lower case.
  const std::string &extension() const { return suffix; }
  bool has(std::initializer_list<const char *> any) const;

  Split split() const;
  std::optional<Part> part() const;
  bool hasRole() const { return part() || split() != Split::Unnamed; }

  /// In a folder with the standard names, half a role is not enough.
  bool isStrayNpy(bool hasStandardNames) const;
  bool promisesCifar() const;

  /// Whether skipping the file would be to lose an array in silence.
  bool promisesData() const;

private:
  void addWord(const std::string &word);

  std::string suffix;
  std::set<std::string> words;
};

/// Of ASCII letters only, whatever the locale.
std::string toLowerCase(std::string_view text);

/// What a folder holds, sorted and without hidden entries. A file lists itself.
std::vector<Path> listFolder(const Path &path);

bool isFolder(const Path &path);
bool isReadableFile(const Path &path);

} // namespace stan

#endif // STAN_RUNTIME_DATA_FILENAME_H
