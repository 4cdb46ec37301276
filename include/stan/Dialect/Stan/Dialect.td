//===- Dialect.td - The stan dialect -----------------------*- tablegen -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_DIALECT_STAN_DIALECT_TD
#define STAN_DIALECT_STAN_DIALECT_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpAsmInterface.td"
include "mlir/IR/OpBase.td"

def Stan_Dialect : Dialect {
  let name = "stan";
  let cppNamespace = "::mlir::stan";
  let summary = "Neural networks and their training steps, on tensors";
  let description = [{
    People write *layers*. The compiler expands them to *primitives*, which it
    differentiates and fuses.
  }];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
  let extraClassDeclaration = [{
    void registerAttributes();
  }];
}

def Stan_PendingType : TypeDef<Stan_Dialect, "Pending"> {
  let mnemonic = "pending";
  let summary = "a type that shape inference has yet to find";
}

def Stan_Floats
    : AnyTypeOf<[Stan_PendingType, StaticShapeTensorOf<[F32]>], "floats">;
def Stan_Integers
    : AnyTypeOf<[Stan_PendingType, StaticShapeTensorOf<[I32]>], "labels">;
def Stan_Mask : StaticShapeTensorOf<[I1]>;
def Stan_Tensor : StaticShapeTensorOf<[F32, I32, I8, I1]>;
def Stan_Table : RankedTensorOf<[F32, I32]>;

def Stan_KnownAttributes : NativeOpTrait<"KnownAttributes"> {
  let cppNamespace = "::mlir::stan";
}

// One syntax for all: `%name = stan.op "name"? operands {attributes} : types?`
class Stan_Op<string mnemonic, list<Trait> traits = []>
    : Op<Stan_Dialect, mnemonic,
         !listconcat([Stan_KnownAttributes,
                      DeclareOpInterfaceMethods<OpAsmOpInterface,
                                                ["getAsmResultNames"]>],
                     traits)> {
  let hasCustomAssemblyFormat = 1;
  code syntaxDefinitions = [{
    ::mlir::ParseResult $cppClass::parse(::mlir::OpAsmParser &parser,
                                         ::mlir::OperationState &state) {
      return detail::parseOp(parser, state,
                             !hasTrait<::mlir::OpTrait::ZeroResults>());
    }
    void $cppClass::print(::mlir::OpAsmPrinter &printer) {
      detail::printOp(*this, printer);
    }
    void $cppClass::getAsmResultNames(::mlir::OpAsmSetValueNameFn setName) {
      detail::nameResults(*this, setName);
    }
  }];
  let extraClassDefinition = syntaxDefinitions;
}

#endif // STAN_DIALECT_STAN_DIALECT_TD
