//===- Interfaces.td - Interfaces of stan ops --------------*- tablegen -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_DIALECT_STAN_INTERFACES_TD
#define STAN_DIALECT_STAN_INTERFACES_TD

include "mlir/IR/OpBase.td"

def Stan_ShapeRule : OpInterface<"ShapeRule"> {
  let cppNamespace = "::mlir::stan";
  let description = [{
    An op that a model file may leave without types.
  }];
  let methods = [InterfaceMethod<[{
      The type of the result, given the operands' types. Reports a misfit, at
      the op's location, and returns null.
    }], "::mlir::RankedTensorType", "inferType", (ins "int64_t":$batchSize)>];
  // A model checks its layers, as it knows the batch size. Primitives need none.
  let verify = [{
    return ::mlir::success(
        $_op->getParentOp()->hasTrait<::mlir::OpTrait::IsIsolatedFromAbove>() ||
        ::mlir::succeeded(detail::verifyInferredType($_op, 1)));
  }];
  let verifyWithRegions = 1;
}

def Stan_GradientRule : OpInterface<"GradientRule"> {
  let cppNamespace = "::mlir::stan";
  let description = [{
    A primitive that the loss can be differentiated through.
  }];
  let methods = [InterfaceMethod<[{
      Builds each operand's gradient, or null where it has none, from the
      gradient of the op's one floating-point result. What nobody uses is
      erased afterwards.
    }], "::llvm::SmallVector<::mlir::Value>", "differentiate",
    (ins "::mlir::stan::TensorBuilder &":$b, "::mlir::Value":$gradient)>];
}

def Stan_JointGradientRule : OpInterface<"JointGradientRule"> {
  let cppNamespace = "::mlir::stan";
  let description = [{
    As `GradientRule`, for a primitive with several results that have gradients.
  }];
  let methods = [InterfaceMethod<[{
      A result's gradient is null where the loss does not depend on it. Returns
      nothing if the op has not kept what its gradient needs.
    }], "::llvm::SmallVector<::mlir::Value>", "differentiateAll",
    (ins "::mlir::stan::TensorBuilder &":$b,
         "::llvm::ArrayRef<::mlir::Value>":$gradients)>];
}

// Result element i depends on element i of each operand, after NumPy's
// broadcasting, and on nothing else.
def Stan_Pointwise : NativeOpTrait<"Pointwise"> {
  let cppNamespace = "::mlir::stan";
}

// A result element is found by index arithmetic and a load or two.
def Stan_View : NativeOpTrait<"View"> {
  let cppNamespace = "::mlir::stan";
}

// The result names memory that outlives a step, or that the host fills.
def Stan_Storage : NativeOpTrait<"Storage"> {
  let cppNamespace = "::mlir::stan";
}

def Stan_Shaped : TraitList<[DeclareOpInterfaceMethods<Stan_ShapeRule>]>;
def Stan_Differentiable
    : TraitList<[DeclareOpInterfaceMethods<Stan_GradientRule>]>;

#endif // STAN_DIALECT_STAN_INTERFACES_TD
