//===- Evaluation.cpp - The state of one run over a batch -----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Evaluation.h"

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::interpreter;

static SmallVector<int64_t> prepend(int64_t rows, Shape row) {
  SmallVector<int64_t> shape = {rows};
  llvm::append_range(shape, row);
  return shape;
}

SmallVector<int64_t>
mlir::stan::interpreter::getStoredShape(ParameterOp parameter) {
  return parameter.getStoredShape().value_or(parameter.getShape());
}

void Evaluation::forEachOp(Block &block,
                           function_ref<void(Operation *)> evaluate) {
  for (Operation &op : block) {
    if (hasFailed)
      return;
    current = &op;
    evaluate(&op);
  }
}

InFlightDiagnostic Evaluation::fail() {
  return std::exchange(hasFailed, true) ? InFlightDiagnostic()
                                        : emitLayerError(current);
}

FailureOr<Values> Evaluation::finish() {
  if (hasFailed)
    return failure();
  before = std::move(after);
  return std::move(values);
}

Tensor Evaluation::read(const NamedTensors &tensors, StringRef kind,
                        const Twine &name, Shape shape) {
  const auto found = tensors.find(name.str());
  if (found == tensors.end())
    fail() << "needs the " << kind << " '" << name << "', but there is none";
  else if (found->second.getShape() != shape)
    fail() << "needs the " << kind << " '" << name << "' to be "
           << formatShape(shape) << ", but it is "
           << formatShape(found->second.getShape());
  else
    return found->second;
  return Tensor::filled(shape, 0);
}

Tensor Evaluation::readParameter(const Twine &name, Shape shape) {
  return read(before.parameters, "parameter", name, shape);
}

Tensor Evaluation::readParameter(ParameterOp parameter) {
  return readParameter(getLayerName(parameter), getStoredShape(parameter))
      .reshape(parameter.getShape());
}

Tensor Evaluation::readVariable(const Twine &name, Shape shape) {
  if (!before.variables.contains(name.str()))
    return Tensor::filled(shape, 0);
  return read(before.variables, "variable", name, shape);
}

Tensor Evaluation::readFeed(const Twine &name, Shape shape) {
  return read(before.feeds, "feed", name, shape);
}

double Evaluation::readSetting(const Twine &name, double own) {
  return before.feeds.contains(name.str()) ? readFeed(name)[{}] : own;
}

int64_t Evaluation::countSamples() const {
  return before.tables.empty() ? 1 : before.tables.begin()->second.getSize(0);
}

Tensor Evaluation::readTable(const Twine &name, Shape row) {
  return read(before.tables, "table", name, prepend(countSamples(), row));
}

Tensor Evaluation::readEntries(const Twine &name, Shape row) {
  if (before.tables.contains(name.str()))
    return readTable(name, row);
  return after.tables[name.str()] =
             Tensor::filled(prepend(countSamples(), row), 0);
}

int64_t Evaluation::readIndex(const Tensor &numbers, int64_t index,
                              int64_t limit) {
  const auto number = static_cast<int64_t>(numbers[index]);
  if (number >= 0 && number < limit)
    return number;
  fail() << "needs an index from 0 to " << limit - 1 << ", but is given "
         << number;
  return 0;
}

Tensor Evaluation::gather(const Tensor &table, const Tensor &ids) {
  Tensor rows =
      Tensor::filled(prepend(ids.getSize(0), table.getShape().drop_front()), 0);
  for (int64_t n = 0; n < ids.getSize(0); ++n)
    llvm::copy(table.getRow(readIndex(ids, n, table.getSize(0))),
               rows.getRow(n).begin());
  return rows;
}

void Evaluation::scatter(const Twine &name, const Tensor &rows,
                         const Tensor &ids, const Tensor &condition) {
  if (hasFailed)
    return;
  Tensor &table = after.tables.at(name.str());
  for (int64_t n = 0; n < ids.getSize(0); ++n)
    if (condition[n] != 0)
      llvm::copy(rows.getRow(n),
                 table.getRow(readIndex(ids, n, table.getSize(0))).begin());
}
