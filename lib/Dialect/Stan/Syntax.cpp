//===- Syntax.cpp - The syntax that all stan ops share --------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "stan/Dialect/Stan/Ops.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

#include <fmt/format.h>

using namespace mlir;
using namespace mlir::stan;

static constexpr llvm::StringLiteral NameAttribute = "stan.name";

StringRef stan::getLayerName(Operation *op) {
  auto name = op->getAttrOfType<StringAttr>(NameAttribute);
  return name ? name.getValue() : "";
}

void stan::setLayerName(Operation *op, const Twine &name) {
  op->setDiscardableAttr(NameAttribute,
                         StringAttr::get(op->getContext(), name));
}

InFlightDiagnostic stan::emitLayerError(Operation *op) {
  const StringRef name = getLayerName(op);
  return emitError(op->getLoc())
         << "'" << (name.empty() ? op->getName().getStringRef() : name) << "' ";
}

std::string stan::formatShape(ArrayRef<int64_t> shape) {
  if (shape.empty())
    return "a scalar";
  return llvm::join(llvm::map_range(shape, llvm::itostr), "x");
}

std::string stan::suggest(StringRef word, ArrayRef<StringRef> choices) {
  if (choices.empty())
    return "";
  auto distance = [&](StringRef choice) { return word.edit_distance(choice); };
  const StringRef nearest =
      *llvm::min_element(choices, [&](StringRef a, StringRef b) {
        return distance(a) < distance(b);
      });
  if (distance(nearest) <= std::max<size_t>(1, word.size() / 3))
    return ("; did you mean '" + nearest + "'?").str();
  constexpr size_t MostListed = 20;
  return "; the choices are " +
         llvm::join(choices.take_front(MostListed), ", ") +
         (choices.size() > MostListed ? ", ..." : "");
}

static LogicalResult
checkAttributeNames(OperationName op, ArrayRef<NamedAttribute> attributes,
                    function_ref<InFlightDiagnostic()> emitError) {
  for (const NamedAttribute attribute : attributes) {
    const StringAttr name = attribute.getName();
    if (name == NameAttribute || name == StoredAttrName ||
        llvm::is_contained(op.getAttributeNames(), name))
      continue;
    const auto known = llvm::to_vector_of<StringRef>(op.getAttributeNames());
    return emitError() << "has no attribute '" << name.getValue() << "'"
                       << suggest(name, known);
  }
  return success();
}

LogicalResult stan::detail::verifyKnownAttributes(Operation *op) {
  return checkAttributeNames(op->getName(),
                             op->getDiscardableAttrDictionary().getValue(),
                             [&] { return emitLayerError(op); });
}

/// Numbered results such as %0 name nothing.
static StringRef impliedName(StringRef resultName) {
  return resultName.empty() || llvm::isDigit(resultName.front()) ? ""
                                                                 : resultName;
}

/// Types are left out while they are pending, and written once if all agree.
static ParseResult parseTypes(OpAsmParser &parser, OperationState &state,
                              ArrayRef<OpAsmParser::UnresolvedOperand> operands,
                              bool hasResults) {
  Type type = PendingType::get(parser.getContext());
  if (succeeded(parser.parseOptionalColon()) && parser.parseType(type))
    return failure();
  if (auto function = dyn_cast<FunctionType>(type)) {
    state.addTypes(function.getResults());
    return parser.resolveOperands(operands, function.getInputs(),
                                  parser.getNameLoc(), state.operands);
  }
  if (hasResults)
    state.addTypes(type);
  return parser.resolveOperands(operands, type, state.operands);
}

