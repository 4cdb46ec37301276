//===- Html.h - Pieces of an HTML page --------------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_REPORT_HTML_H
#define STAN_RUNTIME_REPORT_HTML_H

#include <span>
#include <string>
#include <string_view>

namespace stan::report {

/// Makes any text safe in an element or in a quoted attribute.
std::string escape(std::string_view text);

/// `title` is text, and `note` and `body` are HTML.
std::string section(std::string_view title, std::string_view note,
                    std::string_view body);

/// A bar that fills `share` of its table cell.
std::string bar(double share);

/// Such as "60,000".
std::string formatCount(size_t count);
/// Such as "412 µs" or "3.20 s".
std::string formatSeconds(double seconds);

/// A `data:` URL of a PNG image. `pixels` are rows of red, green and blue.
std::string toImageUrl(std::span<const unsigned char> pixels, size_t width);

/// The start of a page that loads and runs nothing, down to its heading and
/// `note`, which alone is HTML. `kind` is such as "training report".
std::string startPage(std::string_view name, std::string_view kind,
                      std::string_view note);

} // namespace stan::report

#endif // STAN_RUNTIME_REPORT_HTML_H
