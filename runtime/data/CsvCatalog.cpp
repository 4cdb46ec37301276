//===- CsvCatalog.cpp - Find CSV files, and split their columns -----------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/Text.h"
#include "runtime/data/Catalog.h"
#include "runtime/data/CsvFeatures.h"
#include "runtime/data/CsvLabels.h"
#include "runtime/data/CsvNumber.h"
#include "runtime/data/Encoding.h"
#include "runtime/data/FileName.h"

#include <algorithm>
#include <charconv>

using namespace stan;
using Columns = CsvTable::Columns;

static std::vector<Path> listTables(const Path &root) {
  std::vector<Path> entries = listFolder(root);
  std::vector<Path> tables;
  for (const Path &path : entries) {
    FileName name(path);
    bool isUnpacked =
        name.extension() == ".gz" &&
        std::ranges::binary_search(entries, Path(path).replace_extension());
    bool isNamed = path == root || name.has({"csv", "tsv"}) ||
                   name.split() != Split::Unnamed;
    if (isNamed && !isUnpacked && isReadableFile(path) &&
        (name.extension() == ".csv" || isText(path)))
      tables.push_back(path);
  }
  return tables;
}

static std::optional<size_t> parseColumnNumber(const std::string &text) {
  size_t number = 0;
  const char *end = text.data() + text.size();
  auto [stop, error] = std::from_chars(text.data(), end, number);
  return error == std::errc() && stop == end ? std::optional(number)
                                             : std::nullopt;
}

/// The items of `--label`. It is a list only if the model has several targets,
/// so that a single name may hold a comma.
static std::vector<std::string> listLabels(const DataRequest &request) {
  const std::string &label = request.options.label;
  if (label.empty())
    return {};
  CsvRow items;
  if (elementCount(request.target.shape) > 1 &&
      CsvReader(label, ',', "--label").next(items))
    return items.cells;
  return {label};
}

static Columns findLabelColumns(const CsvTable &table,
                                const DataRequest &request) {
  Columns found;
  for (const std::string &item : listLabels(request)) {
    std::optional<size_t> number = parseColumnNumber(item);
    if (number && (*number == 0 || *number > table.width()))
      fail<UsageError>("--label is {}, but '{}' has columns 1 to {}", item,
                       table.path(), table.width());
    found.push_back(number ? *number - 1
                           : table.findColumns({&item, 1}).front());
  }
  if (found.empty() && request.needsTargets())
    fail<UsageError>(
        "'{}' is a table, so --label must say which column to predict: {}",
        table.path(),
        table.hasHeader()
            ? "it has " + formatNames(table.namesOf(table.columns()))
            : formatText("a number from 1 to {}", table.width()));
  size_t wanted = elementCount(request.target.shape);
  if (request.needsTargets() && found.size() > 1 && found.size() != wanted)
    fail<UsageError>(
        "--label names {} columns, but the model's target has {} values",
        found.size(), wanted);
  return found;
}

/// A single column of text, or for a vector, holds classes and not values.
static bool holdsClasses(const CsvTable &table, const Columns &labels,
                         const TargetSpec &target) {
  if (target.kind == TargetSpec::Kind::Labels)
    return true;
  if (target.kind == TargetSpec::Kind::None || labels.size() > 1)
    return false;
  if (elementCount(target.shape) > 1)
    return true;
  bool hasNumber = false;
  table.forEachRow([&](const CsvRow &row) {
    hasNumber = hasNumber || isNumber(row.cells[labels.front()]);
  });
  return !hasNumber;
}

static SplitFiles readTable(const CsvTable &table, bool isTraining,
                            const DataRequest &request, DataSchema &schema) {
  Columns labels = findLabelColumns(table, request);
  Columns candidates = table.columns();
  std::erase_if(candidates, [&](size_t column) {
    return std::ranges::count(labels, column) > 0;
  });
  if (isTraining)
    chooseFeatureColumns(table, candidates, request, schema);
  Columns features =
      findFeatureColumns(table, candidates, request.input, schema);
  bool hasClasses = holdsClasses(table, labels, request.target);
  bool hasValues = request.needsTargets() && !hasClasses;
  Columns numeric = features;
  if (hasValues)
    numeric.insert(numeric.end(), labels.begin(), labels.end());
  DecimalMark mark = request.options.decimal ? *request.options.decimal
                                             : table.findDecimalMark(numeric);

  SplitFiles split;
  split.inputs = {readFeatures(table, features, mark, schema.decisions)};
  if (hasClasses)
    split.targets = {readCsvLabels(table, labels.front(), mark, isTraining,
                                   request, schema.classNames)};
  if (hasValues)
    split.targets = {makeDoubleArray(
        table.path(), table.readNumbers(labels, mark), labels.size())};
  return split;
}

std::optional<Catalog> stan::findTables(const DataRequest &request) {
  std::vector<Path> paths = listTables(request.path);
  if (paths.empty())
    return std::nullopt;
  const std::vector<SplitPath> splits = chooseSplits(paths, request);
  std::vector<std::string> names = listLabels(request);
  std::erase_if(names, [](const std::string &item) {
    return parseColumnNumber(item).has_value();
  });

  Catalog catalog(request);
  catalog.isTable = catalog.schema.inputsAreRaw = true;
  for (const auto &[role, path] : splits) {
    CsvTable table(path, names, catalog.schema.decisions, request.notes);
    // A competition's test file comes without its answers.
    if (role == Split::Test && !names.empty() && table.hasHeader() &&
        !table.findColumn(names.front()))
      request.notes.push_back(
          formatText("not using '{}', which has no column {}", table.path(),
                     quoteCell(names.front())));
    else
      catalog.getSplit(role) =
          readTable(table, role == Split::Training, request, catalog.schema);
  }
  return catalog;
}
