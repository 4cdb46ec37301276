//===- Graph.cpp - Imports an ONNX graph ----------------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// One walk over the nodes, in the topological order that ONNX requires. What
// cannot be imported becomes null, and the walk goes on to find the rest.
//
//===----------------------------------------------------------------------===//

#include "Dynamo.h"
#include "Screening.h"
#include "SourceModel.h"
#include "onnx.pb.h"
#include "stan/Dialect/Stan/Sequences.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

#include <cmath>

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::onnx_import;
using Role = NamedTensor::Role;

static constexpr int MostNodes = 1'000'000;

/// Writes the multiples of `AnyBatch` in a message as N, 2N and so on.
static std::string nameBatch(StringRef message) {
  std::string text;
  while (!message.empty()) {
    const StringRef digits = message.take_while(llvm::isDigit);
    const StringRef piece = digits.empty() ? message.take_front() : digits;
    message = message.drop_front(piece.size());
    int64_t size = 0;
    if (piece.getAsInteger(10, size) || !hasBatch(size))
      text += piece;
    else
      text += size == AnyBatch ? "N" : std::to_string(size / AnyBatch) + "N";
  }
  return text;
}

static bool isFinite(const Weight &weight) {
  return llvm::all_of(weight.values, [](float x) { return std::isfinite(x); });
}

static bool standsForWholeNumbers(const Item &item) {
  return item.value && item.type != Constant::Type::Float;
}

static bool checkInputs(const Rule &rule, Node &node) {
  const auto [least, most] = rule.inputs;
  if (std::ssize(node.inputs) > most || node.outputs.empty() ||
      !llvm::all_of(llvm::seq(least), [&](int i) { return node.hasInput(i); }))
    node.reject("has the wrong number of inputs or outputs for " +
                node.getOpType());
  else if (rule.opType != "SequenceAt" &&
           llvm::any_of(node.inputs,
                        [](const Item &x) { return !!x.sequence; }))
    node.refuse("on a sequence");
  else if (const Item *whole =
               llvm::find_if(node.inputs, standsForWholeNumbers);
           whole != node.inputs.end() && !node.suitsWholeNumbers())
    node.refuse("on integers or truth values (input " +
                Twine(whole - node.inputs.begin()) + ")");
  return !node.hasFailed();
}

static void applyRule(const Rule &rule, Node &node) {
  const Constant::Type first =
      node.inputs.empty() ? Constant::Type::Float : node.inputs.front().type;
  node.outputs.front() = rule.import(node);
  if (rule.setsType || !node.suitsWholeNumbers())
    return;
  for (Item &output : node.outputs)
    if (output.value)
      output.type = first;
}

/// `stan export` names the nodes of the preprocessing after the input.
static Value findScaledInput(Value input) {
  const StringRef inputName = getLayerName(input.getDefiningOp());
  Value scaled = input;
  while (scaled.hasOneUse()) {
    Operation *user = *scaled.user_begin();
    const StringRef scope = getLayerName(user).split('/').first;
    if (!isa<SubOp, MulOp>(user) || scope != inputName)
      break;
    scaled = user->getResult(0);
  }
  return scaled;
}

namespace {
class GraphImporter {
public:
  GraphImporter(StringRef path, MLIRContext &context, OnnxSemantics semantics)
      : path(path), context(context),
        session{{llvm::sys::path::stem(path), context},
                TensorReader(path),
                semantics} {}

  FailureOr<ImportedModel> run(onnx::ModelProto &model);

private:
  void importModel(onnx::ModelProto &model);
  void importInput(const onnx::ValueInfoProto &input);
  void importInitializer(const NamedTensor &initializer);
  void importNodes(const onnx::GraphProto &graph);
  void importNode(const onnx::NodeProto &proto);
  void importBranch(Node &node);
  Item lookUp(StringRef name, StringRef user);
  void noteError(const Twine &message);

  StringRef path;
  MLIRContext &context;
  Session session;
  SourceModel source;
  /// Whether the graph holds the preprocessing of a run.
  bool isFromStan = false;
  UnsupportedList unsupported;
  std::string firstError;
  Value prediction;

  llvm::StringMap<Item> items;
  /// The nodes that make each value, whether they are imported yet or not.
  llvm::StringMap<const onnx::NodeProto *> makers;
  /// The outputs that their rules do not give, such as MaxPool's indices.
  llvm::StringSet<> omitted;
};
} // namespace

void GraphImporter::noteError(const Twine &message) {
  if (firstError.empty())
    firstError = message.str();
}

Item GraphImporter::lookUp(StringRef name, StringRef user) {
  const onnx::NodeProto *maker = makers.lookup(name);
  if (omitted.contains(name))
    unsupported.add("op " + maker->op_type() + " with more than one output",
                    Node(*maker, session).getName());
  if (const auto found = items.find(name); found != items.end())
    return found->second;
  noteError("'" + user + "' uses '" + name + "', which " +
            (maker ? "is not made before it: the graph has a cycle, or is not "
                     "in topological order"
                   : "nothing makes"));
  return {};
}

