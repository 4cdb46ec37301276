//===- SourceWriter.h - Lines and names of C++ source -----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_CODEGEN_SOURCEWRITER_H
#define STAN_LIB_CODEGEN_SOURCEWRITER_H

#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringRef.h"

#include <fmt/format.h>

#include <string>

namespace mlir::stan {

/// Indents lines, and wraps those that are too long.
class SourceWriter {
public:
  template <class... Args>
  void line(fmt::format_string<Args...> format, Args &&...args) {
    wrap(fmt::format(format, std::forward<Args>(args)...), "", "    ");
  }
  void blank() { text += '\n'; }

  /// Safe for any text.
  void comment(llvm::StringRef words);

  /// Writes `head {` and indents what follows, until `close`.
  void open(const std::string &head);
  void close(llvm::StringRef suffix = "");

  size_t size() const { return text.size(); }
  std::string take() { return std::move(text); }

private:
  void wrap(llvm::StringRef words, llvm::StringRef first, llvm::StringRef rest);

  std::string text;
  size_t indent = 0;
};

/// Hands out identifiers that are as near as can be to any text, yet are valid,
/// distinct, and shadow nothing that generated code uses.
class NameScope {
public:
  /// Such as `conv1_weight`.
  std::string variable(llvm::StringRef text);
  /// Such as `Conv1InputGradStage`.
  std::string stage(llvm::StringRef text);

private:
  std::string claim(const std::string &name);

  llvm::StringMap<int> uses;
};

} // namespace mlir::stan

#endif // STAN_LIB_CODEGEN_SOURCEWRITER_H
