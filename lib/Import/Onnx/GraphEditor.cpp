//===- GraphEditor.cpp - Edits an ONNX graph before import ----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "GraphEditor.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::onnx_import;
using Role = NamedTensor::Role;

bool onnx_import::isLayoutOp(const onnx::NodeProto &node) {
  return llvm::is_contained({"Cast", "Expand", "Flatten", "Identity", "Reshape",
                             "Squeeze", "Transpose", "Unsqueeze"},
                            node.op_type());
}

namespace {
/// A tensor is reshaped to `shape`, and then transposed by `order`.
struct TensorView {
  Shape getResultShape() const {
    return llvm::map_to_vector(order,
                               [&](int64_t axis) { return shape[axis]; });
  }

  /// Calls `visit` with the source index of each element of the result, in
  /// order, for as long as it returns true.
  bool visitIndices(function_ref<bool(int64_t)> visit, size_t depth = 0,
                    int64_t offset = 0) const {
    if (depth == order.size())
      return visit(offset);
    const int64_t stride =
        countElements(ArrayRef(shape).drop_front(order[depth] + 1));
    return llvm::all_of(llvm::seq(shape[order[depth]]), [&](int64_t i) {
      return visitIndices(visit, depth + 1, offset + i * stride);
    });
  }

  Shape shape;
  Shape order;
};
} // namespace

/// A view of `original` with the elements of `folded`. Several fit a symmetric
/// tensor, and then `prefersTranspose` decides.
static std::optional<TensorView>
findView(const Weight &original, const Weight &folded, bool prefersTranspose) {
  if (folded.values.empty() || original.values.size() != folded.values.size() ||
      original.shape.size() > MaxRank)
    return std::nullopt;
  SmallVector<TensorView, 2> candidates;
  Shape order = llvm::to_vector(llvm::seq<int64_t>(std::ssize(original.shape)));
  do {
    candidates.push_back({llvm::to_vector(original.shape), order});
  } while (std::ranges::next_permutation(order).found);
  if (folded.shape.size() == 2)
    candidates.insert(candidates.begin() + (prefersTranspose ? 0 : 1),
                      {{folded.shape[1], folded.shape[0]}, {1, 0}});
  for (const TensorView &view : candidates) {
    size_t next = 0;
    if (view.visitIndices([&](int64_t i) {
          return original.values[i] == folded.values[next++];
        }))
      return view;
  }
  return std::nullopt;
}

static Weight undoLayout(const Weight &folded, FoldedLayout layout) {
  Weight original = folded;
  if (layout == FoldedLayout::Unsqueezed) {
    std::erase(original.shape, 1);
    if (original.shape.empty())
      original.shape = {1};
  } else if (layout == FoldedLayout::Transposed && folded.shape.size() == 2) {
    std::ranges::reverse(original.shape);
    size_t next = 0;
    TensorView{llvm::to_vector(folded.shape), {1, 0}}.visitIndices(
        [&](int64_t i) {
          original.values[next++] = folded.values[i];
          return true;
        });
  }
  return original;
}

GraphEditor::GraphEditor(onnx::GraphProto &graph, SourceModel &source,
                         StringRef path)
    : graph(graph), source(source), reader(path) {
  indexGraph();
}

void GraphEditor::indexGraph() {
  initializerIndices.clear();
  producers.clear();
  uses.clear();
  for (auto [index, initializer] : llvm::enumerate(source.initializers))
    initializerIndices.try_emplace(initializer.name, index);
  for (onnx::NodeProto &node : getNodes()) {
    for (const int i : llvm::seq(node.input_size()))
      if (!node.input(i).empty())
        uses[node.input(i)].push_back({&node, i});
    for (const std::string &name : node.output())
      if (!name.empty())
        producers[name] = &node;
  }
}

ArrayRef<Use> GraphEditor::getUses(StringRef name) const {
  const auto found = uses.find(name);
  return found == uses.end() ? ArrayRef<Use>() : ArrayRef(found->second);
}

NamedTensor *GraphEditor::findInitializer(StringRef name) {
  const auto found = initializerIndices.find(name);
  return found == initializerIndices.end()
             ? nullptr
             : &source.initializers[found->second];
}

const onnx::TensorProto *GraphEditor::findTrained(StringRef name) {
  const NamedTensor *initializer = findInitializer(name);
  return initializer && initializer->role == Role::Trained ? initializer->tensor
                                                           : nullptr;
}

const Weight &GraphEditor::readWeight(const onnx::TensorProto &tensor) {
  auto [entry, isNew] = weights.try_emplace(&tensor);
  if (isNew)
    llvm::consumeError(reader.readWeight(tensor).moveInto(entry->second));
  return entry->second;
}

std::vector<std::string>
GraphEditor::findTrainedSources(ArrayRef<std::string> names) {
  llvm::SetVector<StringRef> values(names.begin(), names.end());
  std::vector<std::string> trained;
  for (size_t i = 0; i < values.size(); ++i) {
    if (findTrained(values[i]))
      trained.emplace_back(values[i]);
    else if (const onnx::NodeProto *producer = findProducer(values[i]))
      values.insert(producer->input().begin(), producer->input().end());
  }
  return trained;
}

