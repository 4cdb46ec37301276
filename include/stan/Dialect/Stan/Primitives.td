//===- Primitives.td - The ops that layers expand to -------*- tablegen -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Passes make these; they are no part of the model file format.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_DIALECT_STAN_PRIMITIVES_TD
#define STAN_DIALECT_STAN_PRIMITIVES_TD

include "mlir/Interfaces/SideEffectInterfaces.td"
include "stan/Dialect/Stan/Attributes.td"
include "stan/Dialect/Stan/Interfaces.td"

//===----------------------------------------------------------------------===//
// Structure
//===----------------------------------------------------------------------===//

def Stan_StepOp : Op<Stan_Dialect, "step", [
    HasParent<"ModelOp">, NoRegionArguments, NoTerminator, SingleBlock]> {
  let summary = "What is done with one batch, such as `train` or `evaluate`";
  let description = [{
    Every read of storage sees the value that it had when the step began. If
    there is a `fill`, it alone reads the inputs, and the others start from the
    entries that it wrote.
    `encode`, `decode` and `pick` predict tokens in turn, by a beam search.
  }];
  let arguments = (ins StrAttr:$title);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$title attr-dict-with-keyword $region";
}

def Stan_StageOp : Op<Stan_Dialect, "stage", [
    HasParent<"StepOp">, NoRegionArguments, RecursiveMemoryEffects,
    SingleBlockImplicitTerminator<"YieldOp">]> {
  let summary = "Ops that share one pass over memory";
  let description = [{
    At most one op is a product, a reduction or a window, except that reductions
    of one kind may share a stage. The results, and the values that are assigned
    or tallied, all have one shape.
  }];
  let arguments = (ins StrAttr:$title);
  let results = (outs Variadic<Stan_Tensor>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat =
      "$title attr-dict-with-keyword $region (`:` type($results)^)?";
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    /// That one shape.
    ::llvm::ArrayRef<int64_t> getExtent();
  }];
}

