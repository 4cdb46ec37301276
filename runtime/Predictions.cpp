//===- Predictions.cpp - A model's outputs, as text and files -------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/Predictions.h"

#include "runtime/Text.h"
#include "runtime/data/Vocabulary.h"

#include <algorithm>
#include <cmath>

using namespace stan;

using Cells = std::vector<std::string>;

static std::span<const float> outputsOf(const Predictions &all, size_t sample) {
  size_t size = elementCount(all.shape);
  return std::span(all.outputs).subspan(sample * size, size);
}

static Cells describe(const Predictions &all, size_t sample, bool withOutputs) {
  Cells cells = {all.files.empty() ? std::to_string(sample)
                                   : all.files[sample]};
  std::span<const float> outputs = outputsOf(all, sample);
  if (all.hasClasses()) {
    const auto [label, probability] = classify(all.target, outputs);
    cells.push_back(nameOfClass(all.schema, label));
    cells.push_back(formatText("{:.4f}", probability));
  } else if (all.isMultiLabel()) {
    cells.emplace_back();
    const std::vector<double> probabilities =
        toProbabilities(all.target, outputs);
    std::string classes;
    for (size_t label = 0; label < probabilities.size(); ++label) {
      cells.push_back(formatText("{:.4f}", probabilities[label]));
      if (probabilities[label] > 0.5)
        classes +=
            (classes.empty() ? "" : " ") + nameOfClass(all.schema, label);
    }
    cells[1] = classes;
  }
  if (!all.texts.empty())
    cells.push_back(all.texts[sample]);
  else if (withOutputs)
    for (float value : outputs)
      cells.push_back(formatText("{}", value));
  return cells;
}

/// Whether a spreadsheet would evaluate the cell. A signed number, or signs
/// alone, are no formula.
static bool isFormula(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  if (text.starts_with('=') || text.starts_with('@'))
    return true;
  if (text.find_first_of("+-") != 0 ||
      text.find_first_not_of("+-") == std::string_view::npos)
    return false;
  std::string magnitude(text.substr(1));
  std::ranges::replace(magnitude, ',', '.');
  const std::optional<double> number = parseNumber(magnitude);
  return !number || !std::isfinite(*number) ||
         magnitude.find_first_of("+-") == 0;
}

/// A leading apostrophe makes a spreadsheet take the cell as text; quotes do
/// not.
static std::string escapeCell(std::string_view text) {
  std::string cell = (isFormula(text) ? "'" : "") + std::string(text);
  if (cell.find_first_of(",;\"\t\r\n") == std::string::npos)
    return cell;
  std::string quoted = "\"";
  for (char letter : cell)
    quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

static std::string join(const Cells &cells, char separator,
                        std::string (*escape)(std::string_view)) {
  std::string line;
  for (const std::string &cell : cells)
    line += escape(cell) + separator;
  line.pop_back();
  return line;
}

void Predictions::spell(const TokenSpec &tokens) {
  const Vocabulary vocabulary(schema.targetWords);
  for (size_t sample = 0; sample < count(); ++sample)
    texts.push_back(vocabulary.spell(outputsOf(*this, sample), tokens));
}

std::string Predictions::formatLine(size_t sample) const {
  return join(describe(*this, sample, !hasClasses() && !isMultiLabel()), '\t',
              [](std::string_view text) { return escapeControls(text); });
}

void Predictions::saveCsv(const Path &path) const {
  const char *source = hasTextInputs ? "input" : "file";
  Cells header = {files.empty() ? "sample" : source};
  if (!texts.empty())
    header.emplace_back("output");
  if (hasClasses())
    header.insert(header.end(), {"class", "probability"});
  if (isMultiLabel())
    header.emplace_back("classes");
  for (size_t i = 0; isMultiLabel() && i < shape[0]; ++i)
    header.push_back(formatText("probability_{}", i));
  for (size_t i = 0; texts.empty() && i < elementCount(shape); ++i)
    header.push_back(formatText("output_{}", i));

  std::string text = join(header, ',', escapeCell) + '\n';
  for (size_t sample = 0; sample < count(); ++sample)
    text += join(describe(*this, sample, true), ',', escapeCell) + '\n';
  writeTextFile(path, text);
}

void Predictions::saveNpy(const Path &path) const {
  std::string sizes = formatText("{},", count());
  for (size_t size : shape)
    sizes += formatText(" {},", size);
  std::string header = formatText(
      "{{'descr': '<f4', 'fortran_order': False, 'shape': ({}), }}", sizes);

  // The magic string, version 1.0 and the header's length come first, and
  // spaces and a newline bring the whole to a multiple of 64 bytes.
  std::string start("\x93NUMPY\x01\x00", 8);
  header.append(63 - (start.size() + 2 + header.size()) % 64, ' ') += '\n';
  start += static_cast<char>(header.size() % 256);
  start += static_cast<char>(header.size() / 256);

  AtomicFile file(path);
  file.append(bytesOf(start + header));
  file.append(bytesOf(outputs));
  file.commit();
}
