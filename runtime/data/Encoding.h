//===- Encoding.h - Text in the encodings that editors save -----*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_DATA_ENCODING_H
#define STAN_RUNTIME_DATA_ENCODING_H

#include "runtime/File.h"

#include <string>

namespace stan {

/// Whether the file starts as text does, once any gzip is undone.
bool isText(const Path &path);

/// Whether there is a tab in the first few lines of a text.
bool startsWithTabs(const Path &path);

/// What to make of text that is not Unicode.
enum class LegacyText : uint8_t { AsWindows1252, Refuse };

/// Reads UTF-8, UTF-16 or UTF-32. The file may be gzipped. The result has no
/// byte-order mark.
std::string readAsUtf8(const Path &path,
                       LegacyText legacy = LegacyText::AsWindows1252);

/// Brings valid UTF-8 to NFC, in which a letter and its accent are one code
/// point. A build without utf8proc leaves it as it is.
std::string composeUnicode(std::string text);

} // namespace stan

#endif // STAN_RUNTIME_DATA_ENCODING_H
