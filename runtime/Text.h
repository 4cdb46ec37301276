//===- Text.h - Pieces of messages ------------------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_TEXT_H
#define STAN_RUNTIME_TEXT_H

#include "runtime/Error.h"

#include <fmt/core.h>

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace stan {

std::string formatArguments(fmt::string_view format, fmt::format_args args);

/// `fmt::format`, with the formatter compiled once and not in every file.
template <class... Args>
std::string formatText(fmt::format_string<const Args &...> format,
                       const Args &...args) {
  return formatArguments(format, fmt::make_format_args(args...));
}

template <class Failure = Error, class... Args>
[[noreturn]] void fail(fmt::format_string<const Args &...> format,
                       const Args &...args) {
  throw Failure(formatArguments(format, fmt::make_format_args(args...)));
}

/// Such as "9.0 GB".
std::string formatBytes(size_t bytes);

/// Such as "[3, 32, 32]".
std::string formatShape(std::span<const size_t> shape);

/// Writes each control character but those in `kept` as \xNN, so that a name
/// cannot add a column or a line, or steer a terminal.
std::string escapeControls(std::string_view text, std::string_view kept = "");

/// Such as "'a', 'b' and 12 more".
std::string formatNames(std::span<const std::string> names);

/// "; did you mean 'x'?" if one of `known` is close to `typed`, or else "".
std::string suggestName(std::string_view typed,
                        std::span<const std::string> known);

/// The number that is the whole of `text`, whatever the locale.
std::optional<double> parseNumber(std::string_view text);

/// The bytes that "100", "9.0 GB", "2G" or "1.5GiB" means, in either case.
std::optional<size_t> parseBytes(std::string_view text);

} // namespace stan

#endif // STAN_RUNTIME_TEXT_H
