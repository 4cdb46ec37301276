//===- GraphWriter.h - Builds an ONNX graph ---------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_EXPORT_GRAPHWRITER_H
#define STAN_LIB_EXPORT_GRAPHWRITER_H

#include "stan/Dialect/Stan/Ops.h"
#include "stan/Import/Weights.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"

#include <variant>

namespace onnx {
class GraphProto;
} // namespace onnx

namespace mlir::stan::onnx_export {

/// Of a value in the graph.
using Name = std::string;
using Integers = SmallVector<int64_t>;

struct NodeAttribute {
  StringRef name;
  std::variant<int64_t, double, StringRef, Integers> value;
};

class GraphWriter {
public:
  /// The names of `weights` are kept for them.
  GraphWriter(onnx::GraphProto &graph, const Weights &weights);

  /// `name`, or if that is taken, `name` with a number after it.
  Name claim(const Twine &name);

  /// What is added from now on is named after `layer`.
  void beginLayer(Operation *layer);

  Name add(StringRef opType, ArrayRef<Name> inputs,
           ArrayRef<NodeAttribute> attributes = {});
  /// Gives the node that was added last a mark of stan/Import/Onnx.h.
  void markLastNode(const Twine &mark);
  /// Gives the node that was added last `count` more outputs, as `owner`'s.
  void addFurtherOutputs(Value owner, size_t count);
  Name getFurtherOutput(Value owner, size_t index) const {
    return furtherOutputs.at(owner)[index];
  }
  Name addNumber(double number);
  Name addIntegers(ArrayRef<int64_t> integers);
  Name addConstant(const Weight &constant);
  /// Reports an error unless the weights have one of this name and shape.
  Name addWeight(const Twine &name, ArrayRef<int64_t> shape, bool isFrozen);
  bool lacksWeights() const { return isLacking; }

  /// One size of `shape` may be a multiple of `AnyBatch`.
  Name addReshape(const Name &input, ArrayRef<int64_t> shape);

  Name getName(Value value) const { return namesByValue.lookup(value); }
  void setName(Value value, Name name) {
    namesByValue[value] = std::move(name);
  }

private:
  onnx::GraphProto &graph;
  const Weights &weights;
  Operation *layer = nullptr;
  bool isLacking = false;
  llvm::StringSet<> writtenWeights;
  /// How often each name has been asked for.
  llvm::StringMap<unsigned> names;
  DenseMap<Value, Name> namesByValue;
  DenseMap<Value, SmallVector<Name, 2>> furtherOutputs;
};

} // namespace mlir::stan::onnx_export

#endif // STAN_LIB_EXPORT_GRAPHWRITER_H
