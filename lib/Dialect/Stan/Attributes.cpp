//===- Attributes.cpp - Attributes of stan ops ----------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "stan/Dialect/Stan/Attributes.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

using namespace mlir;
using namespace mlir::stan;

namespace mlir::stan::detail {
static FailureOr<SmallVector<int64_t>> parseIntegers(AsmParser &parser) {
  SmallVector<int64_t> values;
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
        return parser.parseInteger(values.emplace_back());
      }))
    return failure();
  return values;
}

static void printIntegers(AsmPrinter &printer, ArrayRef<int64_t> values) {
  printer << '[' << values << ']';
}
} // namespace mlir::stan::detail

#include "stan/Dialect/Stan/Enums.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "stan/Dialect/Stan/Attributes.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "stan/Dialect/Stan/Types.cpp.inc"

void StanDialect::registerAttributes() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "stan/Dialect/Stan/Attributes.cpp.inc"
      >();
  addTypes<PendingType>();
}

//===----------------------------------------------------------------------===//
// What people write
//===----------------------------------------------------------------------===//

static bool isIntegerFrom(int64_t least, Attribute attribute) {
  auto integer = dyn_cast<IntegerAttr>(attribute);
  return integer && integer.getType().isSignlessInteger(64) &&
         integer.getInt() >= least && integer.getInt() <= MaxSize;
}

static bool isListFrom(int64_t least, Attribute attribute,
                       ArrayRef<size_t> lengths) {
  auto list = dyn_cast<ArrayAttr>(attribute);
  return list && llvm::is_contained(lengths, list.size()) &&
         llvm::all_of(list, [&](Attribute element) {
           return isIntegerFrom(least, element);
         });
}

bool stan::isIndex(Attribute attribute) {
  auto integer = dyn_cast<IntegerAttr>(attribute);
  return integer && integer.getType().isSignlessInteger(64);
}

bool stan::isIndices(Attribute attribute) {
  auto list = dyn_cast<ArrayAttr>(attribute);
  return list && list.size() <= MaxRank &&
         llvm::all_of(list, [](Attribute element) {
           return isIndex(element) && llvm::isInt<32>(toInteger(element));
         });
}

bool stan::isMargin(Attribute attribute) {
  return isIntegerFrom(0, attribute) || isListFrom(0, attribute, {1, 2});
}

bool stan::isSize(Attribute attribute) { return isIntegerFrom(1, attribute); }

bool stan::isPair(Attribute attribute) {
  return isSize(attribute) || isListFrom(1, attribute, {1, 2});
}

bool stan::isShape(Attribute attribute) {
  return isListFrom(1, attribute, {0, 1, 2, 3, 4, 5, MaxRank});
}

bool stan::isNumber(Attribute attribute) {
  if (auto real = dyn_cast<FloatAttr>(attribute))
    return std::abs(real.getValueAsDouble()) <=
           std::numeric_limits<float>::max();
  return isIndex(attribute);
}

bool stan::isPadding(Attribute attribute) {
  if (auto word = dyn_cast<StringAttr>(attribute))
    return word == "valid" || word == "same" || word == "full";
  return isIntegerFrom(0, attribute) || isListFrom(0, attribute, {2, 4});
}

int64_t stan::toInteger(Attribute attribute) {
  return cast<IntegerAttr>(attribute).getInt();
}

SmallVector<int64_t> stan::toIntegers(Attribute attribute) {
  if (auto list = dyn_cast<ArrayAttr>(attribute))
    return llvm::map_to_vector(list, toInteger);
  return {toInteger(attribute)};
}

Pair stan::toPair(Attribute attribute) {
  const SmallVector<int64_t> values = toIntegers(attribute);
  return {values.front(), values.back()};
}

double stan::toNumber(Attribute attribute) {
  if (auto real = dyn_cast<FloatAttr>(attribute))
    return real.getValueAsDouble();
  return static_cast<double>(toInteger(attribute));
}

