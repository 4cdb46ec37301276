//===- FileName.cpp - What names say about data files ---------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/data/FileName.h"

#include "runtime/Text.h"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <utility>

using namespace stan;
namespace fs = std::filesystem;

FileName::FileName(const Path &path)
    : suffix(toLowerCase(path.extension().string())) {
  std::string word;
  unsigned char previous = 0;
  for (unsigned char letter : path.filename().string() + '.') {
    bool isLetter = std::isalpha(letter) != 0;
    if (!isLetter || (std::islower(previous) && std::isupper(letter)))
      addWord(toLowerCase(std::exchange(word, "")));
    if (isLetter)
      word += static_cast<char>(letter);
    previous = letter;
  }
  if (path.filename().string().find("t10k") != std::string::npos)
    words.insert("test");
}

void FileName::addWord(const std::string &word) {
  words.insert(word);
  for (std::string split : {"train", "val", "valid", "test"})
    for (std::string part : {"x", "y"})
      if (word == part + split || word == split + part)
        words.insert({split, part});
}

bool FileName::has(std::initializer_list<const char *> any) const {
  return std::ranges::any_of(
      any, [&](const char *word) { return words.contains(word); });
}

Split FileName::split() const {
  if (has({"val", "valid", "validation", "dev"}))
    return Split::Validation;
  if (has({"test", "testing"}))
    return Split::Test;
  return has({"train", "training"}) ? Split::Training : Split::Unnamed;
}

std::optional<Part> FileName::part() const {
  if (has({"y", "label", "labels", "target", "targets"}))
    return Part::Targets;
  if (has({"x", "image", "images", "input", "inputs", "features"}))
    return Part::Inputs;
  return std::nullopt;
}

bool FileName::isStrayNpy(bool hasStandardNames) const {
  bool hasWholeRole = part() && split() != Split::Unnamed;
  return suffix == ".npy" && !(hasStandardNames ? hasWholeRole : hasRole());
}

bool FileName::promisesCifar() const {
  return suffix == ".bin" && (hasRole() || has({"batch"}));
}

bool FileName::promisesData() const {
  return promisesCifar() || suffix == ".npy" ||
         (hasRole() && has({"ubyte", "idx"}) &&
          (suffix.empty() || suffix == ".gz" || suffix.starts_with(".idx")));
}

std::string stan::toLowerCase(std::string_view text) {
  std::string lower(text);
  for (char &letter : lower)
    if (letter >= 'A' && letter <= 'Z')
      letter += 'a' - 'A';
  return lower;
}

std::vector<Path> stan::listFolder(const Path &path) {
  std::error_code error;
  if (fs::is_regular_file(path, error))
    return {path};
  std::vector<std::string> names;
  for (const fs::directory_entry &entry : fs::directory_iterator(path, error))
    names.push_back(entry.path().filename().string());
  if (error)
    fail("cannot read the data in '{}': {}", path.string(), error.message());
  std::ranges::sort(names);
  std::vector<Path> entries;
  for (const std::string &name : names)
    if (!name.starts_with('.') && name != "__MACOSX")
      entries.push_back(path / name);
  return entries;
}

bool stan::isFolder(const Path &path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

bool stan::isReadableFile(const Path &path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && access(path.c_str(), R_OK) == 0;
}
