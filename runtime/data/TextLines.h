//===- TextLines.h - Lines of tokens, with tabs between ---------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_DATA_TEXTLINES_H
#define STAN_RUNTIME_DATA_TEXTLINES_H

#include "runtime/data/SampleArray.h"
#include "runtime/data/Vocabulary.h"

namespace stan {

/// A file with a sample on each line that is not blank.
class TextLines {
public:
  /// Each line must have from `least` to `most` cells, none of them empty.
  TextLines(const Path &path, size_t least, size_t most, bool normalizesText);
  // The cells point into the text.
  TextLines(const TextLines &) = delete;
  TextLines &operator=(const TextLines &) = delete;

  size_t size() const { return lines.size(); }
  std::string_view cell(size_t sample, size_t column) const {
    return lines[sample].cells[column];
  }
  /// Such as "train.tsv:12".
  std::string placeOf(size_t sample) const;
  std::vector<Words> split(size_t column, const TokenSpec &tokens) const;

  struct Encoding {
    const Vocabulary &vocabulary;
    const TokenSpec &tokens;
    size_t length;
    /// A target ends with `Token::End`.
    bool isTarget;
  };
  /// A row of `length` tokens for each line. Notes any unknown words.
  ArrayRef encode(size_t column, const Encoding &encoding,
                  std::vector<std::string> &notes) const;

private:
  struct Line {
    size_t number;
    std::vector<std::string_view> cells;
  };

  void removeQuotes();

  Path path;
  std::string text;
  std::vector<Line> lines;
};

} // namespace stan

#endif // STAN_RUNTIME_DATA_TEXTLINES_H
