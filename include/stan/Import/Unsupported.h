//===- Unsupported.h - Lists what a model may not use -----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_IMPORT_UNSUPPORTED_H
#define STAN_IMPORT_UNSUPPORTED_H

#include "mlir/IR/Location.h"
#include "llvm/ADT/MapVector.h"

#include <map>
#include <string>

namespace mlir::stan {

/// Gathers every unsupported op and attribute of a model, so that its user
/// learns of them all at once:
///
///     'net.onnx' uses what STAN does not support:
///       op LSTM: 'encoder', 'decoder'
///       attribute storage_order = 1 of MaxPool: 'pool1'
class UnsupportedList {
public:
  /// `feature` is a line's heading, such as "op LSTM". A model in text says
  /// `where` it is written.
  void add(const Twine &feature, StringRef nodeName, FileLineColLoc where = {});

  bool empty() const { return nodesByFeature.empty(); }

  /// Emits one error and fails, unless the list is empty.
  LogicalResult report(StringRef path, MLIRContext &context) const;

private:
  llvm::MapVector<std::string, SmallVector<std::string>,
                  std::map<std::string, unsigned>>
      nodesByFeature;
};

} // namespace mlir::stan

#endif // STAN_IMPORT_UNSUPPORTED_H
