//===- TextLines.cpp - Lines of tokens, with tabs between -----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/data/TextLines.h"

#include "runtime/Text.h"
#include "runtime/data/Encoding.h"
#include "runtime/data/Fit.h"

#include <algorithm>

using namespace stan;

static std::string_view trimSpaces(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

/// Removes the first line, which may end in LF, CR LF or CR.
static std::string_view takeLine(std::string_view &text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  text.remove_prefix(
      text.starts_with("\r\n") ? 2 : std::min<size_t>(text.size(), 1));
  return line;
}

/// Tabs at the end of a line, as spreadsheets leave them, start no cell.
static std::vector<std::string_view> splitCells(std::string_view line) {
  line = line.substr(0, line.find_last_not_of(" \t") + 1);
  std::vector<std::string_view> cells;
  while (!line.empty()) {
    const std::string_view cell = line.substr(0, line.find('\t'));
    cells.push_back(trimSpaces(cell));
    line.remove_prefix(std::min(cell.size() + 1, line.size()));
  }
  return cells;
}

static std::string replaceNoBreakSpaces(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    size_t size = 0;
    for (std::string_view space : {"\u00a0", "\u2009", "\u202f"})
      size = text.starts_with(space) ? space.size() : size;
    result += size > 0 ? ' ' : text.front();
    text.remove_prefix(std::max<size_t>(size, 1));
  }
  return result;
}

/// The content of a cell that is quoted as in RFC 4180, and is not blank.
static std::optional<std::string> parseQuotedCell(std::string_view cell) {
  if (cell.size() < 2 || !cell.starts_with('"') || !cell.ends_with('"'))
    return std::nullopt;
  std::string content;
  for (size_t i = 1; i + 1 < cell.size(); ++i) {
    content += cell[i];
    if (cell[i] != '"')
      continue;
    ++i;
    if (cell[i] != '"' || i + 1 == cell.size())
      return std::nullopt;
  }
  std::string_view trimmed = trimSpaces(content);
  return trimmed.empty() ? std::nullopt : std::optional<std::string>(trimmed);
}

/// Writers of CSV quote every cell of text, or those with a quote in them. Any
/// other quotes are part of the text.
void TextLines::removeQuotes() {
  bool quotesAll =
      lines.size() > 1 && std::ranges::all_of(lines, [](const Line &line) {
        return parseQuotedCell(line.cells.front()).has_value();
      });
  for (Line &line : lines) {
    for (std::string_view &cell : line.cells) {
      std::optional<std::string> content = parseQuotedCell(cell);
      if (!content || (!quotesAll && content->find('"') == std::string::npos))
        continue;
      std::ranges::copy(*content, text.begin() + (cell.data() - text.data()));
      cell = cell.substr(0, content->size());
    }
  }
}

TextLines::TextLines(const Path &path, size_t least, size_t most,
                     bool normalizesText)
    : path(path), text(readAsUtf8(path, LegacyText::Refuse)) {
  if (normalizesText)
    text = replaceNoBreakSpaces(composeUnicode(std::move(text)));
  std::string_view rest = text;
  for (size_t number = 1; !rest.empty(); ++number) {
    std::vector<std::string_view> cells = splitCells(takeLine(rest));
    if (cells.empty())
      continue;
    if (cells.size() < least)
      fail("{}:{}: a line needs an input, a tab and a target, but this one has "
           "no target",
           path.string(), number);
    if (cells.size() > most)
      fail("{}:{}: a line has at most an input, a tab and a target, but this "
           "one has {} tabs",
           path.string(), number, cells.size() - 1);
    if (cells.front().empty())
      fail("{}:{}: there is no input before the tab", path.string(), number);
    lines.push_back({number, std::move(cells)});
  }
  if (lines.empty())
    fail("'{}' has no lines of text", path.string());
  if (normalizesText)
    removeQuotes();
}

std::string TextLines::placeOf(size_t sample) const {
  return formatText("{}:{}", path.string(), lines[sample].number);
}

std::vector<Words> TextLines::split(size_t column,
                                    const TokenSpec &tokens) const {
  // A byte may become a word, in a vector with room to spare.
  checkHostMemory(saturatingProduct(text.size(), 2 * sizeof(std::string_view)),
                  path);
  std::vector<Words> texts(size());
  for (size_t sample = 0; sample < size(); ++sample)
    texts[sample] = splitText(cell(sample, column), tokens);
  return texts;
}

ArrayRef TextLines::encode(size_t column, const Encoding &encoding,
                           std::vector<std::string> &notes) const {
  const std::vector<Words> texts = split(column, encoding.tokens);
  const char *side = encoding.isTarget ? "target" : "input";
  const size_t room = encoding.length - (encoding.isTarget ? 1 : 0);
  const auto longest = std::ranges::max_element(texts, {}, &Words::size);
  if (longest->size() > room)
    fail(
        "{}: the {} has {} tokens, but the model has room for {}{}. Lines that "
        "are too long: {}; shorten or remove them, or make the model's 'shape' "
        "[{}]",
        placeOf(longest - texts.begin()), side, longest->size(), room,
        encoding.isTarget ? " and the end" : "",
        std::ranges::count_if(
            texts, [&](const Words &words) { return words.size() > room; }),
        longest->size() + encoding.length - room);

  checkHostMemory(saturatingProduct(size(), encoding.length * sizeof(float)),
                  path);
  std::vector<float> rows(size() * encoding.length, Padding);
  for (size_t sample = 0; sample < size(); ++sample) {
    float *next = &rows[sample * encoding.length];
    for (std::string_view word : texts[sample])
      *next++ = static_cast<float>(encoding.vocabulary.tokenOf(word));
    if (encoding.isTarget)
      *next = End;
  }
  if (auto unknown = std::ranges::count(rows, float{Unknown}); unknown > 0)
    notes.push_back(formatText("tokens of the {}s in '{}' that are not in the "
                               "vocabulary, and so become <unknown>: {}",
                               side, path.string(), unknown));
  return makeFloatArray(path, std::move(rows), encoding.length);
}
