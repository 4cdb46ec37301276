//===- ImageCatalog.cpp - Find folders of images by class -----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/Text.h"
#include "runtime/data/Catalog.h"
#include "runtime/data/FileName.h"
#include "runtime/data/Fit.h"
#include "runtime/data/ImageArray.h"
#include "runtime/data/ImageFormat.h"

#include <algorithm>
#include <map>
#include <utility>

using namespace stan;

static constexpr size_t MaxFolderDepth = 16;

namespace {
/// The images of each class, by its name.
using Classes = std::map<std::string, std::vector<Path>>;
} // namespace

static void walk(const Path &folder, size_t depth, bool acceptsAllFormats,
                 std::map<std::string, std::vector<Path>> &byFolder,
                 std::vector<Path> &strays) {
  if (depth > MaxFolderDepth)
    fail("'{}' is nested more than {} deep; does a link lead back to its own "
         "folder?",
         folder.string(), MaxFolderDepth);
  std::vector<Path> &images = byFolder[folder.string()];
  for (Path &entry : listFolder(folder)) {
    if (isImageFile(entry, acceptsAllFormats))
      images.push_back(std::move(entry));
    else if (isFolder(entry))
      walk(entry, depth + 1, acceptsAllFormats, byFolder, strays);
    else
      strays.push_back(std::move(entry));
  }
}

void stan::listImages(const Path &path, bool acceptsAllFormats,
                      std::vector<Path> &images, std::vector<Path> &strays) {
  std::map<std::string, std::vector<Path>> byFolder;
  walk(path, 0, acceptsAllFormats, byFolder, strays);
  for (auto &[folder, files] : byFolder)
    std::ranges::move(files, std::back_inserter(images));
}

static Classes listClasses(const Path &folder, bool acceptsAllFormats,
                           std::vector<Path> &strays) {
  Classes classes;
  for (const Path &entry : listFolder(folder)) {
    std::vector<Path> images;
    std::vector<Path> others;
    if (isFolder(entry))
      listImages(entry, acceptsAllFormats, images, others);
    if (images.empty()) {
      strays.push_back(entry);
      continue;
    }
    std::ranges::move(others, std::back_inserter(strays));
    classes[entry.filename().string()] = std::move(images);
  }
  return classes;
}

/// Empty unless there is a training split. A class may be called "train" too,
/// but then it holds images and not folders.
static std::vector<Path> listSplitFolders(const DataRequest &request,
                                          std::vector<Path> &strays) {
  std::vector<Path> splits;
  std::vector<Path> others;
  for (const Path &entry : listFolder(request.path)) {
    bool isSplit = isFolder(entry) &&
                   FileName(entry).split() != Split::Unnamed &&
                   (!request.needsTargets() ||
                    std::ranges::any_of(listFolder(entry), isFolder));
    (isSplit ? splits : others).push_back(entry);
  }
  if (std::ranges::none_of(splits, [](const Path &path) {
        return FileName(path).split() == Split::Training;
      }))
    return {};
  std::ranges::move(others, std::back_inserter(strays));
  return splits;
}

/// Returns the images. Adds their labels to `split`, and takes the classes from
/// the first folder that it is given.
static std::vector<Path> labelImages(const Path &folder, DataSchema &schema,
                                     SplitFiles &split,
                                     std::vector<Path> &strays) {
  std::vector<std::string> &names = schema.classNames;
  bool definesClasses = names.empty();
  std::vector<Path> images;
  std::vector<int32_t> labels;
  for (auto &[name, files] :
       listClasses(folder, schema.decisions.listsAllImageFormats, strays)) {
    if (definesClasses)
      names.push_back(name);
    auto found = std::ranges::lower_bound(names, name);
    if (found == names.end() || *found != name)
      fail("'{}' has the class '{}', but the training images do not{}",
           folder.string(), name, suggestName(name, names));
    labels.insert(labels.end(), files.size(),
                  static_cast<int32_t>(found - names.begin()));
    std::ranges::move(files, std::back_inserter(images));
  }
  split.targets = {makeLabelArray(folder, std::move(labels))};
  return images;
}

static void noteStrays(std::span<const Path> strays,
                       const DataRequest &request) {
  std::vector<std::string> names;
  for (const Path &path : strays)
    names.push_back(path.lexically_relative(request.path).string());
  request.noteUnused(names);
}

std::optional<Catalog> stan::findImages(const DataRequest &request) {
  if (!isFolder(request.path) || request.input.tokens)
    return std::nullopt;
  std::vector<Path> strays;
  std::vector<Path> folders = listSplitFolders(request, strays);
  if (folders.empty())
    folders = {request.path};
  const std::vector<SplitPath> splits = chooseSplits(folders, request);
  const Path &trainingPath = splits.front().path;

  Catalog catalog(request);
  DataSchema &schema = catalog.schema;
  for (const auto &[role, folder] : splits) {
    bool isTraining = role == Split::Training;
    SplitFiles &split = catalog.getSplit(role);
    std::vector<Path> images;
    if (request.needsTargets())
      images = labelImages(folder, schema, split, strays);
    else
      listImages(folder, schema.decisions.listsAllImageFormats, images, strays);
    if (images.empty() && !isTraining)
      fail("'{}' has no images", folder.string());
    if (images.empty())
      return std::nullopt;

    ImageSource source = ImageSource::fromFiles(folder, std::move(images));
    if (isTraining) {
      schema.imageShape = chooseImageShape(source, request.input);
      schema.isBgr = (request.input.isBgr || request.input.meanFile) &&
                     ImageLayout(schema.imageShape).channels >= 3;
      if (!request.options.storedDecisions)
        schema.decisions.imageBitDepth = findBitDepth(source);
    }
    split.inputs = {
        makeImageArray(std::move(source), schema, request.options.threads)};
  }
  if (request.needsTargets() && schema.classNames.size() == 1)
    fail("'{}' has only the class '{}'; --data must be the folder that holds a "
         "folder for each class",
         trainingPath.string(), schema.classNames.front());
  if (request.needsTargets())
    checkClasses(schema.classNames, trainingPath, request);
  if (schema.isBgr)
    request.notes.push_back(formatText(
        "images are read in Caffe's order of colours, BGR, as the {}",
        request.input.isBgr ? "model asks" : "mean file is Caffe's"));
  noteStrays(strays, request);
  return catalog;
}
