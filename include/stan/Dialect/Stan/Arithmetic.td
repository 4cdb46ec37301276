//===- Arithmetic.td - Arithmetic on tensors ---------------*- tablegen -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// These are ops of a model file. A negative axis counts from the end.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_DIALECT_STAN_ARITHMETIC_TD
#define STAN_DIALECT_STAN_ARITHMETIC_TD

include "stan/Dialect/Stan/Layers.td"

//===----------------------------------------------------------------------===//
// Element by element. These are primitives too. At a kink, the gradient is
// PyTorch's. A root has the subgradient 0 at 0, as PyTorch's norms do.
//===----------------------------------------------------------------------===//

class Stan_Elementwise<string mnemonic, string formula>
    : Stan_Layer<mnemonic, [Stan_Pointwise, Stan_Differentiable]> {
  let summary = "`" # formula # "`, element by element";
  let extraClassDefinition = syntaxDefinitions # [{
    ::mlir::RankedTensorType $cppClass::inferType(int64_t) {
      return detail::inferBroadcastType(*this);
    }
  }];
}

class Stan_Unary<string mnemonic, string formula, dag settings = (ins),
                 string example = "">
    : Stan_Elementwise<mnemonic, formula> {
  let description = "```mlir\n%y = stan." # mnemonic # " %x" # example # "\n```";
  let arguments = !con((ins Stan_Floats:$input), settings);
}

class Stan_Binary<string mnemonic, string formula>
    : Stan_Elementwise<mnemonic, formula> {
  let description = "The operands broadcast as in NumPy.\n\n```mlir\n%y = stan."
                    # mnemonic # " %a, %b\n```";
  let arguments = (ins Stan_Floats:$lhs, Stan_Floats:$rhs);
}

def Stan_ReluOp : Stan_Unary<"relu", "max(x, 0)">;
def Stan_SigmoidOp : Stan_Unary<"sigmoid", "1 / (1 + exp(-x))">;
def Stan_TanhOp : Stan_Unary<"tanh", "tanh(x)">;
def Stan_NegOp : Stan_Unary<"neg", "-x">;
def Stan_ExpOp : Stan_Unary<"exp", "exp(x)">;
def Stan_LogOp : Stan_Unary<"log", "log(x)">;
def Stan_SqrtOp : Stan_Unary<"sqrt", "sqrt(x)">;
def Stan_AddOp : Stan_Binary<"add", "a + b">;
def Stan_SubOp : Stan_Binary<"sub", "a - b">;
def Stan_MulOp : Stan_Binary<"mul", "a * b">;
def Stan_DivOp : Stan_Binary<"div", "a / b">;
def Stan_PowOp : Stan_Binary<"pow", "a ^ b">;
def Stan_MinOp : Stan_Binary<"min", "min(a, b)">;
def Stan_MaxOp : Stan_Binary<"max", "max(a, b)">;
def Stan_PreluOp : Stan_Binary<"prelu", "a > 0 ? a : a * b">;

def Stan_DetachOp : Stan_Layer<"detach", [Stan_Pointwise]> {
  let summary = "`x`, with no gradient";
  let description = [{
    A parameter that reaches the loss only through this op is not updated, not
    even by weight decay, as in PyTorch.

    ```mlir
    %y = stan.detach %x
    ```
  }];
  let arguments = (ins Stan_Floats:$input);
  let extraClassDefinition = syntaxDefinitions # [{
    ::mlir::RankedTensorType $cppClass::inferType(int64_t) {
      return detail::inferBroadcastType(*this);
    }
  }];
}

def Stan_WhereOp : Stan_Elementwise<"where", "c > 0 ? a : b"> {
  let description = [{
    The operands broadcast as in NumPy, and `c` gets no gradient. Tokens may be
    the condition, which then holds for all but the padding.

    ```mlir
    %y = stan.where %c, %a, %b
    ```
  }];
  let arguments = (ins Stan_Floats:$condition, Stan_Floats:$chosen,
                       Stan_Floats:$otherwise);
}

class Stan_Number<string value>
    : DefaultValuedOptionalAttr<Stan_NumberAttr, value>;

def Stan_AbsOp : Stan_Unary<"abs", "abs(x)">;
def Stan_ErfOp : Stan_Unary<"erf", "erf(x)">;
def Stan_SoftplusOp : Stan_Unary<"softplus", "log(1 + exp(x))">;
def Stan_HardSwishOp : Stan_Unary<"hard_swish", "x * clip(x / 6 + 0.5, 0, 1)">;
def Stan_LeakyReluOp : Stan_Unary<"leaky_relu", "x > 0 ? x : slope * x",
    (ins Stan_Number<"0.01">:$slope), " {slope = 0.2}">;