int64_t stan::countElements(ArrayRef<int64_t> shape) {
  int64_t count = 1;
  for (const int64_t size : shape)
    if (llvm::MulOverflow(count, size, count))
      return std::numeric_limits<int64_t>::max();
  return count;
}

//===----------------------------------------------------------------------===//
// What passes write
//===----------------------------------------------------------------------===//

int64_t WindowAttr::getNumTaps() const { return countElements(getKernel()); }

static bool areAllFrom(int64_t least, ArrayRef<int64_t> values) {
  return llvm::all_of(values, [&](int64_t value) { return value >= least; });
}

LogicalResult WindowAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                 ArrayRef<int64_t> kernel,
                                 ArrayRef<int64_t> stride,
                                 ArrayRef<int64_t> dilation,
                                 ArrayRef<int64_t> before,
                                 ArrayRef<int64_t> after, int64_t groups) {
  if (!llvm::all_equal({kernel.size(), stride.size(), dilation.size(),
                        before.size(), after.size()}))
    return emitError() << "a window's lists must have one length";
  if (!areAllFrom(1, kernel) || !areAllFrom(1, stride) ||
      !areAllFrom(1, dilation) || groups < 1 || !areAllFrom(0, before) ||
      !areAllFrom(0, after))
    return emitError() << "a window's sizes must be positive";
  return success();
}

LogicalResult TargetAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                 Backend /*backend*/, Precision /*precision*/,
                                 int64_t units, int64_t sharedBytes,
                                 bool /*libraries*/, int64_t /*architecture*/,
                                 int64_t trials) {
  constexpr int64_t LeastSharedBytes = 48 * int64_t{1024};
  if (units < 1 || sharedBytes < LeastSharedBytes)
    return emitError() << "a target needs a unit and 48 KB of shared memory";
  if (trials < 1)
    return emitError() << "a target needs at least one trial";
  return success();
}

TargetAttr TargetAttr::ofOneTrial() const {
  // Planned for more, blocks get so long that a launch ends on a few of them.
  constexpr int64_t MostTrialsCountedOn = 4;
  const int64_t units = getUnits() / std::min(getTrials(), MostTrialsCountedOn);
  return get(getContext(), getBackend(), getPrecision(),
             std::max<int64_t>(units, 1), getSharedBytes(),
             getLibraries() && getTrials() == 1, getArchitecture(),
             /*trials=*/1);
}

LogicalResult
AlgorithmAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                      Method method, ArrayRef<int64_t> tiles) {
  size_t wanted = 0;
  if (method == Method::Tiled)
    wanted = 6;
  else if (method == Method::Wgmma)
    wanted = 3;
  else if (method == Method::Resident)
    wanted = 2;
  else if (stan::isLibrary(method))
    wanted = tiles.empty() ? 0 : 1;
  if (method == Method::Winograd) {
    if (tiles.size() != 1 || (tiles[0] != 2 && tiles[0] != 4))
      return emitError() << "'winograd' takes a tile of 2 or 4";
    return success();
  }
  if (tiles.size() != wanted || !areAllFrom(1, tiles))
    return emitError() << "'" << stringifyMethod(method) << "' takes " << wanted
                       << " positive tile sizes";
  return success();
}

ProductShapes ProductShapes::get(ProductRole role, ArrayRef<int64_t> lhs,
                                 ArrayRef<int64_t> rhs,
                                 ArrayRef<int64_t> result) {
  if (role == ProductRole::Forward)
    return {lhs, rhs, result};
  if (role == ProductRole::InputGrad)
    return {result, rhs, lhs};
  if (result.size() > rhs.size())
    return {rhs, result.drop_front(), lhs, result.front()};
  return {rhs, result, lhs};
}

bool ProductShapes::areConsistent(WindowAttr window) const {
  if (x.size() < 2 || w.size() != x.size() || y.size() != (window ? 4 : 2) ||
      x[0] != y[0] || w[0] != y[1])
    return false;
  if (!window)
    return x.drop_front() == w.drop_front();
  return x.size() == 4 && w.drop_front(2) == window.getKernel() &&
         x[1] == w[1] * window.getGroups() && w[0] % window.getGroups() == 0;
}
