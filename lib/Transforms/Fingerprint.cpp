//===- Fingerprint.cpp - What identifies a network ------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fingerprint.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

using namespace mlir;
using namespace mlir::stan;

void stan::setFingerprint(ModelOp model) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  DenseMap<Operation *, size_t> numbers;
  for (Operation *layer : model.getOps<ShapeRule>()) {
    numbers.try_emplace(layer, numbers.size());
    stream << layer->getName() << '(';
    for (const Value operand : layer->getOperands())
      stream << numbers.lookup(operand.getDefiningOp()) << ',';
    stream << formatShape(getShape(layer->getResult(0))) << ')';
    for (const NamedAttribute attribute : layer->getAttrs())
      if (!attribute.getName().strref().contains('.'))
        stream << attribute.getName() << attribute.getValue();
  }
  model.setFingerprint(
      llvm::utohexstr(llvm::xxh3_64bits(text), /*LowerCase=*/true));
}
