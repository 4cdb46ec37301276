//===- Node.h - One ONNX node, as its rule sees it --------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A node that has been refused stays so: whatever is added after that is null.
// Rules therefore check only the values whose shapes they read.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_IMPORT_ONNX_NODE_H
#define STAN_LIB_IMPORT_ONNX_NODE_H

#include "Network.h"
#include "TensorReader.h"

namespace onnx {
class AttributeProto;
class NodeProto;
} // namespace onnx

namespace mlir::stan::onnx_import {

/// What the nodes of a file share.
struct Session {
  Network network;
  TensorReader tensors;
  OnnxSemantics semantics;
  int64_t opset = 0;
  int64_t foldedElements = 0;
};

class Node {
public:
  Node(const onnx::NodeProto &proto, Session &session);

  StringRef getName() const;
  StringRef getOpType() const;
  /// The `doc_string`, which may be a mark of stan/Import/Onnx.h.
  StringRef getMark() const;
  int64_t getOpset() const { return session.opset; }
  OnnxSemantics getSemantics() const { return session.semantics; }
  Network &getNetwork() const { return session.network; }

  // Attributes, whose types have been checked against the rule.
  const onnx::AttributeProto *findAttribute(StringRef name) const;
  int64_t getInteger(StringRef name, int64_t otherwise) const;
  /// The shortest decimal that gives the file's float.
  double getNumber(StringRef name, double otherwise) const;
  StringRef getWord(StringRef name, StringRef otherwise) const;
  Shape getIntegers(StringRef name, ArrayRef<int64_t> otherwise = {}) const;
  /// An attribute that holds a tensor, or numbers that make one.
  Item getTensorAttribute(StringRef name);

  bool hasInput(size_t i) const { return i < inputs.size() && inputs[i]; }
  /// Input `i` as an operand of a layer.
  Value getOperand(size_t i);
  Value toOperand(const Item &item, StringRef name = "");
  /// Input `i`, which must be known now. Empty if the node is refused.
  std::vector<double> getKnownNumbers(size_t i);
  Shape getKnownIntegers(size_t i);
  /// The input, or the attribute that older opsets have in its place.
  Shape getAxes(size_t i);

  /// Whether the op only moves, compares, adds or multiplies the elements of
  /// its inputs, so that floats can stand for whole numbers and truth values.
  bool suitsWholeNumbers() const;

  /// Counts `axes` from the front, and checks that they are distinct axes.
  bool resolveAxes(MutableArrayRef<int64_t> axes, int64_t rank);
  /// Refuses the node if one of `axes` holds the batch.
  bool keepsSamplesApart(ArrayRef<int64_t> shape, ArrayRef<int64_t> axes);

  template <class Op>
  Value add(ArrayRef<Value> operands, ArrayRef<Setting> settings = {}) {
    return add(Op::getOperationName(), operands, settings);
  }
  Value add(StringRef op, ArrayRef<Value> operands, ArrayRef<Setting> settings);
  Value addNumber(double number);

  /// Computes a constant, within the limit on folding.
  Item fold(Constant::Type type, ArrayRef<int64_t> shape,
            function_ref<double(ArrayRef<int64_t>)> element);

  /// The node is valid ONNX. `how` completes "op Conv", as in "in 3-D".
  Value refuse(const Twine &how);
  /// The node is not valid. `problem` completes "node 'x'".
  Value reject(const Twine &problem);
  bool hasFailed() const { return isFailed; }
  /// What was given to `refuse`.
  const std::string &getRefusal() const { return refusal; }

  /// An input that is left out is null.
  SmallVector<Item> inputs;
  /// A rule returns the first output, and sets any others here.
  SmallVector<Item> outputs;

private:
  const onnx::NodeProto &proto;
  Session &session;
  bool isFailed = false;
  std::string refusal;
};

} // namespace mlir::stan::onnx_import

#endif // STAN_LIB_IMPORT_ONNX_NODE_H