/// `stan export` puts the run's preprocessing in the graph, so the input adds
/// none. `mark` says how files become samples.
static void configureExportedInput(InputOp input, StringRef mark,
                                   bool areTokens) {
  Builder builder(input);
  if (areTokens) {
    if (mark.consume_front(SplitMark) && mark == "character")
      input.setSplit(mark);
    return;
  }
  input.setMeanAttr(builder.getF64FloatAttr(0));
  input.setScaleAttr(builder.getF64FloatAttr(1));
  if (mark == BgrMark)
    input.setBgr(true);
}

void GraphImporter::importInput(const onnx::ValueInfoProto &input) {
  const onnx::TypeProto::Tensor &type = input.type().tensor_type();
  Shape shape;
  for (const auto &dimension : type.shape().dim())
    shape.push_back(dimension.dim_value());
  Item &item = items[input.name()];
  auto isSize = [](int64_t size) { return size > 0 && size <= MaxSize; };
  if (session.network.getInput())
    return unsupported.add("a second input", input.name());
  const bool areTokens =
      shape.size() == 2 && (type.elem_type() == onnx::TensorProto::INT64 ||
                            type.elem_type() == onnx::TensorProto::INT32);
  if (type.elem_type() != onnx::TensorProto::FLOAT && !areTokens)
    return unsupported.add("an input that is not float32, nor rows of tokens",
                           input.name());
  if (shape.size() < 2 || shape.size() > 4)
    return unsupported.add(
        "an input that is not a batch and 1 to 3 more dimensions",
        input.name());
  if (!llvm::all_of(ArrayRef(shape).drop_front(), isSize))
    return unsupported.add(
        "an input whose sizes after the batch are dynamic or over 2^24",
        input.name());
  item = session.network.addInput(
      input.name(), Shape(ArrayRef(shape).drop_front()),
      isSize(shape[0]) ? std::optional(shape[0]) : std::nullopt, areTokens);
  if (areTokens)
    item.type = Constant::Type::Integer;
  if (item && isFromStan)
    configureExportedInput(item.value.getDefiningOp<InputOp>(),
                           input.doc_string(), areTokens);
}

void GraphImporter::importInitializer(const NamedTensor &initializer) {
  auto reject = [&](const Twine &problem) {
    noteError("the tensor '" + initializer.name + "' " + problem);
  };
  Item &item = items[initializer.name];
  if (!classifyType(initializer.tensor->data_type()))
    return unsupported.add("a tensor of data type " +
                               Twine(initializer.tensor->data_type()),
                           initializer.name);
  if (initializer.role == Role::Constant) {
    llvm::Expected<Constant> constant =
        session.tensors.readConstant(*initializer.tensor);
    if (!constant)
      return reject(llvm::toString(constant.takeError()));
    item = std::move(*constant);
    return;
  }
  llvm::Expected<Weight> weight =
      session.tensors.readWeight(*initializer.tensor);
  if (!weight)
    return reject(llvm::toString(weight.takeError()));
  item = session.network.addParameter(initializer.name, std::move(*weight),
                                      initializer.role == Role::Frozen);
}

void GraphImporter::importBranch(Node &node) {
  const Shape condition = node.getKnownIntegers(0);
  const onnx::AttributeProto *branch =
      node.findAttribute(condition == Shape{0} ? "else_branch" : "then_branch");
  if (condition.size() != 1 || !branch ||
      branch->g().output_size() != std::ssize(node.outputs)) {
    node.reject("needs one condition, and branches with its outputs");
    return;
  }
  for (const onnx::TensorProto &tensor : branch->g().initializer())
    importInitializer({tensor.name(), &tensor, Role::Constant});
  importNodes(branch->g());
  for (auto [output, value] : llvm::zip(node.outputs, branch->g().output()))
    output = lookUp(value.name(), node.getName());
  // The other branch, or that of another If, may use the same names.
  for (const onnx::NodeProto &inner : branch->g().node())
    for (const std::string &name : inner.output())
      items.erase(name);
}

