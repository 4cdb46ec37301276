//===- SequencePrimitives.td - Lookups and recurrences -----*- tablegen -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_DIALECT_STAN_SEQUENCEPRIMITIVES_TD
#define STAN_DIALECT_STAN_SEQUENCEPRIMITIVES_TD

include "stan/Dialect/Stan/Primitives.td"

def Stan_IotaOp : Stan_Primitive<"iota", [Stan_View]> {
  let summary = "`result[i] = i`";
  let results = (outs 1DTensorOf<[F32]>:$result);
}

def Stan_LookupOp : Stan_ViewOp<"lookup", [Stan_Differentiable]> {
  let summary = "`result[n, c, 0, t] = table[tokens[n, t], c, 0, 0]`";
  let arguments = (ins 4DTensorOf<[F32]>:$table, 2DTensorOf<[F32]>:$tokens);
}

def Stan_SumByTokenOp : Stan_Anchor<"sum_by_token"> {
  let summary = "The gradient of a `stan.lookup`'s table";
  let description = [{
    `result[r, c, 0, 0]` sums `input[n, c, 0, t]` where `tokens[n, t]` is r, in
    the order of n and t.
  }];
  let arguments = (ins 4DTensorOf<[F32]>:$input, 2DTensorOf<[F32]>:$tokens);
}

class Stan_Recurrence<string mnemonic, dag own, list<Trait> traits = []>
    : Stan_Anchor<mnemonic, traits> {
  let arguments = !con(
      (ins 4DTensorOf<[F32]>:$weights, 1DTensorOf<[F32]>:$lengths,
           2DTensorOf<[F32]>:$first_hidden, 2DTensorOf<[F32]>:$first_carry,
           4DTensorOf<[F32]>:$inputs), own,
      (ins Stan_CellAttr:$cell, UnitAttr:$reverse,
           OptionalAttr<Stan_AlgorithmAttr>:$algorithm,
           OptionalAttr<StrAttr>:$reason));
}

def Stan_RecurOp : Stan_Recurrence<"recur", (ins),
    [DeclareOpInterfaceMethods<Stan_JointGradientRule>]> {
  let summary = "Takes each sample's cells through its steps";
  let description = [{
    Sequences are [batch, features, 1, time], and the units a multiple of 32.
    At each time below the sample's length, `sums = inputs + weights * hidden`
    has four runs of units, from which the `cell` makes the next state:

    - `lstm`: they are i, f, g and o, and the carry is c;
    - `gru`: they are r1 + r2, z1 + z2, n1 and n2, and the carry is h again.

    `saved` is nothing, or for each step its sums and the carry and hidden state
    before it. At other times, all sequences are 0.
  }];
  let results = (outs 2DTensorOf<[F32]>:$hidden, 2DTensorOf<[F32]>:$carry,
                      4DTensorOf<[F32]>:$outputs,
                      Variadic<4DTensorOf<[F32]>>:$saved);
  let extraClassDeclaration = [{
    static constexpr int64_t NumGates = 4;
    static constexpr int64_t UnitMultiple = 32;
  }];
}

def Stan_RecurGradOp : Stan_Recurrence<"recur_grad",
    (ins 4DTensorOf<[F32]>:$carries, 4DTensorOf<[F32]>:$output_gradients)> {
  let summary = "The gradients of a `stan.recur`'s first state and sums";
  let description = [{
    `weights` is transposed, `inputs` and `carries` are the saved sums and
    carries, and the first state is the gradient of the last.
  }];
  let results = (outs 2DTensorOf<[F32]>:$hidden, 2DTensorOf<[F32]>:$carry,
                      4DTensorOf<[F32]>:$sums);
}

#endif // STAN_DIALECT_STAN_SEQUENCEPRIMITIVES_TD
