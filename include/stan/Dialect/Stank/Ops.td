//===- Ops.td - Launches on buffers ------------------------*- tablegen -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_DIALECT_STANK_OPS_TD
#define STAN_DIALECT_STANK_OPS_TD

include "mlir/Interfaces/SideEffectInterfaces.td"
include "stan/Dialect/Stan/Attributes.td"
include "stan/Dialect/Stank/Types.td"

class Stank_Op<string mnemonic, list<Trait> traits = []>
    : Op<Stank_Dialect, mnemonic, traits>;

class Stank_Container<string mnemonic, list<Trait> traits>
    : Stank_Op<mnemonic, !listconcat([NoRegionArguments, NoTerminator,
                                      SingleBlock], traits)> {
  let regions = (region SizedRegion<1>:$region);
  let hasVerifier = 1;
}

//===----------------------------------------------------------------------===//
// Structure
//===----------------------------------------------------------------------===//

def Stank_ProgramOp : Stank_Container<"program", [IsolatedFromAbove]> {
  let summary = "A model's buffers, and its steps";
  let description = [{
    `details` goes into the manifest. Planning memory sets `sizes`.
  }];
  let arguments = (ins StrAttr:$title, Stan_TargetAttr:$target,
                       I64Attr:$batch_size, DictionaryAttr:$details,
                       OptionalAttr<DictionaryAttr>:$sizes,
                       OptionalAttr<Stan_ShardingAttr>:$sharding);
  let assemblyFormat = "$title attr-dict-with-keyword $region";
}

def Stank_StepOp : Stank_Container<"step", [HasParent<"ProgramOp">]> {
  let summary = "`prepare`, or a step of the model: stages or launches, in order";
  let arguments = (ins StrAttr:$title);
  let assemblyFormat = "$title attr-dict-with-keyword $region";
}

def Stank_RepeatOp : Stank_Container<"repeat", [HasParent<"StepOp">]> {
  let summary = "A whole step as one kernel, which stays for many steps";
  let description = [{
    Its launches and stacks are phases, with a barrier across the grid between
    them. With `ahead`, the first needs only the data, and runs a step early.
    With `overlaps`, no barrier separates one step from the next.

    A stage with a `first_block` gives that block and the following ones equal
    runs of its slices, as short as the number of blocks allows.
  }];
  let arguments = (ins I64Attr:$blocks, I64Attr:$shared_bytes, UnitAttr:$ahead,
                       UnitAttr:$overlaps);
  let assemblyFormat = "attr-dict-with-keyword $region";
}

def Stank_HoldOp : Stank_Op<"hold", [HasParent<"RepeatOp">]> {
  let summary = "Keeps each slice of some state in its block, from step to step";
  let description = [{
    A `home` in bf16 may share the f32 buffer of which it is the rounded copy.
  }];
  let arguments = (ins Stank_BufferType:$home, Stank_BufferType:$held,
                       I64Attr:$first_block);
  let assemblyFormat = [{
    $home `in` $held attr-dict `:` type($home) `in` type($held)
  }];
  let hasVerifier = 1;
}

def Stank_MirrorOp : Stank_Op<"mirror", [HasParent<"RepeatOp">]> {
  let summary = "Copies to each block, during one step, what the next one reads";
  let description = [{
    The source is a feed, or a result of the phase that runs ahead. The copy
    takes twice its size, as steps take turns in it.
  }];
  let arguments = (ins Stank_BufferType:$source, Stank_BufferType:$copy);
  let assemblyFormat = [{
    $source `in` $copy attr-dict `:` type($source) `in` type($copy)
  }];
  let hasVerifier = 1;
}

def Stank_LaunchOp
    : Stank_Container<"launch", [ParentOneOf<["StepOp", "RepeatOp"]>]> {
  let summary = "Independent stages side by side, each over the whole device";
  let assemblyFormat = "attr-dict-with-keyword $region";
}

def Stank_StackOp
    : Stank_Container<"stack", [ParentOneOf<["StepOp", "RepeatOp"]>]> {
  let summary = "Stages in order, with a block or thread for each sample";
  let description = [{
    On a GPU, a barrier comes before each stage unless its entry in `overlaps`
    is true. In a `repeat`, a block takes `together` samples at once.
  }];
  let arguments = (ins DefaultValuedOptionalAttr<I64Attr, "0">:$shared_bytes,
                       DefaultValuedOptionalAttr<I64Attr, "1">:$together,
                       OptionalAttr<DenseBoolArrayAttr>:$overlaps);
  let assemblyFormat = "attr-dict-with-keyword $region";
}

def Stank_BufferOp : Stank_Op<"buffer", [
    ParentOneOf<["ProgramOp", "StepOp", "RepeatOp", "StackOp"]>,
    DeclareOpInterfaceMethods<OpAsmOpInterface, ["getAsmResultNames"]>]> {
  let summary = "Declares a buffer";
  let description = [{
    Planning memory sets `offset`, in bytes. A buffer with `details` is listed
    in the manifest.
  }];
  let arguments = (ins StrAttr:$title, OptionalAttr<I64Attr>:$offset,
                       OptionalAttr<DictionaryAttr>:$details);
  let results = (outs Stank_BufferType:$result);
  let assemblyFormat = "$title attr-dict `:` qualified(type($result))";
}

