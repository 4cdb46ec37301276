//===- GraphEditor.h - Edits an ONNX graph before import --------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_IMPORT_ONNX_GRAPHEDITOR_H
#define STAN_LIB_IMPORT_ONNX_GRAPHEDITOR_H

#include "SourceModel.h"
#include "TensorReader.h"
#include "onnx.pb.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"

namespace mlir::stan::onnx_import {

/// Input `index` of `node`.
struct Use {
  std::string getName() const { return node->input(index); }
  void setName(StringRef name) const { node->set_input(index, name.str()); }

  onnx::NodeProto *node;
  int index;
};

/// Whether the op only moves the elements of its first input.
bool isLayoutOp(const onnx::NodeProto &node);

/// How the exporter laid out a parameter that it folded.
enum class FoldedLayout : uint8_t {
  Unchanged,
  Transposed,
  /// Reshaped from an unknown shape, which is taken to lack sizes of 1.
  Unsqueezed
};

/// Nodes and initializers that are added are not in the graph's order, nor
/// removed if they are replaced, until `commit`.
class GraphEditor {
public:
  GraphEditor(onnx::GraphProto &graph, SourceModel &source, StringRef path);

  auto getNodes() {
    return llvm::make_range(graph.mutable_node()->begin(),
                            graph.mutable_node()->end());
  }
  const onnx::NodeProto *findProducer(StringRef name) const {
    return producers.lookup(name);
  }
  /// As of the construction or the last `commit`.
  ArrayRef<Use> getUses(StringRef name) const;

  /// The result is valid until an initializer is added.
  NamedTensor *findInitializer(StringRef name);
  /// The file's tensor behind a trained initializer; otherwise null.
  const onnx::TensorProto *findTrained(StringRef name);
  /// Has no values if the tensor is damaged, which the import then reports.
  const Weight &readWeight(const onnx::TensorProto &tensor);
  /// The trained initializers that the values `names` depend on.
  std::vector<std::string> findTrainedSources(ArrayRef<std::string> names);

  /// Adds a trained initializer, unless one has the name.
  void addParameter(StringRef name, const Weight &weight);
  /// Gives `use`, of an initializer, a copy `name` with the same values.
  void separate(Use use, StringRef name, NamedTensor::Role role);
  /// Whether `folded` is a transpose or reshape of `original`.
  bool isViewOf(const onnx::TensorProto &folded,
                const onnx::TensorProto &original);
  /// Makes `use`, of a trained initializer, read a view of the parameter
  /// `name`, which is added if it is absent. Returns false, and changes
  /// nothing, if that parameter has other values.
  bool restoreParameter(Use use, StringRef name, FoldedLayout layout);
  void insertDetach(Use use);

  void commit();

  onnx::GraphProto &graph;
  SourceModel &source;

private:
  void indexGraph();
  std::string claimName(const Twine &stem);
  /// The new node reads what `use` did, and `use` reads the new node.
  onnx::NodeProto &insertNode(Use use, StringRef opType);
  void insertReshape(Use use, ArrayRef<int64_t> from, ArrayRef<int64_t> to);

  TensorReader reader;
  std::map<const onnx::TensorProto *, Weight> weights;
  llvm::StringMap<size_t> initializerIndices;
  llvm::StringMap<const onnx::NodeProto *> producers;
  llvm::StringMap<SmallVector<Use, 2>> uses;
  /// How many new values have had each stem in their names.
  llvm::StringMap<unsigned> stemCounts;
  llvm::StringSet<> replacedInitializers;
  /// By the node that they precede.
  std::map<const onnx::NodeProto *, std::vector<onnx::NodeProto>> insertedNodes;
};

/// Whether the values could identify a tensor, as all zeros or ones cannot.
inline bool hasDistinctValues(const Weight &weight) {
  return !llvm::all_equal(weight.values);
}

} // namespace mlir::stan::onnx_import

#endif // STAN_LIB_IMPORT_ONNX_GRAPHEDITOR_H
