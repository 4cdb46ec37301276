//===- CsvReader.cpp - Cut text into rows and cells -----------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/data/CsvReader.h"

#include "runtime/Text.h"

#include <algorithm>
#include <array>

using namespace stan;

static constexpr size_t MaxColumns = size_t{1} << 22;

static bool isLineEnd(char letter) { return letter == '\n' || letter == '\r'; }

static std::string_view trim(std::string_view text) {
  // With the no-break space, the zero-width space and a stray byte-order mark.
  constexpr std::array<std::string_view, 5> Spaces = {" ", "\t", "\u00a0",
                                                      "\u200b", "\ufeff"};
  for (size_t before = 0; before != text.size();) {
    before = text.size();
    for (std::string_view space : Spaces) {
      if (text.starts_with(space))
        text.remove_prefix(space.size());
      if (text.ends_with(space))
        text.remove_suffix(space.size());
    }
  }
  return text;
}

void CsvReader::skipPadding() {
  while (rest.starts_with(' ') || (rest.starts_with('\t') && separator != '\t'))
    rest.remove_prefix(1);
}

bool CsvReader::acceptLineEnd() {
  if (rest.empty() || !isLineEnd(rest.front()))
    return rest.empty();
  rest.remove_prefix(rest.starts_with("\r\n") ? 2 : 1);
  ++line;
  return true;
}

std::string CsvReader::readQuoted() {
  size_t firstLine = line;
  std::string cell;
  rest.remove_prefix(1);
  while (!rest.starts_with('"') || rest.starts_with("\"\"")) {
    if (rest.empty())
      fail("{}:{}: a quote opens here and never closes", path, firstLine);
    if (acceptLineEnd()) {
      cell += '\n';
      continue;
    }
    cell += rest.front();
    rest.remove_prefix(rest.starts_with('"') ? 2 : 1);
  }
  rest.remove_prefix(1);
  return cell;
}

std::string CsvReader::readCell() {
  skipPadding();
  size_t firstLine = line;
  bool isQuoted = rest.starts_with('"');
  std::string quoted = isQuoted ? readQuoted() : "";
  std::string_view plain(rest.begin(),
                         std::ranges::find_if(rest, [&](char letter) {
                           return letter == separator || isLineEnd(letter) ||
                                  (separator == ' ' && letter == '\t');
                         }));
  rest.remove_prefix(plain.size());
  if (!isQuoted)
    return std::string(trim(plain));
  // Two stray quotes would swallow the rows between them.
  if (line != firstLine && !trim(plain).empty())
    fail("{}:{}: a quote opens here and closes inside a cell of line {}", path,
         firstLine, line);
  return std::string(trim(quoted.append(plain)));
}

bool CsvReader::next(CsvRow &row) {
  row.cells.clear();
  while (row.cells.empty() && !rest.empty()) {
    row.line = line;
    row.startsWithQuote = rest.starts_with('"');
    row.cells.push_back(readCell());
    while (!acceptLineEnd()) {
      if (row.cells.size() == MaxColumns)
        fail("{}:{}: the row has more than {} cells, which is the limit", path,
             row.line, MaxColumns);
      rest.remove_prefix(1);
      row.cells.push_back(readCell());
    }
    row.hasTrailingSeparator = row.cells.back().empty() && separator != ' ';
    while (!row.cells.empty() && row.cells.back().empty())
      row.cells.pop_back();
  }
  return !row.cells.empty();
}

std::string stan::quoteCell(std::string_view cell) {
  constexpr size_t MaxShown = 40;
  size_t end = std::min(cell.size(), MaxShown);
  while (end < cell.size() && end > 0 && (cell[end] & 0xc0) == 0x80)
    --end;
  std::string shown(cell.substr(0, end));
  std::ranges::replace_if(
      shown, [](unsigned char letter) { return letter < ' '; }, ' ');
  return formatText("'{}{}'", shown, end < cell.size() ? "..." : "");
}
