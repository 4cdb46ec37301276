//===- Ops.h - The ops of the stan dialect ----------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_DIALECT_STAN_OPS_H
#define STAN_DIALECT_STAN_OPS_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "stan/Dialect/Stan/Attributes.h"

namespace mlir::stan {

class TensorBuilder;

/// The name of the layer that `op` is or computes; empty if it has none.
llvm::StringRef getLayerName(Operation *op);
void setLayerName(Operation *op, const llvm::Twine &name);

/// A unit attribute of any layer whose result is computed once for each sample.
inline constexpr llvm::StringLiteral StoredAttrName = "stan.stored";

/// Starts an error with the op's name in quotes, and a space.
mlir::InFlightDiagnostic emitLayerError(Operation *op);

/// Such as "3x32x32", or "a scalar".
std::string formatShape(llvm::ArrayRef<int64_t> shape);

/// "; did you mean 'x'?" if one of `choices` is near `word`, or else a list.
std::string suggest(llvm::StringRef word,
                    llvm::ArrayRef<llvm::StringRef> choices);

inline llvm::ArrayRef<int64_t> getShape(Value value) {
  return cast<ShapedType>(value.getType()).getShape();
}

namespace detail {
mlir::ParseResult parseOp(OpAsmParser &parser, OperationState &state,
                          bool hasResults);
void printOp(Operation *op, OpAsmPrinter &printer);
void nameResults(Operation *op, OpAsmSetValueNameFn setName);
mlir::LogicalResult verifyKnownAttributes(Operation *op);
mlir::LogicalResult verifyPointwise(Operation *op);
mlir::LogicalResult verifyInferredType(Operation *op, int64_t batchSize);
mlir::RankedTensorType inferReducedType(Operation *op,
                                        llvm::ArrayRef<int64_t> axes,
                                        bool keepsDimensions);
mlir::RankedTensorType inferBroadcastType(Operation *op);
} // namespace detail

/// A misspelt attribute is an error, where MLIR would carry it along.
template <class Op>
struct KnownAttributes : OpTrait::TraitBase<Op, KnownAttributes> {
  static LogicalResult verifyTrait(Operation *op) {
    return detail::verifyKnownAttributes(op);
  }
};

/// Interfaces.td describes these three.
template <class Op>
struct Pointwise : OpTrait::TraitBase<Op, Pointwise> {
  static LogicalResult verifyRegionTrait(Operation *op) {
    return detail::verifyPointwise(op);
  }
};
template <class Op>
struct View : OpTrait::TraitBase<Op, View> {};
template <class Op>
struct Storage : OpTrait::TraitBase<Op, Storage> {};

} // namespace mlir::stan

#include "stan/Dialect/Stan/Interfaces.h.inc"

#define GET_OP_CLASSES
#include "stan/Dialect/Stan/Ops.h.inc"

namespace mlir::stan {

/// The approximate GELU has tanh(GeluSlope * (x + GeluCubic * x^3)).
inline constexpr double GeluSlope = 0.7978845608028654;
inline constexpr double GeluCubic = 0.044715;

inline bool isRecurrence(Operation *op) {
  return isa_and_present<RecurOp, RecurGradOp>(op);
}

inline bool isCollective(Operation *op) {
  return isa_and_present<AllReduceOp, AllGatherOp, ReduceScatterOp, AllToAllOp>(
      op);
}

/// That of the model around `op`; null if it runs in one process.
ShardingAttr getSharding(Operation *op);

/// Whether `op` combines many elements, and so is the heart of a stage.
inline bool isAnchor(Operation *op) {
  return isa<ProductOp, ReduceOp, ArgMaxOp, KthLargestOp, SumByTokenOp,
             WindowSumOp, WindowMaxOp, WindowSpreadOp>(op) ||
         isRecurrence(op) || isCollective(op);
}

/// Whether both are reductions that differ only in their terms, and so may
/// share a stage.
bool areAlike(Operation *first, Operation *second);

/// Whether `op` writes its second operand to its first.
inline bool isSink(Operation *op) { return isa<AssignOp, ScatterOp>(op); }

/// The steps that a model may have, in the order of the runtime's `Step`.
inline constexpr llvm::StringRef StepTitles[] = {
    "prepare", "train", "evaluate", "fill", "encode", "decode", "pick"};

/// The choices for a recipe's `optimizer`.
llvm::ArrayRef<llvm::StringRef> getOptimizerNames();

/// What follows `NAME.` in the names of the parameters that a layer makes.
llvm::SmallVector<llvm::StringRef> getOwnParameters(Operation *layer);

/// The recipe's entry for `key`, or null.
mlir::Attribute getRecipeEntry(ModelOp model, llvm::StringRef key);

/// How a parameter starts, with any named variance turned into a number.
struct Initializer {
  /// "constant", "uniform" or "normal".
  llvm::StringRef kind;
  double scale;
};
Initializer getInitializer(ParameterOp parameter);

} // namespace mlir::stan

#endif // STAN_DIALECT_STAN_OPS_H