std::string GraphEditor::claimName(const Twine &stem) {
  std::string name = stem.str();
  unsigned &count = stemCounts[name];
  do {
    name = (count++ == 0 ? stem : stem + "_" + Twine(count - 1)).str();
  } while (findInitializer(name) || findProducer(name));
  return name;
}

void GraphEditor::addParameter(StringRef name, const Weight &weight) {
  if (!initializerIndices.try_emplace(name, source.initializers.size()).second)
    return;
  onnx::TensorProto &tensor = *graph.add_initializer();
  tensor.set_name(name.str());
  tensor.set_data_type(onnx::TensorProto::FLOAT);
  tensor.mutable_dims()->Add(weight.shape.begin(), weight.shape.end());
  tensor.mutable_float_data()->Add(weight.values.begin(), weight.values.end());
  source.initializers.push_back({name.str(), &tensor, Role::Trained});
}

void GraphEditor::separate(Use use, StringRef name, Role role) {
  const onnx::TensorProto *tensor = findInitializer(use.getName())->tensor;
  if (initializerIndices.try_emplace(name, source.initializers.size()).second)
    source.initializers.push_back({name.str(), tensor, role});
  use.setName(name);
}

onnx::NodeProto &GraphEditor::insertNode(Use use, StringRef opType) {
  onnx::NodeProto &node = insertedNodes[use.node].emplace_back();
  node.set_op_type(opType.str());
  node.add_input(use.getName());
  node.add_output(claimName(opType + "/" + use.getName()));
  use.setName(node.output(0));
  return node;
}

void GraphEditor::insertReshape(Use use, ArrayRef<int64_t> from,
                                ArrayRef<int64_t> to) {
  if (from == to)
    return;
  onnx::TensorProto &shape = *graph.add_initializer();
  shape.set_name(claimName("Shape/" + use.getName()));
  shape.set_data_type(onnx::TensorProto::INT64);
  shape.add_dims(std::ssize(to));
  shape.mutable_int64_data()->Add(to.begin(), to.end());
  source.initializers.push_back({shape.name(), &shape, Role::Constant});
  insertNode(use, "Reshape").add_input(shape.name());
}

void GraphEditor::insertDetach(Use use) {
  insertNode(use, "Identity").set_doc_string(DetachMark.str());
}

bool GraphEditor::isViewOf(const onnx::TensorProto &folded,
                           const onnx::TensorProto &original) {
  auto count = [](const onnx::TensorProto &tensor) {
    return std::ranges::fold_left(tensor.dims(), uint64_t{1},
                                  std::multiplies<>());
  };
  return count(folded) == count(original) &&
         findView(readWeight(original), readWeight(folded),
                  /*prefersTranspose=*/false);
}

bool GraphEditor::restoreParameter(Use use, StringRef name,
                                   FoldedLayout layout) {
  const Weight &folded = readWeight(*findTrained(use.getName()));
  if (folded.values.empty() || findProducer(name))
    return false;
  if (!findInitializer(name))
    addParameter(name, undoLayout(folded, layout));
  if (!findTrained(name))
    return false;
  const Weight &original = readWeight(*findTrained(name));
  const std::optional<TensorView> view =
      findView(original, folded, layout == FoldedLayout::Transposed);
  if (!view)
    return false;

  replacedInitializers.insert(use.getName());
  use.setName(name);
  insertReshape(use, original.shape, view->shape);
  if (!llvm::is_sorted(view->order)) {
    onnx::AttributeProto &order = *insertNode(use, "Transpose").add_attribute();
    order.set_name("perm");
    order.set_type(onnx::AttributeProto::INTS);
    order.mutable_ints()->Add(view->order.begin(), view->order.end());
  }
  insertReshape(use, view->getResultShape(), folded.shape);
  return true;
}

void GraphEditor::commit() {
  google::protobuf::RepeatedPtrField<onnx::NodeProto> nodes;
  for (onnx::NodeProto &node : getNodes()) {
    for (onnx::NodeProto &inserted : insertedNodes[&node])
      nodes.Add(std::move(inserted));
    nodes.Add(std::move(node));
  }
  graph.mutable_node()->Swap(&nodes);
  insertedNodes.clear();
  indexGraph();

  // An initializer may be listed among the inputs, and used in a branch.
  for (const onnx::ValueInfoProto &input : graph.input())
    replacedInitializers.erase(input.name());
  if (llvm::none_of(graph.node(), [](const onnx::NodeProto &node) {
        return node.op_type() == "If";
      }))
    std::erase_if(source.initializers, [&](const NamedTensor &initializer) {
      return replacedInitializers.contains(initializer.name) &&
             getUses(initializer.name).empty();
    });
  indexGraph();
}
