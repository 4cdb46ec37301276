//===- Types.cpp - Domains and buffers ------------------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/DialectImplementation.h"
#include "stan/Dialect/Stank/Ops.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::stan::stank;

#include "stan/Dialect/Stank/Dialect.cpp.inc"
#include "stan/Dialect/Stank/Enums.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "stan/Dialect/Stank/Attributes.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "stan/Dialect/Stank/Types.cpp.inc"

void StankDialect::initialize() {
  addAttributes<DomainAttr, PlacementAttr>();
  addTypes<BufferType>();
  addOperations<
#define GET_OP_LIST
#include "stan/Dialect/Stank/Ops.cpp.inc"
      >();
}

Attribute DomainAttr::parse(AsmParser &parser, Type /*type*/) {
  SmallVector<int64_t> shape;
  int64_t lanes = NoLanes;
  int64_t pitch = 1;
  if (parser.parseLess() ||
      parser.parseDimensionList(shape, /*allowDynamic=*/false,
                                /*withTrailingX=*/false))
    return {};
  if (succeeded(parser.parseOptionalComma()) &&
      (parser.parseKeyword("lanes") || parser.parseInteger(lanes) ||
       parser.parseComma() || parser.parseKeyword("pitch") ||
       parser.parseInteger(pitch)))
    return {};
  if (parser.parseGreater())
    return {};
  return parser.getChecked<DomainAttr>(parser.getContext(), shape, lanes,
                                       pitch);
}

void DomainAttr::print(AsmPrinter &printer) const {
  printer << '<';
  printer.printDimensionList(getShape());
  if (hasLanes())
    printer << ", lanes " << getLanes() << ", pitch " << getPitch();
  printer << '>';
}

LogicalResult DomainAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                 ArrayRef<int64_t> shape, int64_t lanes,
                                 int64_t pitch) {
  if (llvm::any_of(shape, [](int64_t size) { return size < 1; }))
    return emitError() << "a domain's sizes must be positive";
  if (lanes < NoLanes || lanes >= std::ssize(shape) ||
      pitch < (lanes == NoLanes ? 1 : shape[lanes]))
    return emitError() << "the lanes must be a dimension that fits the pitch";
  return success();
}

int64_t DomainAttr::getStride(int64_t dim) const {
  if (hasLanes() && dim == getLanes())
    return 1;
  SmallVector<int64_t> inner = {getPitch()};
  for (const int64_t other : llvm::seq(dim + 1, std::ssize(getShape())))
    if (other != getLanes())
      inner.push_back(getShape()[other]);
  return countElements(inner);
}

LogicalResult BufferType::verify(function_ref<InFlightDiagnostic()> emitError,
                                 Space space, Type elementType,
                                 DomainAttr domain) {
  const bool isPacked =
      space == Space::Entries &&
      (elementType.isSignlessInteger(1) || elementType.isSignlessInteger(2));
  if (!isPacked && !elementType.isF32() && !elementType.isBF16() &&
      !elementType.isSignlessInteger(32) && !elementType.isSignlessInteger(8))
    return emitError()
           << "a buffer holds f32, bf16, i32 or i8, and entries also i1 or i2";
  const bool isHeldVector = space == Space::Held && domain.getRank() == 1;
  if (space >= Space::Shared && !isHeldVector &&
      (domain.getRank() == 0 || domain.getLanes() == 0))
    return emitError() << "this space needs a first dimension for the sample";
  return success();
}

int64_t BufferType::getNumBytes() const {
  return llvm::divideCeilSigned(
      getDomain().getStride(isBySample() ? 0 : -1) *
          (getSpace() == Space::Held ? SliceRows : 1) *
          getElementType().getIntOrFloatBitWidth(),
      8);
}

Type BufferType::getValueType() const {
  if (isa<FloatType>(getElementType()) ||
      getElementType().getIntOrFloatBitWidth() < 8)
    return Float32Type::get(getContext());
  return IntegerType::get(getContext(), 32);
}
