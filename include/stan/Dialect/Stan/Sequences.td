//===- Sequences.td - Layers on tokens and sequences -------*- tablegen -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_DIALECT_STAN_SEQUENCES_TD
#define STAN_DIALECT_STAN_SEQUENCES_TD

include "stan/Dialect/Stan/Layers.td"

def Stan_PreviousOp : Stan_Layer<"previous"> {
  let summary = "The token before each one, and 1, the start, before the first";
  let description = [{
    This is what a decoder is shown while it learns to predict the targets.

    ```mlir
    %shown = stan.previous %targets
    ```
  }];
  let arguments = (ins Stan_Floats:$tokens);
}

def Stan_LengthsOp : Stan_Layer<"lengths"> {
  let summary = "How many tokens each sample has before its closing padding";
  let description = [{
    ```mlir
    %lengths = stan.lengths %source
    ```
  }];
  let arguments = (ins Stan_Floats:$tokens);
}

def Stan_EmbeddingOp : Stan_Layer<"embedding"> {
  let summary = "A learnt vector for each token";
  let description = [{
    ```
    y[n, t, u] = weight[tokens[n, t], u]
    ```

    The layer makes `NAME.weight`, with a row for each token, drawn from the
    standard normal. `weight` and a further operand are as for `stan.conv`.

    The row `padding_idx` gets no gradient from this layer, and starts at 0 if
    the layer makes the weight. A negative one counts from the end.

    ```mlir
    %vectors = stan.embedding %source {units = 256}
    ```
  }];
  let arguments = (ins Stan_Floats:$tokens, Variadic<Stan_Floats>:$parameters,
                       Stan_SizeAttr:$units, OptionalAttr<DictionaryAttr>:$weight,
                       OptionalAttr<Stan_IndexAttr>:$padding_idx);
  let extraClassDeclaration = [{
    /// `padding_idx`, counted from the first row.
    std::optional<int64_t> getPaddingRow();
  }];
  let hasVerifier = 1;
}

def Stan_LinearOp : Stan_Layer<"linear"> {
  let summary = "A fully connected layer for each step of a sequence";
  let description = [{
    ```
    y[n, t, u] = bias[u] + sum over k of weight[u, k] * x[n, t, k]
    ```

    `weight`, `bias` and further operands are as for `stan.conv`.

    ```mlir
    %logits = stan.linear %mixed {units = 64}
    ```
  }];
  let arguments = (ins Stan_Floats:$input, Variadic<Stan_Floats>:$parameters,
                       Stan_SizeAttr:$units, OptionalAttr<DictionaryAttr>:$weight,
                       OptionalAttr<AnyAttr>:$bias);
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    ::llvm::SmallVector<int64_t> getWeightShape();
  }];
}

class Stan_RecurrentLayer<string mnemonic> : Stan_Layer<mnemonic> {
  let arguments = (ins Stan_Floats:$input, Variadic<Stan_Floats>:$others,
      Stan_SizeAttr:$units,
      DefaultValuedOptionalAttr<BoolAttr, "false">:$reverse,
      OptionalAttr<DictionaryAttr>:$weight_ih,
      OptionalAttr<DictionaryAttr>:$weight_hh,
      OptionalAttr<DictionaryAttr>:$bias_ih,
      OptionalAttr<DictionaryAttr>:$bias_hh);
  let hasVerifier = 1;
}

def Stan_LstmOp : Stan_RecurrentLayer<"lstm"> {
  let summary = "Long short-term memory, as in PyTorch";
  let description = [{
    ```
    i, f, g, o = weight_ih * x[t] + bias_ih + weight_hh * h + bias_hh
    c = sigmoid(f) * c + sigmoid(i) * tanh(g)
    y[t] = h = sigmoid(o) * tanh(c)
    ```

    The input is batch x time x features. These may follow it, in this order:

    - a `stan.lengths`. Past its length a sample gives 0, and its state stays;
    - the first h and c, each batch x `units`, which are otherwise 0;
    - the four parameters: `weight_ih`, `weight_hh`, `bias_ih` and `bias_hh`.
      Otherwise the layer makes them, and the attributes of those names take
      attributes of `stan.parameter`.

    With `reverse = true` it reads each sample from its last step to its first.
    A bidirectional layer is one of each, joined by `stan.concat {axis = 2}`.

    ```mlir
    %decoder = stan.lstm %vectors, %lengths, %h, %c {units = 256}
    ```
  }];
}

def Stan_GruOp : Stan_RecurrentLayer<"gru"> {
  let summary = "Gated recurrent unit, as in PyTorch";
  let description = [{
    ```
    r1, z1, n1 = weight_ih * x[t] + bias_ih
    r2, z2, n2 = weight_hh * h + bias_hh
    z = sigmoid(z1 + z2)
    y[t] = h = z * h + (1 - z) * tanh(n1 + sigmoid(r1 + r2) * n2)
    ```

    The rest is as for `stan.lstm`, but the state is h alone.

    ```mlir
    %encoder = stan.gru %vectors, %lengths {units = 128, reverse = true}
    ```
  }];
}

def Stan_LastHiddenOp : Stan_Layer<"last_hidden"> {
  let summary = "The h that a `stan.lstm` or `stan.gru` ends with";
  let description = [{
    ```mlir
    %h = stan.last_hidden %encoder
    ```
  }];
  let arguments = (ins Stan_Floats:$layer);
}

def Stan_LastCellOp : Stan_Layer<"last_cell"> {
  let summary = "The c that a `stan.lstm` ends with";
  let description = [{
    ```mlir
    %c = stan.last_cell %encoder
    ```
  }];
  let arguments = (ins Stan_Floats:$layer);
}

def Stan_AttentionOp : Stan_Layer<"attention"> {
  let summary = "Dot-product attention";
  let description = [{
    ```
    share[n, t, s] = softmax over s of (scale * query[n, t] . key[n, s])
    y[n, t] = sum over s of share[n, t, s] * value[n, s]
    ```

    All three are batch x time x features. Each of `heads` does this with its
    own equal run of the features. `scale` defaults to 1 / sqrt(a head's
    features of the query). A `stan.lengths` as the fourth operand leaves out
    the keys past it, and `causal = true` those with s > t. A query that is left
    no key gives 0.

    ```mlir
    %context = stan.attention %decoder, %encoder, %encoder, %lengths {scale = 1}
    ```
  }];
  let arguments = (ins Stan_Floats:$query, Stan_Floats:$key, Stan_Floats:$value,
      Optional<Stan_Floats>:$lengths,
      DefaultValuedOptionalAttr<Stan_SizeAttr, "1">:$heads,
      OptionalAttr<Stan_NumberAttr>:$scale,
      DefaultValuedOptionalAttr<BoolAttr, "false">:$causal);
}

def Stan_SequenceCrossEntropyOp : Stan_Layer<"sequence_cross_entropy"> {
  let summary = "The loss of logits against tokens, less the padding";
  let description = [{
    ```
    loss[n] = sum over the t that are not padding of
                  -log(softmax(logits[n, t])[tokens[n, t]])
              / the batch's mean number of such tokens
    ```

    So the batch's mean is that over its tokens, as with PyTorch's
    `ignore_index`. [sequences.md](sequences.md#padding) says when token 0 is
    padding. `label_smoothing` applies. A sample counts as correct if the
    largest logit is the right one for each of its tokens.

    ```mlir
    %loss = stan.sequence_cross_entropy %logits, %targets
    ```
  }];
  let arguments = (ins Stan_Floats:$logits, Stan_Floats:$tokens);
}

#endif // STAN_DIALECT_STAN_SEQUENCES_TD