void GraphImporter::importNode(const onnx::NodeProto &proto) {
  Node node(proto, session);
  const Rule *rule = screen(proto, node.getName(), unsupported);
  bool isReady = rule && session.network.getInput();
  for (const std::string &name : proto.input()) {
    node.inputs.push_back(name.empty() ? Item() : lookUp(name, node.getName()));
    isReady &= name.empty() || node.inputs.back();
  }
  if (isReady && checkInputs(*rule, node)) {
    if (rule->import)
      applyRule(*rule, node);
    else
      importBranch(node);
  }
  if (!node.getRefusal().empty())
    unsupported.add("op " + node.getOpType() + " " + node.getRefusal(),
                    node.getName());

  for (auto [name, output] : llvm::zip(proto.output(), node.outputs)) {
    if (name.empty())
      continue;
    if (!items.try_emplace(name, node.hasFailed() ? Item() : output).second)
      noteError("'" + node.getName() + "' makes '" + name + "', which exists");
    if (isReady && rule->import && !node.hasFailed() && !output)
      omitted.insert(name);
  }
}

void GraphImporter::importNodes(const onnx::GraphProto &graph) {
  for (const onnx::NodeProto &node : graph.node())
    for (const std::string &name : node.output())
      makers[name] = &node;
  for (const onnx::NodeProto &node : graph.node())
    importNode(node);
}

void GraphImporter::importModel(onnx::ModelProto &model) {
  const onnx::GraphProto &graph = model.graph();
  for (const onnx::OperatorSetIdProto &set : model.opset_import())
    if (set.domain().empty() || set.domain() == "ai.onnx")
      session.opset = set.version();
  if (graph.output_size() == 0 || model.opset_import_size() == 0)
    return noteError(
        "it lacks a graph's output or an opset, and may be truncated");
  if (graph.node_size() > MostNodes || graph.initializer_size() > MostNodes)
    return noteError("it is over the limit of a million nodes or tensors");

  isFromStan = model.producer_name() == StanProducerName &&
               session.semantics == OnnxSemantics::SourceModel;
  simplifySoftplus(*model.mutable_graph());
  source = recoverSourceModel(model, path, session.semantics);
  const std::vector<NamedTensor> &initializers = source.initializers;
  llvm::StringSet<> initialized;
  for (const NamedTensor &initializer : initializers)
    if (!initialized.insert(initializer.name).second)
      noteError("two tensors are named '" + initializer.name + "'");
  for (const onnx::ValueInfoProto &input : graph.input())
    if (!initialized.contains(input.name()))
      importInput(input);
  if (items.empty())
    noteError("the graph has no input");
  for (const NamedTensor &initializer : initializers)
    importInitializer(initializer);
  for (const onnx::SparseTensorProto &tensor : graph.sparse_initializer()) {
    unsupported.add("a sparse tensor", tensor.values().name());
    items.try_emplace(tensor.values().name());
  }
  importNodes(graph);

  for (const onnx::ValueInfoProto &output : llvm::drop_begin(graph.output()))
    unsupported.add("a second output", output.name());
  const StringRef name = graph.output(0).name();
  const Item output = lookUp(name, "the output");
  if (output && (output.getRank() == 0 || output.getShape()[0] != AnyBatch))
    unsupported.add("an output whose first dimension is not the batch", name);
  if (standsForWholeNumbers(output))
    unsupported.add("an output that is not float32", name);
  // Only an embedding says how many tokens there are.
  if (const Value input = session.network.getInput();
      output && session.network.holdsTokens(input) && !countTokens(input))
    unsupported.add("an input of tokens that no embedding reads",
                    getLayerName(input.getDefiningOp()));
  prediction = output.value;
}

FailureOr<ImportedModel> GraphImporter::run(onnx::ModelProto &model) {
  {
    const ScopedDiagnosticHandler collector(&context, [&](Diagnostic &error) {
      const std::string message = nameBatch(error.str());
      const bool mayBeTraced =
          session.network.getFixedBatch() && message != error.str();
      noteError(message + (mayBeTraced
                               ? "; N is the batch, which may be easier to "
                                 "follow in an export with a dynamic one"
                               : ""));
    });
    importModel(model);
  }
  const bool isSupported = succeeded(unsupported.report(path, context));
  const Location nowhere = UnknownLoc::get(&context);
  if (!firstError.empty())
    return emitError(nowhere, "cannot import '" + path + "': " + firstError);
  if (!isSupported)
    return failure();

  ImportedModel imported = session.network.finish(prediction);
  if (isFromStan)
    imported.scaledInput = findScaledInput(session.network.getInput());
  for (const auto &[name, weight] : imported.weights)
    if (!isFinite(weight))
      return emitError(nowhere, "cannot import '" + path + "': the tensor '" +
                                    name + "' holds NaN or infinity");
  imported.folded = std::move(source.folded);
  imported.possibleBuffers = std::move(source.possibleBuffers);
  for (const std::string &remark : source.remarks)
    emitRemark(nowhere, remark);
  return imported;
}

FailureOr<ImportedModel> stan::importOnnx(onnx::ModelProto &model,
                                          StringRef path, MLIRContext &context,
                                          OnnxSemantics semantics) {
  context.loadDialect<StanDialect>();
  return GraphImporter(path, context, semantics).run(model);
}
