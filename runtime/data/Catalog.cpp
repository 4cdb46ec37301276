//===- Catalog.cpp - Find the data at a path ------------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/data/Catalog.h"

#include "runtime/Text.h"
#include "runtime/data/ArrayFile.h"
#include "runtime/data/CsvReader.h"
#include "runtime/data/Encoding.h"
#include "runtime/data/FileName.h"
#include "runtime/data/Fit.h"

#include <map>

using namespace stan;

DataDecisions DataRequest::getInitialDecisions() const {
  DataDecisions fresh;
  fresh.listsAllImageFormats = fresh.normalizesText = fresh.detectsRowNames =
      true;
  return options.storedDecisions.value_or(fresh);
}

void DataRequest::noteUnused(std::span<const std::string> names) const {
  if (!names.empty())
    notes.push_back(
        formatText("not using {} in '{}'", formatNames(names), path.string()));
}

static std::vector<std::string> namesOf(std::span<const Path> paths) {
  std::vector<std::string> names;
  for (const Path &path : paths)
    names.push_back(path.filename().string());
  return names;
}

SplitFiles &Catalog::getSplit(Split role) {
  if (role == Split::Validation)
    return validation;
  return role == Split::Test ? test : training;
}

std::vector<SplitPath> stan::chooseSplits(std::span<const Path> paths,
                                          const DataRequest &request) {
  if (paths.size() == 1 && paths.front() == request.path)
    return {{Split::Training, request.path}};
  std::map<Split, std::vector<Path>> bySplit;
  for (const Path &path : paths)
    bySplit[FileName(path).split()].push_back(path);

  std::vector<SplitPath> chosen;
  auto choose = [&](Split role, Split named, std::string_view roleName) {
    std::vector<Path> &candidates = bySplit[named];
    if (candidates.size() > 1)
      fail("{} in '{}' could each be the {} data; keep one, or name them train "
           "and val",
           formatNames(namesOf(candidates)), request.path.string(), roleName);
    if (!candidates.empty())
      chosen.push_back({role, candidates.front()});
    candidates.clear();
  };
  choose(Split::Training,
         bySplit[Split::Training].empty() ? Split::Unnamed : Split::Training,
         "training");
  if (chosen.empty())
    fail("'{}' has {}, but no training data", request.path.string(),
         formatNames(namesOf(paths)));
  choose(Split::Validation, Split::Validation, "validation");
  if (request.usesTestSplit(/*hasValidation=*/chosen.size() > 1))
    choose(Split::Test, Split::Test, "test");
  request.noteUnused(namesOf(bySplit[Split::Test]));
  request.noteUnused(namesOf(bySplit[Split::Unnamed]));
  return chosen;
}

std::vector<std::string> stan::readClassNames(const DataRequest &request) {
  if (request.target.kind != TargetSpec::Kind::Labels)
    return {};
  Path folder =
      isFolder(request.path) ? request.path : request.path.parent_path();
  for (const char *name :
       {"classes.txt", "batches.meta.txt", "fine_label_names.txt"}) {
    Path path = folder / name;
    if (!isReadableFile(path))
      continue;
    std::string text = readAsUtf8(path);
    CsvReader lines(text, '\n', path.string());
    std::vector<std::string> names;
    for (CsvRow row; lines.next(row);)
      names.push_back(row.cells.front());
    checkClasses(names, path, request);
    return names;
  }
  return {};
}

Catalog Catalog::scan(const DataRequest &request) {
  if (!request.options.label.empty() || request.options.decimal) {
    if (std::optional<Catalog> catalog = findTables(request))
      return *catalog;
    fail<UsageError>("{} is for CSV files, but '{}' has none",
                     request.options.label.empty() ? "--decimal" : "--label",
                     request.path.string());
  }
  // Tables come last, since other data often has one beside it.
  for (auto find :
       {findDatabases, findArrays, findImages, findTexts, findTables})
    if (std::optional<Catalog> catalog = find(request))
      return *catalog;

  rejectPythonCifar(request.path);
  constexpr std::string_view Formats =
      "a folder of images for each class, a CSV file, NumPy arrays (train_x "
      "and "
      "train_y), IDX files, CIFAR binary files, an LMDB, or for tokens a file "
      "of tab-separated pairs";
  if (!isFolder(request.path))
    fail("found no data in '{}'; unpack it if it is an archive, and give {}",
         request.path.string(), Formats);
  std::vector<std::string> names = namesOf(listFolder(request.path));
  fail("found no data in '{}', which holds {}; it needs {}",
       request.path.string(), names.empty() ? "nothing" : formatNames(names),
       Formats);
}