def Stan_YieldOp : Op<Stan_Dialect, "yield", [
    HasParent<"StageOp">, Pure, Terminator]> {
  let summary = "The results of a stage";
  let arguments = (ins Variadic<Stan_Tensor>:$values);
  let builders = [OpBuilder<(ins), [{ /* No values. */ }]>];
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

//===----------------------------------------------------------------------===//
// Storage. docs/architecture.md lists the roles and the feeds.
//===----------------------------------------------------------------------===//

def Stan_VariableOp : Stan_Op<"variable", [Stan_Storage]> {
  let summary = "State that is not a parameter";
  let description = "`whole_rows` is as in `stan.parameter`.";
  let arguments = (ins StrAttr:$role, OptionalAttr<Stan_SizeAttr>:$whole_rows);
  let results = (outs StaticShapeTensorOf<[F32]>:$result);
}

def Stan_FeedOp : Stan_Op<"feed", [Pure, Stan_Storage]> {
  let summary = "What the host computes for each step";
  let description = [{
    A layer's own setting has a `value`, which holds unless the user sets it.
  }];
  let arguments = (ins OptionalAttr<Stan_NumberAttr>:$value);
  let results = (outs StaticShapeTensorOf<[F32, I32]>:$result);
}

def Stan_TableOp : Stan_Op<"table", [Stan_Storage]> {
  let summary = "A row for each sample: `inputs`, `labels`, `values` or `entries`";
  let description = [{
    `details` is passed on to the runtime. Entries with `bits` are whole numbers
    that fit in as many.
  }];
  let arguments = (ins StrAttr:$role, OptionalAttr<DictionaryAttr>:$details,
                       OptionalAttr<ConfinedAttr<I64Attr,
                           [IntMinValue<1>, IntMaxValue<2>]>>:$bits);
  let results = (outs Stan_Table:$result);
  let hasVerifier = 1;
}

def Stan_AssignOp : Stan_Op<"assign", [SameTypeOperands]> {
  let summary = "Gives a variable or parameter its value for the next step";
  let arguments = (ins Stan_Tensor:$storage, Stan_Tensor:$value);
  let hasVerifier = 1;
}

def Stan_ScatterOp : Stan_Op<"scatter"> {
  let summary = "`table[ids[n]] = value[n]`, where `condition[n]` holds";
  let arguments = (ins Stan_Table:$storage, Stan_Tensor:$value,
                       StaticShapeTensorOf<[I32]>:$ids, Stan_Mask:$condition);
  let hasVerifier = 1;
}

def Stan_MinimizeOp : Stan_Op<"minimize", [SameTypeOperands]> {
  let summary = "Asks for the gradients of the sum of `loss * weights`";
  let arguments = (ins Stan_Tensor:$loss, Stan_Tensor:$weights);
}

def Stan_GradientOp : Stan_Op<"gradient", [SameTypeOperands]> {
  let summary = "Hands a parameter's gradient to the optimizer";
  let arguments = (ins Stan_Tensor:$storage, Stan_Tensor:$value);
  let hasVerifier = 1;
}

//===----------------------------------------------------------------------===//
// Pointwise
//===----------------------------------------------------------------------===//

class Stan_Primitive<string mnemonic, list<Trait> traits = []>
    : Stan_Op<mnemonic, !listconcat([Pure], traits)> {
  let results = (outs StaticShapeTensorOf<[F32]>:$result);
}

class Stan_Test<string mnemonic, string formula, Type operand>
    : Stan_Primitive<mnemonic, [Stan_Pointwise, SameOperandsElementType]> {
  let summary = "`" # formula # "`";
  let arguments = (ins operand:$lhs, operand:$rhs);
  let results = (outs Stan_Mask:$result);
}

def Stan_LessOp : Stan_Test<"less", "a < b", StaticShapeTensorOf<[F32]>>;
def Stan_EqualOp : Stan_Test<"equal", "a == b", StaticShapeTensorOf<[I32]>>;
def Stan_BothOp : Stan_Test<"both", "a && b", Stan_Mask>;

class Stan_Choice<string mnemonic>
    : Stan_Primitive<mnemonic, [Stan_Pointwise, Stan_Differentiable]> {
  let arguments = (ins Stan_Mask:$condition, StaticShapeTensorOf<[F32]>:$chosen,
                       StaticShapeTensorOf<[F32]>:$otherwise);
}

def Stan_SelectOp : Stan_Choice<"select"> {
  let summary = "`condition ? chosen : otherwise`";
}

def Stan_ReuseOp : Stan_Choice<"reuse"> {
  let summary = "A select whose whole gradient goes to `otherwise`";
  let description = [{
    `chosen` is a memoized entry and `otherwise` the product that it stands for,
    which need not be computed where the condition holds. `reused` is the
    condition again, for what should not make the product wait.
  }];
  let results = (outs StaticShapeTensorOf<[F32]>:$result, Stan_Mask:$reused);
  let hasVerifier = 1;
}

def Stan_PredicatedOp : Stan_Primitive<"predicated", [Stan_Pointwise]> {
  let summary = "`input` if `needed`, and otherwise undefined; it has no gradient";
  let description = [{
    It marks a value between a product and its entries. It may start a stage,
    which is then idle unless `needed`; if it is `bulky`, it does.
  }];
  let arguments = (ins StaticShapeTensorOf<[F32]>:$input,
                       0DTensorOf<[I1]>:$needed, UnitAttr:$bulky);
}

def Stan_ProbeOp
    : Stan_Primitive<"probe", [Stan_Pointwise, Stan_View, Stan_Differentiable]> {
  let summary = "`distance < bypassed_layers ? 0 * input + 1 : input`";
  let description = [{
    It precedes an op that can turn finite operands into NaN or infinity, and
    lets the host bypass that op to locate a NaN. The gradient is 0 if
    `distance < bypassed_gradients`. `distance` counts the later entries of the
    model's `probes`. Both counts are 0 in training.
  }];
  let arguments = (ins StaticShapeTensorOf<[F32]>:$input,
                       0DTensorOf<[F32]>:$bypassed_layers,
                       0DTensorOf<[F32]>:$bypassed_gradients,
                       I32Attr:$distance);
}

def Stan_ThinOp : Stan_Primitive<"thin", [Stan_Pointwise, Stan_Differentiable]> {
  let summary = "`input`, whose gradient keeps each sample's `count` largest";
  let description = [{
    They are the largest in magnitude, with any that tie with the last of them.
  }];
  let arguments = (ins StaticShapeTensorOf<[F32]>:$input,
                       0DTensorOf<[F32]>:$count);
}

def Stan_KeepOp : Stan_Primitive<"keep", [Stan_Pointwise]> {
  let summary = "`abs(input) < least ? 0 : input`, which is mostly 0";
  let arguments = (ins StaticShapeTensorOf<[F32]>:$input,
                       StaticShapeTensorOf<[F32]>:$least);
}

def Stan_NormalizeOp
    : Stan_Primitive<"normalize", [Stan_Pointwise, Stan_Differentiable]> {
  let summary = "`(input - mean) * gain * scale + bias`";
  let description = [{
    `mean` is the input's own mean along the dimensions in which it broadcasts,
    and `gain` is 1 / sqrt(variance + epsilon). Each element counts in them with
    the weight `share`. The input's gradient accounts for both, and so takes
    just two sums, which are also the gradients of `scale` and `bias`.
    With `spans_ranks`, the moments are those of every rank's input.
  }];
  let arguments = (ins StaticShapeTensorOf<[F32]>:$input,
      StaticShapeTensorOf<[F32]>:$mean, StaticShapeTensorOf<[F32]>:$gain,
      StaticShapeTensorOf<[F32]>:$scale, StaticShapeTensorOf<[F32]>:$bias,
      StaticShapeTensorOf<[F32]>:$share, UnitAttr:$spans_ranks);
}

//===----------------------------------------------------------------------===//
// Views
//===----------------------------------------------------------------------===//

class Stan_ViewOp<string mnemonic, list<Trait> traits = []>
    : Stan_Primitive<mnemonic, !listconcat([Stan_View], traits)> {
  let hasVerifier = 1;
}

def Stan_BroadcastOp : Stan_ViewOp<"broadcast", [Stan_Differentiable]> {
  let summary = "Repeats a tensor, whose dimensions become `dimensions`";
  let arguments = (ins StaticShapeTensorOf<[F32]>:$input,
                       DenseI64ArrayAttr:$dimensions);
}

def Stan_RestrideOp : Stan_ViewOp<"restride", [Stan_Differentiable]> {
  let summary = "`result[i] = input[(start + i * step) / spacing]`, along `axis`";
  let description = [{
    Where that is no index of the input, the result is `fill`. This slices, pads
    and reverses, and its transpose is another of its kind.
  }];
  let arguments = (ins StaticShapeTensorOf<[F32]>:$input, Stan_IndexAttr:$axis,
      Stan_IndexAttr:$start,
      DefaultValuedOptionalAttr<Stan_IndexAttr, "1">:$step,
      DefaultValuedOptionalAttr<Stan_IndexAttr, "1">:$spacing,
      DefaultValuedOptionalAttr<Stan_NumberAttr, "0">:$fill);
}

def Stan_UnfoldOp : Stan_ViewOp<"unfold"> {
  let summary = "Makes each tap of a window over some images a channel";
  let description = [{
    With T taps, channel `c * T + t` of the result is what tap `t` reads in
    channel `c`, or 0 in the padding.
  }];
  let arguments = (ins 4DTensorOf<[F32]>:$input, Stan_WindowAttr:$window);
}

def Stan_GatherOp : Stan_ViewOp<"gather"> {
  let summary = "`result[n] = table[ids[n]]`";
  let description = [{
    Unless `needed`, every id counts as 0, which spares a trip to memory.
  }];
  let arguments = (ins Stan_Table:$table, StaticShapeTensorOf<[I32]>:$ids,
                       Optional<0DTensorOf<[I1]>>:$needed);
  let results = (outs Stan_Tensor:$result);
}

def Stan_PickOp : Stan_ViewOp<"pick", [Stan_Differentiable]> {
  let summary = "`result[n] = input[n, labels[n]]`";
  let arguments = (ins StaticShapeTensorOf<[F32]>:$input,
                       StaticShapeTensorOf<[I32]>:$labels);
}

def Stan_OneHotOp : Stan_ViewOp<"one_hot"> {
  let summary = "`result[n, c] = labels[n] == c ? 1 : 0`";
  let arguments = (ins StaticShapeTensorOf<[I32]>:$labels);
}

def Stan_RandomOp : Stan_ViewOp<"random"> {
  let summary = "Numbers in [0, 1) that depend on the operands alone";
  let description = [{
    In 32-bit unsigned arithmetic, with `g` = 0x9e3779b9 and `i` an element's
    row-major position in its sample, the value is
    `(mix(mix(mix(key + salt * g) ^ ids[n]) + i * g) >> 8) / 2^24`. `mix` is
    Wellons's lowbias32: `x ^= x >> 16; x *= 0x7feb352d; x ^= x >> 15;
    x *= 0x846ca68b; x ^= x >> 16`.
  }];
  let arguments = (ins 0DTensorOf<[I32]>:$key, StaticShapeTensorOf<[I32]>:$ids,
                       I32Attr:$salt);
}

def Stan_AugmentOp : Stan_ViewOp<"augment"> {
  let summary = "Pads, crops, mirrors and erases part of each image";
  let description = [{
    A sample has five `draws` in [0, 1). A draw u picks `floor(u * n)` among n
    choices, with the product rounded to fp32. In order, they pick:

    - the crop's top and left, from `-padding` to `padding` past the last place
      where it fits. Outside `input`, the nearest element of `border` is used;
    - 0 or 1, where 1 mirrors the crop if `flip` is set;
    - a row and a column. The square of side `cutout` that starts `cutout / 2`
      before them becomes 0.

    Without `draws`, the crop is centred, rounding towards the top left, and
    nothing else is done. With a `scale`, the crop is chosen among blocks of so
    many pixels, and `padding` counts blocks.
  }];
  let arguments = (ins 4DTensorOf<[F32]>:$input, 3DTensorOf<[F32]>:$border,
                       0DTensorOf<[F32]>:$padding, 0DTensorOf<[F32]>:$cutout,
                       Optional<2DTensorOf<[F32]>>:$draws, UnitAttr:$flip,
                       OptionalAttr<Stan_SizeAttr>:$scale);
  let extraClassDeclaration = [{
    static constexpr int64_t CropDraws = 0;
    static constexpr int64_t FlipDraw = 2;
    static constexpr int64_t CutoutDraws = 3;
    static constexpr int64_t NumDraws = 5;
    /// Of the `stan.random` that `stan.input` expands to.
    static constexpr uint32_t Salt = 1;
  }];
}

def Stan_WindowCountOp : Stan_ViewOp<"window_count"> {
  let summary = "How many taps of each window fall inside a padded image";
  let description = [{
    The image has the sizes `extent`, and the result one dimension for each.
    The window's padding counts only if `count_padding`.
  }];
  let arguments = (ins Stan_WindowAttr:$window, DenseI64ArrayAttr:$extent,
                       BoolAttr:$count_padding);
}

//===----------------------------------------------------------------------===//
// Ops that combine many elements. Each is the heart of one stage.
//===----------------------------------------------------------------------===//

class Stan_Anchor<string mnemonic, list<Trait> traits = []>
    : Stan_Primitive<mnemonic, traits> {
  let hasVerifier = 1;
}

def Stan_ProductOp : Stan_Anchor<"product", [Stan_Differentiable]> {
  let summary = "One of the three products of a convolution or dense layer";
  let description = [{
    With y = x * w as in `stan.conv`, `forward` is y from (x, w), `input_grad`
    is dx from (dy, w), and `weight_grad` is dw from (dy, x). Without a window
    the layer is dense: x is [batch, ...], w is [units, ...] and y is
    [batch, units].

    A weight gradient with one more dimension than w holds P partial sums: part
    p covers the p-th run of ceil(batch / P) samples, or with `wgmma` some other
    share of the terms. `reason` says why the algorithm was chosen. With
    `skips`, the algorithm leaves out what a `stan.reuse` makes needless.
  }];
  let arguments = (ins StaticShapeTensorOf<[F32]>:$lhs,
                       StaticShapeTensorOf<[F32]>:$rhs,
                       Stan_ProductRoleAttr:$role,
                       OptionalAttr<Stan_WindowAttr>:$window,
                       OptionalAttr<Stan_AlgorithmAttr>:$algorithm,
                       OptionalAttr<StrAttr>:$reason, UnitAttr:$skips);
  let extraClassDeclaration = [{
    ProductShapes getShapes();
    /// The `stan.reuse` that may make this product's elements needless.
    ReuseOp getReuse();
  }];
}

def Stan_ReduceOp : Stan_Anchor<"reduce", [Stan_Differentiable]> {
  let summary = "Combines along `dimensions`, which the result lacks";
  let arguments = (ins StaticShapeTensorOf<[F32]>:$input,
                       Stan_CombinerAttr:$combiner,
                       DenseI64ArrayAttr:$dimensions);
}

def Stan_ArgMaxOp : Stan_Anchor<"arg_max"> {
  let summary = "The column of the first maximum of each row";
  let arguments = (ins StaticShapeTensorOf<[F32]>:$input);
  let results = (outs StaticShapeTensorOf<[I32]>:$result);
}

def Stan_KthLargestOp : Stan_Anchor<"kth_largest"> {
  let summary = "The `k`-th largest magnitude in each sample; 0 if it has fewer";
  let description = [{
    It may be any smaller number that no more of the magnitudes reach.
  }];
  let arguments = (ins StaticShapeTensorOf<[F32]>:$input, 0DTensorOf<[F32]>:$k);
}

def Stan_WindowSumOp : Stan_Anchor<"window_sum", [Stan_Differentiable]> {
  let summary = "The sum of each window";
  let arguments = (ins StaticShapeTensorOf<[F32]>:$input,
                       Stan_WindowAttr:$window);
}

def Stan_WindowMaxOp : Stan_Anchor<"window_max", [Stan_Differentiable]> {
  let summary = "The maximum of each window, and the first tap that has it";
  let description = [{
    Taps are numbered in row-major order.
  }];
  let arguments = (ins StaticShapeTensorOf<[F32]>:$input,
                       Stan_WindowAttr:$window);
  let results = (outs StaticShapeTensorOf<[F32]>:$result,
                      StaticShapeTensorOf<[I8, I32]>:$taps);
}

def Stan_WindowSpreadOp : Stan_Anchor<"window_spread"> {
  let summary = "Adds each value to the elements of its window";
  let description = [{
    This is the transpose of `stan.window_sum`. Given `taps`, a value goes to
    that one tap alone.
  }];
  let arguments = (ins StaticShapeTensorOf<[F32]>:$input,
                       Optional<StaticShapeTensorOf<[I8, I32]>>:$taps,
                       Stan_WindowAttr:$window);
}

def Stan_TallyOp : Stan_Primitive<"tally"> {
  let summary = "Partial sums of each channel of a batch of images";
  let description = [{
    The result is [parts, channels], and only the sum of its rows is defined.
    Unlike a reduction it can join the stage that computes the images, in which
    each block then adds up what it holds.
  }];
  let arguments = (ins 4DTensorOf<[F32]>:$input);
  let hasVerifier = 1;
}

#endif // STAN_DIALECT_STAN_PRIMITIVES_TD
