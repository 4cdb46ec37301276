//===- Dynamo.cpp - Notes of PyTorch's newer exporter ---------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Dynamo.h"

#include "onnx.pb.h"
#include "llvm/ADT/StringExtras.h"

#include <google/protobuf/wire_format_lite.h>

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::onnx_import;

/// Where each message has its `metadata_props`.
static constexpr int GraphField = 16;
static constexpr int NodeField = 9;
static constexpr int ValueField = 4;

/// Metadata came with IR version 10, so an older schema leaves it undecoded.
template <class Message>
static std::string getNote(const Message &message, int field, StringRef key) {
  if constexpr (requires { message.metadata_props(); }) {
    for (const auto &entry : message.metadata_props())
      if (entry.key() == key)
        return entry.value();
  } else {
    using Wire = google::protobuf::internal::WireFormatLite;
    const StringRef bytes = message.unknown_fields();
    google::protobuf::io::CodedInputStream stream(
        bytes.bytes_begin(), static_cast<int>(bytes.size()));
    while (const uint32_t tag = stream.ReadTag()) {
      onnx::StringStringEntryProto entry;
      if (tag != Wire::MakeTag(field, Wire::WIRETYPE_LENGTH_DELIMITED)
              ? !Wire::SkipField(&stream, tag)
              : !Wire::ReadMessage(&stream, &entry))
        break;
      if (entry.key() == key)
        return entry.value();
    }
  }
  return "";
}

/// Such as "%y : ... = call_function[target=f](args = (%x, %p_w), kwargs =
/// {})".
static std::string getCall(const onnx::NodeProto &node) {
  return getNote(node, NodeField, "pkg.torch.onnx.fx_node");
}

static StringRef getArgumentList(StringRef call) {
  return call.split("(args = (").second.rsplit("), kwargs").first;
}

FxCall::FxCall(const onnx::NodeProto &node) {
  const std::string text = getCall(node);
  const StringRef call = text;
  name = call.split(" : ").first.ltrim('%');
  op = call.split("target=torch.ops.aten.").second.split('.').first;
  for (StringRef argument : llvm::split(getArgumentList(call), ',')) {
    argument = argument.trim(" []()");
    arguments.emplace_back(argument);
    if (argument.consume_front("%"))
      operands.emplace_back(argument);
  }
}

StringRef onnx_import::getFxOpName(StringRef fxName) {
  const StringRef stem = fxName.rtrim("0123456789");
  return (stem.ends_with("_") ? stem : fxName).trim('_');
}

bool onnx_import::isFactoryOp(StringRef op) {
  op.consume_front("new_");
  op.consume_back("_like");
  return llvm::is_contained({"arange", "eye", "full", "ones", "scalar_tensor",
                             "sym_size_int", "zeros"},
                            op);
}

std::string onnx_import::getStackTrace(const onnx::NodeProto &node) {
  return getNote(node, NodeField, "pkg.torch.onnx.stack_trace");
}

DynamoNotes::DynamoNotes(const onnx::GraphProto &graph) {
  const std::string signature = getNote(
      graph, GraphField, "pkg.torch.export.ExportedProgram.graph_signature");
  isPresent = signature.contains(": USER_INPUT");
  // A line is such as "p_fc_weight: PARAMETER target='fc.weight'".
  for (const StringRef line : llvm::split(signature, '\n')) {
    const auto [placeholder, rest] = line.split(": ");
    const auto [kind, target] = rest.split(" target='");
    if (kind == "USER_OUTPUT")
      output = placeholder;
    if (kind != "PARAMETER" && kind != "BUFFER")
      continue;
    const StringRef name = target.rsplit('\'').first;
    if (kind == "BUFFER")
      buffers.insert(name);
    else
      parameters.insert(name.str());
    namesByPlaceholder[placeholder] = name;
  }
  for (const onnx::ValueInfoProto &value : graph.value_info()) {
    const std::string sources =
        getNote(value, ValueField, "pkg.onnxscript.optimizer.folded_from");
    // Such as "['fc.weight', 'mask']".
    std::vector<std::string> names;
    for (const StringRef source : llvm::split(sources, ','))
      names.emplace_back(source.trim(" []'"));
    if (llvm::any_of(names, [&](StringRef name) { return isParameter(name); }))
      folded[value.name()] = std::move(names);
  }
}

ArrayRef<std::string> DynamoNotes::getFoldedSources(StringRef name) const {
  const auto found = folded.find(name);
  return found == folded.end() ? ArrayRef<std::string>()
                               : ArrayRef(found->second);
}

StringRef DynamoNotes::findTarget(StringRef placeholder) const {
  const auto found = namesByPlaceholder.find(placeholder);
  return found == namesByPlaceholder.end() ? StringRef()
                                           : StringRef(found->second);
}

SmallVector<StringRef>
DynamoNotes::getArguments(const onnx::NodeProto &node) const {
  const FxCall call(node);
  SmallVector<StringRef> names;
  for (const StringRef operand : call.operands)
    if (const StringRef target = findTarget(operand); !target.empty())
      names.push_back(target);
  return names;
}

void onnx_import::simplifySoftplus(onnx::GraphProto &graph) {
  for (onnx::NodeProto &node : *graph.mutable_node()) {
    const bool isSwitch = node.op_type() == "Where" && node.input_size() == 3;
    if (!isSwitch && (node.op_type() != "Greater" || node.input_size() != 2))
      continue;
    // A third argument would be another threshold.
    const std::string call = getCall(node);
    if (!StringRef(call).contains("aten.softplus.default]") ||
        getArgumentList(call).count(',') > 1 ||
        !StringRef(call).ends_with("kwargs = {})"))
      continue;
    node.set_op_type("Identity");
    node.mutable_input()->DeleteSubrange(0, node.input_size() - 1);
  }
}

bool onnx_import::hasFoldedBatchNorm(const onnx::NodeProto &node) {
  return llvm::is_contained({"Conv", "ConvTranspose", "Gemm"},
                            node.op_type()) &&
         node.input_size() > 1 &&
         (node.input(1).starts_with("onnx::Conv_") ||
          StringRef(FxCall(node).op).contains("batch_norm"));
}
