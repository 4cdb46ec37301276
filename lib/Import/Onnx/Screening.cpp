//===- Screening.cpp - Checks a node against its rule ---------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Screening.h"

#include "onnx.pb.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::onnx_import;
using onnx::AttributeProto;

static const Rule *findRule(StringRef opType) {
  // The graph's importer follows the branch itself.
  static const Rule If = {"If", {1, 1}, "then_branch:g else_branch:g", nullptr};
  static const llvm::StringMap<const Rule *> rules = [] {
    llvm::StringMap<const Rule *> byType;
    for (const ArrayRef<Rule> family :
         {getConstantRules(), getElementwiseRules(), getMaskRules(),
          getReductionRules(), getReshapingRules(), getResizeRules(),
          getSequenceRules(), getSlicingRules(), getWeightedRules(),
          getWindowRules(), ArrayRef(If)})
      for (const Rule &rule : family)
        byType[rule.opType] = &rule;
    return byType;
  }();
  return rules.lookup(opType);
}

static StringRef getTypeLetter(const AttributeProto &attribute) {
  switch (attribute.type()) {
  case AttributeProto::FLOAT:
    return "f";
  case AttributeProto::FLOATS:
    return "F";
  case AttributeProto::INT:
    return "i";
  case AttributeProto::INTS:
    return "I";
  case AttributeProto::STRING:
    return "s";
  case AttributeProto::TENSOR:
    return "t";
  case AttributeProto::GRAPH:
    return "g";
  default:
    return "?";
  }
}

/// Nothing if the rule honours the attribute, or else what to call it.
static std::optional<std::string> findFault(const AttributeProto &attribute,
                                            const Rule &rule) {
  for (const StringRef entry : llvm::split(rule.attributes, ' ')) {
    const auto [name, rest] = entry.split(':');
    const auto [type, choices] = rest.split('=');
    if (name != attribute.name())
      continue;
    if (type != getTypeLetter(attribute))
      return attribute.name() + ", with another type than ONNX gives it,";
    const std::string value =
        type == "s" ? attribute.s() : std::to_string(attribute.i());
    if (!choices.empty() &&
        !llvm::is_contained(llvm::split(choices, '|'), value))
      return attribute.name() + " = " + value;
    return std::nullopt;
  }
  return attribute.name();
}

const Rule *onnx_import::screen(const onnx::NodeProto &node, StringRef name,
                                UnsupportedList &unsupported) {
  const bool isStandard = node.domain().empty() || node.domain() == "ai.onnx";
  const Rule *rule = isStandard ? findRule(node.op_type()) : nullptr;
  if (!rule) {
    unsupported.add(
        "op " + (isStandard ? "" : node.domain() + ".") + node.op_type(), name);
    return nullptr;
  }
  bool isHonoured = true;
  for (const AttributeProto &attribute : node.attribute()) {
    if (const std::optional<std::string> fault = findFault(attribute, *rule)) {
      unsupported.add("attribute " + *fault + " of " + node.op_type(), name);
      isHonoured = false;
    } else if (attribute.name() == "kernel_shape" &&
               attribute.ints_size() > 2 && rule->opType.starts_with("Conv")) {
      unsupported.add("op " + node.op_type() + " in 3-D", name);
      isHonoured = false;
    }
  }
  return isHonoured ? rule : nullptr;
}
