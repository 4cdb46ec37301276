//===- CsvFeatures.cpp - The input columns of a CSV file ------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/data/CsvFeatures.h"

#include "runtime/Text.h"
#include "runtime/data/CsvNumber.h"
#include "runtime/data/FileName.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

using namespace stan;
using Columns = CsvTable::Columns;

namespace {
/// What a column's name says.
enum class IdName : uint8_t {
  None,
  /// Such as "no" or "userid": an id if it counts the rows.
  Weak,
  /// Such as "PassengerId": an id if its values are distinct.
  Qualified,
  /// Such as "id": an id even if it repeats.
  Exact
};

struct IdCandidate {
  size_t index = 0;
  IdName name = IdName::None;
  bool hasNumbers = false;
  bool hasFractions = false;
  bool countsRows = true;
  bool isDistinct = true;
  double firstValue = 0;
  std::unordered_set<std::string> cells = {};

  void addCell(const std::string &cell, size_t row);
  bool isId() const {
    return !hasFractions && (name == IdName::Exact ||
                             (name == IdName::Qualified && isDistinct) ||
                             (name == IdName::Weak && countsRows));
  }
};
} // namespace

static IdName classifyIdName(const std::string &name) {
  std::string lower = toLowerCase(name);
  if (lower == "id" || lower == "_id" || lower == "uuid" || lower == "guid")
    return IdName::Exact;
  // A slash would start a path's last component.
  std::string flattened = name;
  std::ranges::replace(flattened, '/', ' ');
  FileName words(flattened);
  if (words.has({"id", "uuid", "guid", "identifier", "rowid", "rownames"}) ||
      lower == "index" || lower == "idx" || lower.starts_with("unnamed: "))
    return IdName::Qualified;
  return words.has({"no", "nr", "num", "number", "row", "index", "idx", "key",
                    "serial", "sample", "record"}) ||
                 lower.ends_with("id") || lower == "#"
             ? IdName::Weak
             : IdName::None;
}

void IdCandidate::addCell(const std::string &cell, size_t row) {
  std::optional<double> value = parseCell(cell, DecimalMark::Point);
  if (!value)
    value = parseCell(cell, DecimalMark::Comma);
  hasNumbers |= value.has_value();
  hasFractions |= value && *value != std::floor(*value);
  if (row == 0)
    firstValue = value.value_or(0);
  countsRows &= value == firstValue + static_cast<double>(row);
  if (name == IdName::Qualified && isDistinct)
    isDistinct = cells.insert(cell).second;
}

/// `surplusCount` is how many more columns there are than the model's input has
/// elements. Row numbers under any other name, such as "day", are a feature
/// unless the model has no element for them, and the same goes for text.
static std::vector<size_t> findIdColumns(const CsvTable &table,
                                         const Columns &columns,
                                         size_t surplusCount) {
  std::vector<std::string> names = table.namesOf(columns);
  std::vector<IdCandidate> candidates;
  for (size_t i = 0; i < columns.size(); ++i) {
    IdName name = names.empty() ? IdName::None : classifyIdName(names[i]);
    if (name != IdName::None || surplusCount > 0)
      candidates.push_back({i, name});
  }
  if (candidates.empty())
    return {};
  size_t rowCount = 0;
  table.forEachRow([&](const CsvRow &row) {
    for (IdCandidate &candidate : candidates)
      candidate.addCell(row.cells[columns[candidate.index]], rowCount);
    ++rowCount;
  });

  std::vector<size_t> ids;
  for (const IdCandidate &candidate : candidates)
    if (candidate.isId())
      ids.push_back(candidate.index);
  std::vector<size_t> withText;
  for (const IdCandidate &candidate : candidates)
    if (candidate.isId() || !candidate.hasNumbers)
      withText.push_back(candidate.index);
  if (surplusCount > 0 && withText.size() == surplusCount)
    return withText;
  const IdCandidate &first = candidates.front();
  if (ids.size() + 1 == surplusCount && first.index == 0 && !first.isId() &&
      first.countsRows && rowCount > 2 &&
      (first.firstValue == 0 || first.firstValue == 1))
    ids.insert(ids.begin(), 0);
  return ids.size() < columns.size() ? ids : std::vector<size_t>();
}

