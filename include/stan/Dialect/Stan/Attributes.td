//===- Attributes.td - Attributes of stan ops --------------*- tablegen -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_DIALECT_STAN_ATTRIBUTES_TD
#define STAN_DIALECT_STAN_ATTRIBUTES_TD

include "mlir/IR/EnumAttr.td"
include "stan/Dialect/Stan/Dialect.td"

//===----------------------------------------------------------------------===//
// What people write. Each takes the plainest spelling: 5, not 5 : i32.
//===----------------------------------------------------------------------===//

class Stan_PlainAttr<string predicate, string summary, string type,
                     string convert>
    : Attr<CPred<"::mlir::stan::" # predicate>, summary> {
  let storageType = "::mlir::Attribute";
  let returnType = type;
  let convertFromStorage = convert;
}

def Stan_SizeAttr : Stan_PlainAttr<"isSize($_self)",
    "a whole number from 1 to 2^24", "int64_t", "::mlir::stan::toInteger($_self)"> {
  let constBuilderCall = "$_builder.getI64IntegerAttr($0)";
}
def Stan_PairAttr : Stan_PlainAttr<"isPair($_self)",
    "a size from 1 to 2^24, or [height, width]", "::mlir::stan::Pair",
    "::mlir::stan::toPair($_self)">;
def Stan_ShapeAttr : Stan_PlainAttr<"isShape($_self)",
    "a list of up to 6 sizes, each from 1 to 2^24",
    "::llvm::SmallVector<int64_t>", "::mlir::stan::toIntegers($_self)">;
def Stan_MarginAttr : Stan_PlainAttr<"isMargin($_self)",
    "a whole number from 0 to 2^24, or [vertical, horizontal]",
    "::mlir::stan::Pair", "::mlir::stan::toPair($_self)">;
def Stan_IndexAttr : Stan_PlainAttr<"isIndex($_self)", "a whole number",
    "int64_t", "::mlir::stan::toInteger($_self)"> {
  let constBuilderCall = "$_builder.getI64IntegerAttr($0)";
}
def Stan_IndicesAttr : Stan_PlainAttr<"isIndices($_self)",
    "a list of up to 6 whole numbers within 32 bits",
    "::llvm::SmallVector<int64_t>", "::mlir::stan::toIntegers($_self)">;
def Stan_NumberAttr : Stan_PlainAttr<"isNumber($_self)", "a finite number",
    "double", "::mlir::stan::toNumber($_self)"> {
  let constBuilderCall = "$_builder.getF64FloatAttr($0)";
}
def Stan_PaddingAttr : Stan_PlainAttr<"isPadding($_self)",
    "the string valid, same or full, a number, [vertical, horizontal] "
    "or [top, left, bottom, right]", "::mlir::Attribute", "$_self">;

//===----------------------------------------------------------------------===//
// What passes write.
//===----------------------------------------------------------------------===//

class Stan_Enum<string name, string summary, list<string> keywords,
                list<string> cases>
    : I32EnumAttr<name, summary,
                  !foreach(i, !range(cases),
                           I32EnumAttrCase<cases[i], i, keywords[i]>)> {
  let cppNamespace = "::mlir::stan";
  let genSpecializedAttr = 0;
}

class Stan_EnumAttr<Stan_Enum enum, string mnemonic>
    : EnumAttr<Stan_Dialect, enum, mnemonic> {
  let assemblyFormat = "`<` $value `>`";
}

def Stan_Backend
    : Stan_Enum<"Backend", "back end", ["cuda", "cpu"], ["Cuda", "Cpu"]>;
def Stan_Precision
    : Stan_Enum<"Precision", "precision", ["bf16", "fp32"], ["BF16", "FP32"]>;
def Stan_Method : Stan_Enum<"Method", "way to compute a product",
    ["direct", "tiled", "resident", "wgmma", "sliced", "blocked", "paired",
     "cudnn", "cublas", "winograd", "sparse"],
    ["Direct", "Tiled", "Resident", "Wgmma", "Sliced", "Blocked", "Paired",
     "Cudnn", "Cublas", "Winograd", "Sparse"]>;
def Stan_Guard : Stan_Enum<"Guard", "memoization guard",
    ["last", "lite", "counter", "corr", "random"],
    ["Last", "Lite", "Counter", "Corr", "Random"]>;
def Stan_ProductRole : Stan_Enum<"ProductRole", "which product of a layer",
    ["forward", "input_grad", "weight_grad"],
    ["Forward", "InputGrad", "WeightGrad"]>;
def Stan_Combiner : Stan_Enum<"Combiner", "how a reduction joins two values",
    ["sum", "log_sum_exp", "max"], ["Sum", "LogSumExp", "Max"]>;
def Stan_Scheme : Stan_Enum<"Scheme", "way to share a step among ranks",
    ["data", "model", "hybrid"], ["Data", "Model", "Hybrid"]>;