//===----------------------------------------------------------------------===//
// Stages. `summary` becomes a comment in the generated code.
//===----------------------------------------------------------------------===//

class Stank_Stage<string mnemonic, dag own>
    : Stank_Op<mnemonic, [ParentOneOf<["StepOp", "LaunchOp", "StackOp"]>,
                          SingleBlockImplicitTerminator<"YieldOp">]> {
  let arguments = !con((ins StrAttr:$title, StrAttr:$summary), own);
  let hasRegionVerifier = 1;
}

def Stank_MapOp : Stank_Stage<"map", (ins Stank_DomainAttr:$domain)> {
  let summary = "Runs `body(indices...)` for each element of a domain";
  let description = [{
    If the body yields terms, each GPU block sums them by lane, and hands the
    sums to `tally(sums..., part, lane)`. That stores them in buffers with a row
    for each block. In a step where `idle()` holds, nothing is done.
  }];
  let regions = (region SizedRegion<1>:$region, MaxSizedRegion<1>:$idle,
                        MaxSizedRegion<1>:$tally);
  let assemblyFormat = [{
    $title $domain attr-dict-with-keyword $region (`idle` $idle^)?
    (`tally` $tally^)?
  }];
}

def Stank_ReduceOp : Stank_Stage<"reduce",
    (ins Stank_DomainAttr:$domain, Stank_DomainAttr:$reduced,
         Stan_CombinerAttr:$combiner,
         DefaultValuedOptionalAttr<I64Attr, "1">:$team,
         OptionalAttr<I64Attr>:$first_block)> {
  let summary = "Combines `term(indices..., reduced...)` for each element";
  let description = [{
    `epilogue(value, indices...)` takes each result. Where `skip(indices...)`
    holds, no term is computed. `team` GPU threads share one result. On a GPU,
    `term` may yield several values, and the epilogue then takes as many.

    With a `rank`, the result is not the sum of the terms, which may not be
    negative, but the cut of `stan.kth_largest`, where k is `rank(indices...)`.

    With a `row`, a term counts only for the results whose first index is
    `row(reduced...)`, and is not computed for any other.
  }];
  let regions = (region SizedRegion<1>:$term, SizedRegion<1>:$epilogue,
                        MaxSizedRegion<1>:$skip, MaxSizedRegion<1>:$rank,
                        MaxSizedRegion<1>:$row);
  let assemblyFormat = [{
    $title $combiner $domain `over` $reduced attr-dict-with-keyword
    `term` $term `epilogue` $epilogue (`skip` $skip^)? (`rank` $rank^)?
    (`row` $row^)?
  }];
}

defvar Stank_ProductArguments =
    (ins Stank_BufferType:$lhs, Stank_BufferType:$rhs,
         Stan_ProductRoleAttr:$role, OptionalAttr<Stan_WindowAttr>:$window,
         Stan_AlgorithmAttr:$algorithm);

def Stank_ProductOp : Stank_Stage<"product",
    !con(Stank_ProductArguments,
         (ins Stank_DomainAttr:$domain, OptionalAttr<I64Attr>:$first_block))> {
  let summary = "A `stan.product`, whose results go to `epilogue(dot, indices...)`";
  let description = [{
    `tally` is as in `stank.map`, with a part for each row of tiles. Where
    `skip(indices...)` holds, the epilogue ignores the dot.
  }];
  let regions = (region SizedRegion<1>:$epilogue, MaxSizedRegion<1>:$skip,
                        MaxSizedRegion<1>:$tally);
  let assemblyFormat = [{
    $title $role $lhs `,` $rhs `->` $domain attr-dict `:` type($lhs) `,`
    type($rhs) $epilogue (`skip` $skip^)? (`tally` $tally^)?
  }];
}

def Stank_CallOp : Stank_Op<"call", [HasParent<"StepOp">]> {
  let summary = "A `stan.product` by cuDNN or cuBLAS";
  let arguments = !con((ins StrAttr:$title, StrAttr:$summary),
                       Stank_ProductArguments, (ins Stank_BufferType:$output));
  let assemblyFormat = [{
    $title $role $lhs `,` $rhs `->` $output attr-dict `:` type($lhs) `,`
    type($rhs) `->` type($output)
  }];
  let hasVerifier = 1;
}

def Stank_RecurrenceOp : Stank_Op<"recurrence", [AttrSizedOperandSegments,
                                                 HasParent<"StepOp">]> {
  let summary = "A `stan.recur`, or with `gradient` a `stan.recur_grad`";
  let description = [{
    It `reads` that op's operands, and `writes` its results. `sliced` is one
    kernel. Any other algorithm is that of a product at each step, whose operand
    and result are the `scratch`.
  }];
  let arguments = (ins StrAttr:$title, StrAttr:$summary, Stan_CellAttr:$cell,
      UnitAttr:$gradient, UnitAttr:$reverse, Stan_AlgorithmAttr:$algorithm,
      Variadic<Stank_BufferType>:$reads, Variadic<Stank_BufferType>:$writes,
      Variadic<Stank_BufferType>:$scratch);
  let assemblyFormat = [{
    $title $cell `(` $reads `:` type($reads) `)` `->`
    `(` $writes `:` type($writes) `)`
    (`scratch` `(` $scratch^ `:` type($scratch) `)`)? attr-dict
  }];
  let hasVerifier = 1;
}