template <class Element>
static std::vector<Element> removeIndices(const std::vector<Element> &elements,
                                          std::span<const size_t> indices) {
  std::vector<Element> kept;
  for (size_t i = 0; i < elements.size(); ++i)
    if (!std::ranges::binary_search(indices, i))
      kept.push_back(elements[i]);
  return kept;
}

[[noreturn]] static void failColumnCount(const CsvTable &table,
                                         const Columns &columns,
                                         const InputSpec &input) {
  fail("'{}' has {} columns{}{}, but the model's input '{}' has {} values",
       table.path(), columns.size(),
       columns.size() < table.columns().size() ? " besides the label" : "",
       table.hasHeader() ? " (" + formatNames(table.namesOf(columns)) + ")"
                         : "",
       input.name, elementCount(input.shape));
}

void stan::chooseFeatureColumns(const CsvTable &table,
                                const Columns &candidates,
                                const DataRequest &request,
                                DataSchema &schema) {
  DataDecisions &decisions = schema.decisions;
  std::vector<size_t> &ids = decisions.idColumns;
  const Shape &shape = request.input.shape;
  size_t inputSize = elementCount(shape);
  if (!request.options.storedDecisions && !request.input.tokens) {
    bool hasSurplus = !shape.empty() && candidates.size() > inputSize;
    ids = findIdColumns(table, candidates,
                        hasSurplus ? candidates.size() - inputSize : 0);
    decisions.zeroesIdColumns =
        !ids.empty() && !shape.empty() && candidates.size() == inputSize;
  }
  Columns inputs =
      decisions.zeroesIdColumns ? candidates : removeIndices(candidates, ids);
  if (!shape.empty() && inputs.size() != inputSize)
    failColumnCount(table, candidates, request.input);
  schema.featureNames = table.namesOf(inputs);

  for (size_t i = 0; i < candidates.size(); ++i)
    if (std::ranges::binary_search(ids, i))
      request.notes.push_back(
          formatText("{} is {}, so it is not an input{}",
                     table.place(table.getFirstLine(), candidates[i]),
                     decisions.zeroesIdColumns ? "an id" : "an id or text",
                     decisions.zeroesIdColumns
                         ? ", and the model gets 0 for it; to use it, rename it"
                         : ""));
}

Columns stan::findFeatureColumns(const CsvTable &table,
                                 const Columns &candidates,
                                 const InputSpec &input,
                                 const DataSchema &schema) {
  const std::vector<size_t> &ids = schema.decisions.idColumns;
  std::span<const size_t> zeroed(
      ids.data(), schema.decisions.zeroesIdColumns ? ids.size() : 0);
  size_t featureCount = elementCount(input.shape) - zeroed.size();
  Columns features = input.shape.empty() || candidates.size() != featureCount
                         ? removeIndices(candidates, ids)
                         : candidates;
  std::vector<std::string> names = removeIndices(schema.featureNames, zeroed);
  if (table.hasHeader() && !names.empty() && table.namesOf(features) != names)
    features = table.findColumns(names);
  if (!input.shape.empty() && features.size() != featureCount)
    failColumnCount(table, candidates, input);
  return features;
}

ArrayRef stan::readFeatures(const CsvTable &table, const Columns &features,
                            DecimalMark mark, const DataDecisions &decisions) {
  if (features.empty())
    fail("'{}' has no input columns", table.path());
  std::vector<double> values = table.readNumbers(features, mark);
  if (!decisions.zeroesIdColumns)
    return makeDoubleArray(table.path(), std::move(values), features.size());

  size_t width = features.size() + decisions.idColumns.size();
  std::vector<double> padded(values.size() / features.size() * width);
  auto next = values.begin();
  for (size_t i = 0; i < padded.size() && next != values.end(); ++i)
    if (!std::ranges::binary_search(decisions.idColumns, i % width))
      padded[i] = *next++;
  return makeDoubleArray(table.path(), std::move(padded), width);
}