def Stan_EluOp : Stan_Unary<"elu", "x > 0 ? x : alpha * (exp(x) - 1)",
    (ins Stan_Number<"1">:$alpha), " {alpha = 0.5}">;
def Stan_HardSigmoidOp
    : Stan_Unary<"hard_sigmoid", "clip(alpha * x + beta, 0, 1)",
    (ins Stan_Number<"1.0 / 6">:$alpha, Stan_Number<"0.5">:$beta),
    " {alpha = 0.2}">;

def Stan_ClipOp : Stan_Unary<"clip", "min(max(x, min), max)",
    (ins OptionalAttr<Stan_NumberAttr>:$min,
         OptionalAttr<Stan_NumberAttr>:$max)> {
  let description = [{
    Either bound may be left out. At a bound the gradient is 0, as in PyTorch's
    `ReLU6` and `Hardtanh`.

    ```mlir
    %relu6 = stan.clip %x {min = 0, max = 6}
    ```
  }];
}

def Stan_GeluOp : Stan_Unary<"gelu", "x * (1 + erf(x / sqrt(2))) / 2",
    (ins DefaultValuedOptionalAttr<BoolAttr, "false">:$approximate)> {
  let description = [{
    `approximate = true` puts `tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))` in
    place of the `erf`.

    ```mlir
    %y = stan.gelu %x {approximate = true}
    ```
  }];
}

//===----------------------------------------------------------------------===//
// Along axes, none of which may be the batch
//===----------------------------------------------------------------------===//

class Stan_Reduction<string mnemonic, string what, string more = "">
    : Stan_Layer<"reduce_" # mnemonic> {
  let summary = what # " along `axes`";
  let description = "`keep_dims = true` leaves them in, with size 1." # more #
      "\n\n```mlir\n%y = stan.reduce_" # mnemonic # " %x {axes = [2, 3]}\n```";
  let arguments = (ins Stan_Floats:$input, Stan_IndicesAttr:$axes,
      DefaultValuedOptionalAttr<BoolAttr, "false">:$keep_dims);
  let extraClassDefinition = syntaxDefinitions # [{
    ::mlir::RankedTensorType $cppClass::inferType(int64_t) {
      return detail::inferReducedType(*this, getAxes(), getKeepDims());
    }
  }];
}

def Stan_ReduceSumOp : Stan_Reduction<"sum", "The sum">;
def Stan_ReduceMeanOp : Stan_Reduction<"mean", "The mean">;
def Stan_ReduceMaxOp
    : Stan_Reduction<"max", "The maximum", " Ties share the gradient.">;
def Stan_ReduceMinOp
    : Stan_Reduction<"min", "The minimum", " Ties share the gradient.">;
def Stan_ReduceLogSumExpOp : Stan_Reduction<"log_sum_exp", "`log(sum(exp(x)))`">;

class Stan_Softmax<string mnemonic, string what, string formula>
    : Stan_Layer<mnemonic> {
  let summary = what # " along `axis`, which defaults to 1";
  let description = "```\ny = " # formula # "\n```\n\n```mlir\n%y = stan." #
                    mnemonic # " %logits {axis = -1}\n```";
  let arguments = (ins Stan_Floats:$input,
                       DefaultValuedOptionalAttr<Stan_IndexAttr, "1">:$axis);
}

def Stan_SoftmaxOp
    : Stan_Softmax<"softmax", "Probabilities", "exp(x) / sum(exp(x))">;
def Stan_LogSoftmaxOp
    : Stan_Softmax<"log_softmax", "Log-probabilities", "x - log(sum(exp(x)))">;

def Stan_MatmulOp : Stan_Layer<"matmul"> {
  let summary = "The matrix product, as in NumPy";
  let description = [{
    ```
    y[..., i, j] = sum over k of a[..., i, k] * b[..., k, j]
    ```

    The leading dimensions broadcast. A vector is a row on the left and a column
    on the right, and the result lacks that dimension. If either operand is a
    matrix, this is as fast as `stan.dense`.

    ```mlir
    %scores = stan.matmul %queries, %keys
    ```
  }];
  let arguments = (ins Stan_Floats:$lhs, Stan_Floats:$rhs);
}

#endif // STAN_DIALECT_STAN_ARITHMETIC_TD
