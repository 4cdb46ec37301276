//===- ArrayCatalog.cpp - Find IDX, CIFAR and NumPy data ------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Content gives a file's format. Only its name or its size can give its split.
//
//===----------------------------------------------------------------------===//

#include "runtime/Text.h"
#include "runtime/data/ArrayFile.h"
#include "runtime/data/Catalog.h"
#include "runtime/data/FileName.h"

#include <algorithm>

using namespace stan;
namespace fs = std::filesystem;

namespace {
struct Candidate {
  ArrayFile array;
  Part part;
  Split split;
  bool isCifar = false;
};
} // namespace

static Candidate makeCandidate(const ArrayFile &array, std::optional<Part> part,
                               Split split) {
  Part byRank = array.sampleShape.empty() ? Part::Targets : Part::Inputs;
  return {array, part.value_or(byRank), split};
}

static std::optional<Part> partOfKey(const std::string &key) {
  FileName name(key);
  // As in scikit-learn's `data` and `target`.
  if (!name.part() && name.has({"data"}))
    return Part::Inputs;
  return name.part();
}

static void identifyMembers(const Path &path, std::vector<Candidate> &found,
                            std::vector<std::string> &leftOut) {
  std::vector<NpzMember> members = listNpzMembers(path);
  bool namesParts = std::ranges::any_of(members, [](const NpzMember &member) {
    return partOfKey(member.key).has_value();
  });
  for (const NpzMember &member : members) {
    FileName key(member.key);
    std::optional<Part> part = partOfKey(member.key);
    // NumPy calls arrays that were saved without keys arr_0, arr_1 and so on.
    bool hasRole =
        namesParts ? part.has_value() : key.hasRole() || key.has({"arr"});
    if (!hasRole || key.has({"names"})) {
      leftOut.push_back(member.key);
      continue;
    }
    Split split =
        key.split() == Split::Unnamed ? FileName(path).split() : key.split();
    found.push_back(makeCandidate(readNpzHeader(member), part, split));
  }
}

static void identify(const Path &path, const FileName &name,
                     std::vector<Candidate> &found) {
  auto add = [&](const ArrayFile &array) {
    found.push_back(makeCandidate(array, name.part(), name.split()));
  };
  if (std::optional<ArrayFile> array = readNpyHeader(makeFileOpener(path)))
    return add(*array);
  // A CIFAR file starts like an IDX header if its first pixels are dark enough.
  std::optional<ArrayFile> idx = readIdxHeader(path);
  if (idx && !(name.promisesCifar() && hasCifarSize(path)))
    return add(*idx);
  if (std::optional<CifarFile> cifar = probeCifar(path, name.promisesCifar())) {
    Split split =
        name.split() == Split::Unnamed ? Split::Training : name.split();
    found.push_back({cifar->images, Part::Inputs, split, true});
    found.push_back({cifar->labels, Part::Targets, split, true});
    return;
  }
  if (!name.promisesData())
    return;
  if (fs::file_size(path) == 0)
    fail("'{}' is empty", path.string());
  fail("'{}' is truncated, or is not IDX, CIFAR binary or .npy", path.string());
}

static std::vector<Candidate>
findCandidates(const Path &root, std::vector<std::string> &leftOut) {
  std::vector<Path> files = listFolder(root);
  bool hasStandardNames =
      std::ranges::binary_search(files, root / "train_x.npy");
  std::vector<Candidate> found;
  for (const Path &path : files) {
    FileName name(path);
    // Downloaders leave the archive beside what they unpack from it.
    if (path.extension() == ".gz" &&
        std::ranges::binary_search(files, Path(path).replace_extension()))
      continue;
    if (name.isStrayNpy(hasStandardNames) && path != root)
      leftOut.push_back(path.filename().string());
    else if (name.extension() == ".npz" ||
             (isReadableFile(path) && isNpz(path)))
      identifyMembers(path, found, leftOut);
    else if (name.promisesData() || isReadableFile(path))
      identify(path, name, found);
  }
  return found;
}

/// Of the arrays whose names do not tell, the longest is for training.
static void placeUnnamed(std::vector<Candidate> &candidates, Part part) {
  size_t longest = 0;
  for (const Candidate &each : candidates)
    if (each.part == part &&
        (each.split == Split::Unnamed || each.split == Split::Training))
      longest = std::max(longest, each.array.count);
  for (Candidate &each : candidates)
    if (each.part == part && each.split == Split::Unnamed)
      each.split = each.array.count == longest ? Split::Training : Split::Test;
}

static void addTo(Catalog &catalog, const Candidate &each) {
  bool isTraining = each.split == Split::Training;
  bool isInput = each.part == Part::Inputs;
  SplitFiles &split = catalog.getSplit(each.split);
  const char *otherRole = each.split == Split::Test ? "test" : "validation";
  std::vector<ArrayRef> &arrays = isInput ? split.inputs : split.targets;
  if (!arrays.empty() && !each.isCifar)
    fail("either '{}' or '{}' could be the {} {}; move one away, or name the "
         "files train_x, train_y, val_x and val_y",
         arrays.front()->path, each.array.path,
         isTraining ? "training" : otherRole, isInput ? "inputs" : "targets");
  arrays.push_back(std::make_shared<ArrayFile>(each.array));
}

std::optional<Catalog> stan::findArrays(const DataRequest &request) {
  const Path &path = request.path;
  std::vector<std::string> leftOut;
  std::vector<Candidate> candidates = findCandidates(path, leftOut);
  if (candidates.empty() && !leftOut.empty() && fs::is_regular_file(path))
    fail("'{}' holds {}; save its arrays as train_x, train_y, val_x and val_y",
         path.string(), formatNames(leftOut));
  if (candidates.empty())
    return std::nullopt;
  placeUnnamed(candidates, Part::Inputs);
  placeUnnamed(candidates, Part::Targets);
  bool hasValidation =
      std::ranges::count(candidates, Split::Validation, &Candidate::split) > 0;

  Catalog catalog(request);
  catalog.hasIndexLabels = candidates.front().isCifar;
  for (const Candidate &each : candidates) {
    const Candidate &first = candidates.front();
    if (each.isCifar != first.isCifar)
      fail("'{}' and '{}' are of different data sets; give each a folder",
           first.array.path, each.array.path);
    if (each.split == Split::Test && !request.usesTestSplit(hasValidation)) {
      if (!each.isCifar || each.part == Part::Inputs)
        leftOut.push_back(Path(each.array.path).filename().string());
      continue;
    }
    addTo(catalog, each);
  }
  if (catalog.training.inputs.empty())
    fail("'{}' has no training inputs, such as train_x.npy or "
         "train-images-idx3-ubyte",
         path.string());
  request.noteUnused(leftOut);
  catalog.schema.classNames = readClassNames(request);
  return catalog;
}
