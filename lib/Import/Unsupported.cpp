//===- Unsupported.cpp - Lists what a model may not use -------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "stan/Import/Unsupported.h"

#include "mlir/IR/Diagnostics.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/raw_ostream.h"

using namespace mlir;
using namespace mlir::stan;

static constexpr size_t MostNamesInLine = 20;

void UnsupportedList::add(const Twine &feature, StringRef nodeName,
                          FileLineColLoc where) {
  std::string node = ("'" + nodeName + "'").str();
  if (where)
    llvm::raw_string_ostream(node)
        << " (" << llvm::sys::path::filename(where.getFilename()) << ':'
        << where.getLine() << ':' << where.getColumn() << ')';
  SmallVector<std::string> &nodes = nodesByFeature[feature.str()];
  if (nodes.empty() || nodes.back() != node)
    nodes.push_back(node);
}

LogicalResult UnsupportedList::report(StringRef path,
                                      MLIRContext &context) const {
  if (empty())
    return success();
  std::string text;
  llvm::raw_string_ostream os(text);
  os << "'" << path << "' uses what STAN does not support:";
  for (const auto &[feature, nodes] : nodesByFeature) {
    os << "\n  " << feature << ": ";
    llvm::interleaveComma(ArrayRef(nodes).take_front(MostNamesInLine), os);
    if (nodes.size() > MostNamesInLine)
      os << " and " << nodes.size() - MostNamesInLine << " more";
  }
  return emitError(UnknownLoc::get(&context), text);
}
