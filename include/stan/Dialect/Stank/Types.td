//===- Types.td - The stank dialect and its types ----------*- tablegen -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_DIALECT_STANK_TYPES_TD
#define STAN_DIALECT_STANK_TYPES_TD

include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def Stank_Dialect : Dialect {
  let name = "stank";
  let cppNamespace = "::mlir::stan::stank";
  let summary = "Launches on buffers";
  let description = [{
    This dialect mirrors the templates in `runtime/`: once memory is planned,
    each op prints as one C++ construct. Scalar code is in `arith` and `math`,
    with `i32` indices.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::math::MathDialect", "::mlir::stan::StanDialect"];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
}

def Stank_Space : I32EnumAttr<"Space", "where a buffer lives", [
    I32EnumAttrCase<"State", 0, "state">, I32EnumAttrCase<"Arena", 1, "arena">,
    I32EnumAttrCase<"Feed", 2, "feed">, I32EnumAttrCase<"Mirror", 3, "mirror">,
    I32EnumAttrCase<"Shared", 4, "shared">, I32EnumAttrCase<"Held", 5, "held">,
    I32EnumAttrCase<"Inputs", 6, "inputs">,
    I32EnumAttrCase<"Targets", 7, "targets">,
    I32EnumAttrCase<"Entries", 8, "entries">]> {
  let genSpecializedAttr = 0;
  let cppNamespace = "::mlir::stan::stank";
}

def Stank_DomainAttr : AttrDef<Stank_Dialect, "Domain"> {
  let mnemonic = "domain";
  let summary = "a shape, in the order of memory";
  let description = [{
    Row-major, but with dimension `lanes` moved innermost and padded to `pitch`
    elements: `<100x20x24x24, lanes 1, pitch 24>` is NHWC.
  }];
  let parameters = (ins ArrayRefParameter<"int64_t">:$shape, "int64_t":$lanes,
                        "int64_t":$pitch);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    static constexpr int64_t NoLanes = -1;
    bool hasLanes() const { return getLanes() != NoLanes; }
    size_t getRank() const { return getShape().size(); }
    /// In elements. With `dim` -1, the whole size, padding included.
    int64_t getStride(int64_t dim) const;
    int64_t getNumElements() const { return getStride(-1); }
  }];
}

def Stank_PlacementAttr : AttrDef<Stank_Dialect, "Placement"> {
  let mnemonic = "placement";
  let summary = "where and when a launch runs";
  let description = [{
    A launch starts once the one before it in its `queue` has ended, and those
    that `after` numbers, from 0 within the step. Exchanges have the queue
    `Link`, in which they end in order but may overlap. A step ends when all its
    queues are empty. `start` and `finish` are predictions, in nanoseconds.
  }];
  let parameters = (ins "int64_t":$queue,
                        OptionalArrayRefParameter<"int64_t">:$after,
                        "int64_t":$start, "int64_t":$finish);
  let assemblyFormat = [{
    `<` `queue` $queue (`after` ` ` `[` $after^ `]`)? `from` $start `to` $finish `>`
  }];
  let extraClassDeclaration = [{
    static constexpr int64_t Link = -1;
  }];
}

def Stank_BufferType : TypeDef<Stank_Dialect, "Buffer"> {
  let mnemonic = "buffer";
  let summary = "an array in one of the runtime's spaces";
  let description = [{
    A shared buffer holds one sample, and ignores its first index. A held one has
    a block's slice of the rows, and a mirror is a block's copy of the whole. A
    table has a row for each sample id, whatever the first size says. Entries
    of i1 or i2 are packed, and are loaded and stored as f32.
  }];
  let parameters = (ins EnumParameter<Stank_Space>:$space,
                        "::mlir::Type":$elementType, Stank_DomainAttr:$domain);
  let assemblyFormat = "`<` $space `,` $elementType `,` $domain `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    /// The rows of a weight that one block of a `stank.repeat` owns.
    static constexpr int64_t SliceRows = 8;
    /// Whether the first index picks a sample or a slice, and takes no room.
    bool isBySample() const { return getSpace() >= Space::Shared; }
    /// The size of the buffer; of one sample or slice, if it is by sample.
    int64_t getNumBytes() const;
    /// What a load gives and a store takes: f32 or i32.
    ::mlir::Type getValueType() const;
  }];
}

#endif // STAN_DIALECT_STANK_TYPES_TD
