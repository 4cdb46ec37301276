//===- TextCatalog.cpp - Finds files of pairs of texts --------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/Text.h"
#include "runtime/data/Catalog.h"
#include "runtime/data/Encoding.h"
#include "runtime/data/FileName.h"
#include "runtime/data/Fit.h"
#include "runtime/data/TextLines.h"

#include <algorithm>

using namespace stan;

/// In a folder, those with a tab near their start, unlike a README.
static std::vector<Path> listTexts(const DataRequest &request) {
  if (!isFolder(request.path))
    return std::vector<Path>(isText(request.path) ? 1 : 0, request.path);
  std::vector<Path> paths = listFolder(request.path);
  std::erase_if(paths, [&](const Path &path) {
    if (!isReadableFile(path) || !isText(path))
      return true;
    return FileName(path).split() == Split::Unnamed && !startsWithTabs(path);
  });
  return paths;
}

static std::vector<std::string> chooseWords(const TextLines &lines,
                                            size_t column,
                                            const TokenSpec &tokens,
                                            const DataRequest &request) {
  const char *side = column == 0 ? "input" : "target";
  if (tokens.count <= FirstWord)
    fail("text needs more than {} tokens, which are reserved, but the model's "
         "{} has {}",
         size_t{FirstWord}, side, tokens.count);
  auto [words, others] =
      Vocabulary::choose(lines.split(column, tokens), tokens);
  if (others > 0)
    request.notes.push_back(formatText(
        "the model's {} has room for the {} most frequent of {} different "
        "tokens; 'tokens = {}' would hold all",
        side, words.size(), words.size() + others, tokens.count + others));
  return words;
}

static std::vector<std::string> listClasses(const TextLines &lines,
                                            const DataRequest &request) {
  std::vector<std::string> names(lines.size());
  for (size_t sample = 0; sample < lines.size(); ++sample)
    names[sample] = lines.cell(sample, 1);
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  checkClasses(names, request.path, request);
  return names;
}

static std::vector<int32_t> readLabels(const TextLines &lines,
                                       std::span<const std::string> classes) {
  std::vector<int32_t> labels(lines.size());
  for (size_t sample = 0; sample < lines.size(); ++sample) {
    const std::string_view name = lines.cell(sample, 1);
    const auto found = std::ranges::lower_bound(classes, name, std::less<>());
    if (found == classes.end() || *found != name)
      fail("{}: the class '{}' is not in the training data",
           lines.placeOf(sample), name);
    labels[sample] = static_cast<int32_t>(found - classes.begin());
  }
  return labels;
}

static SplitFiles readSplit(const Path &path, bool isTraining,
                            const DataRequest &request, DataSchema &schema) {
  const InputSpec &input = request.input;
  const TargetSpec &target = request.target;
  const TextLines lines(path, request.needsTargets() ? 2 : 1, 2,
                        schema.decisions.normalizesText);
  if (isTraining)
    schema.inputWords = chooseWords(lines, 0, *input.tokens, request);
  SplitFiles split;
  split.inputs = {lines.encode(
      0, {Vocabulary(schema.inputWords), *input.tokens, input.shape[0], false},
      request.notes)};
  if (target.tokens) {
    if (isTraining)
      schema.targetWords = chooseWords(lines, 1, *target.tokens, request);
    split.targets = {lines.encode(
        1,
        {Vocabulary(schema.targetWords), *target.tokens, target.shape[0], true},
        request.notes)};
  } else if (target.kind == TargetSpec::Kind::Labels ||
             (target.binary && elementCount(target.shape) == 1)) {
    if (isTraining)
      schema.classNames = listClasses(lines, request);
    split.targets = {
        makeLabelArray(path, readLabels(lines, schema.classNames))};
  } else if (request.needsTargets()) {
    fail("'{}' is text, which gives tokens or classes, but the model's targets "
         "are numbers",
         path.string());
  }
  return split;
}

std::optional<Catalog> stan::findTexts(const DataRequest &request) {
  std::vector<Path> paths;
  if (request.input.tokens)
    paths = listTexts(request);
  if (paths.empty())
    return std::nullopt;
  Catalog catalog(request);
  for (const auto &[role, path] : chooseSplits(paths, request))
    catalog.getSplit(role) =
        readSplit(path, role == Split::Training, request, catalog.schema);
  return catalog;
}
