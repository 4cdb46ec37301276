//===- Dynamo.h - Notes of PyTorch's newer exporter -------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_IMPORT_ONNX_DYNAMO_H
#define STAN_LIB_IMPORT_ONNX_DYNAMO_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"

#include <set>
#include <string>
#include <vector>

namespace onnx {
class GraphProto;
class NodeProto;
} // namespace onnx

namespace mlir::stan::onnx_import {

/// The node of PyTorch's FX graph that an ONNX node comes from. One FX node may
/// become several. All is empty if the file does not record it.
struct FxCall {
  explicit FxCall(const onnx::NodeProto &node);

  /// Positional argument `index` as it is printed, such as "%x" or "True".
  StringRef getArgument(size_t index) const {
    return index < arguments.size() ? StringRef(arguments[index]) : "";
  }

  /// Such as "linear_1".
  std::string name;
  /// The ATen op without its overload, such as "linear".
  std::string op;
  /// With lists flattened.
  SmallVector<std::string> arguments;
  /// The FX nodes among `arguments`, by name.
  SmallVector<std::string> operands;
};

/// An FX node is named after its op: this gives "detach" for "detach_2".
StringRef getFxOpName(StringRef fxName);

/// Whether an FX node of this op makes a tensor from no other's values.
bool isFactoryOp(StringRef op);

/// Whether the exporter named this value, which is no FX node's result.
inline bool isIntermediate(StringRef name) { return name.starts_with("val_"); }

std::string getStackTrace(const onnx::NodeProto &node);

/// What `torch.onnx.export(dynamo=True)` records about the module.
class DynamoNotes {
public:
  explicit DynamoNotes(const onnx::GraphProto &graph);

  bool empty() const { return !isPresent; }
  bool isParameter(StringRef name) const { return parameters.contains(name); }
  bool isBuffer(StringRef name) const { return buffers.contains(name); }
  /// Whether the exporter computed this initializer from a parameter.
  bool isFoldedParameter(StringRef name) const { return folded.contains(name); }
  /// The parameters, buffers and values that the exporter computed such an
  /// initializer from, directly or not. Empty for any other.
  ArrayRef<std::string> getFoldedSources(StringRef name) const;
  /// The parameter or buffer that an FX node stands for, or "".
  StringRef findTarget(StringRef placeholder) const;
  const auto &getParameters() const { return parameters; }
  /// The FX node that the module returns.
  StringRef getOutput() const { return output; }

  /// The parameters and buffers of the PyTorch call that `node` comes from.
  SmallVector<StringRef> getArguments(const onnx::NodeProto &node) const;

private:
  bool isPresent = false;
  std::string output;
  std::set<std::string, std::less<>> parameters;
  llvm::StringSet<> buffers;
  llvm::StringMap<std::vector<std::string>> folded;
  /// From `p_fc_weight` to `fc.weight`.
  llvm::StringMap<std::string> namesByPlaceholder;
};

/// Softplus is exported with a switch to x above 20, where the two are the same
/// in fp32. This takes the switch out.
void simplifySoftplus(onnx::GraphProto &graph);

/// Whether either exporter has folded a BatchNorm into this node, or the older
/// one something else into a Conv's weight.
bool hasFoldedBatchNorm(const onnx::NodeProto &node);

} // namespace mlir::stan::onnx_import

#endif // STAN_LIB_IMPORT_ONNX_DYNAMO_H