ParseResult stan::detail::parseOp(OpAsmParser &parser, OperationState &state,
                                  bool hasResults) {
  std::string name;
  if (failed(parser.parseOptionalString(&name)))
    name = impliedName(parser.getResultName(0).first);

  // Operands start on the op's own line: on the next, `%x` starts another op.
  SmallVector<OpAsmParser::UnresolvedOperand> operands;
  const char *start = parser.getNameLoc().getPointer();
  const StringRef head(start, parser.getCurrentLocation().getPointer() - start);
  const bool mayHaveOperands = !state.name.hasTrait<OpTrait::ZeroOperands>();
  if ((mayHaveOperands && !head.contains('\n') &&
       parser.parseOperandList(operands)) ||
      parser.parseOptionalAttrDict(state.attributes))
    return failure();

  auto emitError = [&] {
    return parser.emitError(parser.getNameLoc())
           << "'" << (name.empty() ? state.name.getStringRef() : name) << "' ";
  };
  if (failed(checkAttributeNames(state.name, state.attributes, emitError)) ||
      failed(state.name.verifyInherentAttrs(state.attributes, emitError)))
    return failure();
  if (!llvm::json::isUTF8(name) || StringRef(name).contains('\0'))
    return parser.emitError(parser.getNameLoc(), "a name must be UTF-8 text");
  if (!name.empty())
    state.addAttribute(NameAttribute, parser.getBuilder().getStringAttr(name));
  return parseTypes(parser, state, operands, hasResults);
}

/// The shortest text that reads back exactly. MLIR needs it to have a point.
static std::string formatReal(double number) {
  std::string text = fmt::format("{}", number);
  if (!StringRef(text).contains('.'))
    text.insert(std::min(text.find('e'), text.size()), ".0");
  return text;
}

/// Numbers are written as people write them: 5 and 0.1, with no type.
static void printPlain(OpAsmPrinter &printer, Attribute attribute) {
  auto integer = dyn_cast<IntegerAttr>(attribute);
  auto real = dyn_cast<FloatAttr>(attribute);
  if (integer && integer.getType().isSignlessInteger(64)) {
    printer << integer.getInt();
  } else if (real && real.getType().isF64() && real.getValue().isFinite()) {
    printer << formatReal(real.getValueAsDouble());
  } else if (auto list = dyn_cast<ArrayAttr>(attribute)) {
    printer << '[';
    llvm::interleaveComma(list, printer,
                          [&](Attribute x) { printPlain(printer, x); });
    printer << ']';
  } else if (auto entries = dyn_cast<DictionaryAttr>(attribute)) {
    printer << '{';
    llvm::interleaveComma(entries, printer, [&](NamedAttribute entry) {
      printer.printKeywordOrString(entry.getName());
      if (!isa<UnitAttr>(entry.getValue()))
        printPlain(printer << " = ", entry.getValue());
    });
    printer << '}';
  } else {
    printer.printAttribute(attribute);
  }
}

void stan::detail::printOp(Operation *op, OpAsmPrinter &printer) {
  std::string resultName;
  if (op->getNumResults() > 0) {
    llvm::raw_string_ostream stream(resultName);
    printer.printOperand(op->getResult(0), stream);
  }
  const StringRef name = getLayerName(op);
  if (name != impliedName(StringRef(resultName).substr(1))) {
    printer << ' ';
    printer.printString(name);
  }
  if (op->getNumOperands() > 0)
    printer << ' ' << op->getOperands();
  NamedAttrList attributes(op->getAttrs());
  attributes.erase(NameAttribute);
  if (!attributes.empty())
    printPlain(printer << ' ', attributes.getDictionary(op->getContext()));

  const auto types = llvm::to_vector(
      llvm::concat<Type>(llvm::to_vector(op->getOperandTypes()),
                         llvm::to_vector(op->getResultTypes())));
  if (llvm::all_of(types, llvm::IsaPred<PendingType>))
    return;
  printer << " : ";
  if (llvm::all_equal(types))
    printer << types.front();
  else
    printer.printFunctionalType(op);
}

void stan::detail::nameResults(Operation *op, OpAsmSetValueNameFn setName) {
  // MLIR would spell the slashes in PyTorch's names in hexadecimal.
  std::string name = getLayerName(op).ltrim('/').str();
  llvm::replace(name, '/', '_');
  if (op->getNumResults() > 0 && !name.empty())
    setName(op->getResult(0), name);
}