def Stank_ExchangeOp : Stank_Op<"exchange", [SameVariadicOperandSize,
                                             HasParent<"StepOp">]> {
  let summary = "A collective, from each of `reads` to its match in `writes`";
  let description = [{
    It moves whole buffers, padding included. Only an `all_reduce` may have
    several, which travel as one bucket. `deferred` is as in `stan.all_reduce`.
  }];
  let arguments = (ins StrAttr:$title, StrAttr:$summary,
      Stan_CollectiveAttr:$collective, UnitAttr:$deferred,
      Variadic<Stank_BufferType>:$reads, Variadic<Stank_BufferType>:$writes);
  let assemblyFormat = [{
    $title $collective `(` $reads `:` type($reads) `)` `->`
    `(` $writes `:` type($writes) `)` attr-dict
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// Of the larger side.
    int64_t getNumBytes();
  }];
}

def Stank_FetchOp : Stank_Op<"fetch", [HasParent<"StackOp">]> {
  let summary = "Starts copying weights to shared memory, for a resident product";
  let description = [{
    `output` has a row for each filter, and then rows of zeros.
  }];
  let arguments = (ins StrAttr:$title, Stank_BufferType:$weights,
                       Stank_BufferType:$output);
  let assemblyFormat = [{
    $title $weights `->` $output attr-dict `:` type($weights) `->` type($output)
  }];
}

//===----------------------------------------------------------------------===//
// Scalar code
//===----------------------------------------------------------------------===//

def Stank_Scalar : AnyTypeOf<[F32, I32, I1]>;

class Stank_Accesses<string value> : TypesMatchWith<
    "the value has the buffer's value type", "buffer", value,
    "::llvm::cast<BufferType>($_self).getValueType()">;

def Stank_LoadOp : Stank_Op<"load", [Stank_Accesses<"result">]> {
  let summary = "Reads an element, as f32 or i32";
  let arguments = (ins Arg<Stank_BufferType, "", [MemRead]>:$buffer,
                       Variadic<I32>:$indices);
  let results = (outs Stank_Scalar:$result);
  let assemblyFormat = "$buffer `[` $indices `]` attr-dict `:` type($buffer)";
  let hasVerifier = 1;
}

def Stank_StoreOp : Stank_Op<"store", [
    AttrSizedOperandSegments, Stank_Accesses<"value">]> {
  let summary = "Rounds and writes an element";
  let description = [{
    `condition` may not depend on the index of the lane dimension.
  }];
  let arguments = (ins Stank_Scalar:$value,
                       Arg<Stank_BufferType, "", [MemWrite]>:$buffer,
                       Variadic<I32>:$indices, Optional<I1>:$condition);
  let assemblyFormat = [{
    $value `,` $buffer `[` $indices `]` (`if` $condition^)? attr-dict `:`
    type($buffer)
  }];
  let hasVerifier = 1;
}

def Stank_LoopOp : Stank_Op<"loop", [
    RecursiveMemoryEffects, SingleBlockImplicitTerminator<"YieldOp">]> {
  let summary = "Passes values through `body(i, values...)`, for `i` below `count`";
  let arguments = (ins I64Attr:$count, Variadic<Stank_Scalar>:$initial);
  let results = (outs Variadic<Stank_Scalar>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $count `from` $initial attr-dict `:` functional-type($initial, $results)
    $region
  }];
  let hasRegionVerifier = 1;
}

def Stank_UniformOp : Stank_Op<"uniform", [Pure]> {
  let summary = "One element of a `stan.random`";
  let arguments = (ins I32:$key, I32:$salt, I32:$sample, I32:$element);
  let results = (outs F32:$result);
  let assemblyFormat = "operands attr-dict";
}

def Stank_ShiftOp : Stank_Op<"shift", [Pure]> {
  let summary = "`index + offset` if that is from 0 to below `size`";
  let description = [{
    Elsewhere it is any index that is safe to load. Unlike a sum, it keeps lanes
    together where the offset allows.
  }];
  let arguments = (ins I32:$index, I32Attr:$offset, I32Attr:$size);
  let results = (outs I32:$result);
  let assemblyFormat = "$index `by` $offset `within` $size attr-dict";
}

def Stank_YieldOp : Stank_Op<"yield", [
    ParentOneOf<["MapOp", "ReduceOp", "ProductOp", "LoopOp"]>, Pure,
    Terminator]> {
  let summary = "Ends scalar code";
  let arguments = (ins Variadic<Stank_Scalar>:$values);
  let builders = [OpBuilder<(ins), [{ /* No values. */ }]>];
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

#endif // STAN_DIALECT_STANK_OPS_TD