def Stan_Collective : Stan_Enum<"Collective", "exchange between ranks",
    ["all_reduce", "all_gather", "reduce_scatter", "all_to_all"],
    ["AllReduce", "AllGather", "ReduceScatter", "AllToAll"]>;
def Stan_Cell
    : Stan_Enum<"Cell", "recurrent cell", ["lstm", "gru"], ["Lstm", "Gru"]>;

def Stan_CellAttr : Stan_EnumAttr<Stan_Cell, "cell">;
def Stan_CollectiveAttr : Stan_EnumAttr<Stan_Collective, "collective">;
def Stan_GuardAttr : Stan_EnumAttr<Stan_Guard, "guard">;
def Stan_ProductRoleAttr : Stan_EnumAttr<Stan_ProductRole, "role">;
def Stan_CombinerAttr : Stan_EnumAttr<Stan_Combiner, "combiner">;

class Stan_Attr<string name, string keyword> : AttrDef<Stan_Dialect, name> {
  let mnemonic = keyword;
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
}

def Stan_Integers64 : ArrayRefParameter<"int64_t"> {
  let parser = "::mlir::stan::detail::parseIntegers($_parser)";
  let printer = "::mlir::stan::detail::printIntegers($_printer, $_self)";
}

def Stan_WindowAttr : Stan_Attr<"Window", "window"> {
  let summary = "a window that slides over a tensor's last dimensions";
  let description = [{
    Along each dimension, tap `t` of output `o` reads input
    `o * stride + t * dilation - before`, if there is one.
  }];
  let parameters = (ins Stan_Integers64:$kernel, Stan_Integers64:$stride,
                        Stan_Integers64:$dilation, Stan_Integers64:$before,
                        Stan_Integers64:$after,
                        DefaultValuedParameter<"int64_t", "1">:$groups);
  let extraClassDeclaration = [{
    size_t getRank() const { return getKernel().size(); }
    int64_t getNumTaps() const;
  }];
}

def Stan_TargetAttr : Stan_Attr<"Target", "target"> {
  let summary = "the processor that a model is compiled for";
  let description = [{
    `units` counts multiprocessors. `shared_bytes` is the memory that one block
    or thread may keep to itself. `libraries` allows cuDNN and cuBLAS.
    `architecture`, such as 90, allows instructions that only it has. The
    program is to run so many `trials` side by side.
  }];
  let parameters = (ins EnumParameter<Stan_Backend>:$backend,
                        EnumParameter<Stan_Precision>:$precision,
                        "int64_t":$units, "int64_t":$shared_bytes,
                        DefaultValuedParameter<"bool", "false">:$libraries,
                        DefaultValuedParameter<"int64_t", "0">:$architecture,
                        DefaultValuedParameter<"int64_t", "1">:$trials);
  let extraClassDeclaration = [{
    bool isCuda() const { return getBackend() == Backend::Cuda; }
    /// The part of the processor that each of the trials can count on. Libraries
    /// would take the trials in turn, so it has none.
    TargetAttr ofOneTrial() const;
    /// The runtime's `LanePadding`.
    int64_t getLanePadding() const { return isCuda() ? 8 : 16; }
    /// The size in memory of one operand of a product. A CPU stores fp32, and
    /// rounds to bf16 as it packs.
    int64_t getOperandBytes() const {
      return isCuda() && getPrecision() == Precision::BF16 ? 2 : 4;
    }
  }];
}

def Stan_ShardingAttr : Stan_Attr<"Sharding", "sharding"> {
  let summary = "how several ranks share each step";
  let description = [{
    `batch_size` counts the samples of all ranks. The types are those of one
    rank, which has ceil(batch_size / ranks) slots.
  }];
  let parameters = (ins EnumParameter<Stan_Scheme>:$scheme, "int64_t":$ranks,
                        "int64_t":$batch_size);
}

def Stan_AlgorithmAttr : Stan_Attr<"Algorithm", "algorithm"> {
  let summary = "how a product is computed";
  let description = [{
    `tiles` are the sizes that the method's template takes. For `tiled` they are
    a block's M, N and K, a warp's M and N, and the depth of the pipeline; for
    `resident`, a warp's M and N; for `wgmma`, a block's M and N and the depth.
    For `winograd` it is the side of a tile of outputs, 2 or 4.
    A library may have one: its own n-th best way, if not the first.
  }];
  let parameters = (ins EnumParameter<Stan_Method>:$method,
                        OptionalArrayRefParameter<"int64_t">:$tiles);
  let assemblyFormat = "`<` $method (` ` `[` $tiles^ `]`)? `>`";
  let extraClassDeclaration = [{
    bool isLibrary() const { return stan::isLibrary(getMethod()); }
  }];
}

#endif // STAN_DIALECT_STAN_ATTRIBUTES_TD
