//===- Shaping.td - Ops that move elements about -----------*- tablegen -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// These are ops of a model file. A negative axis counts from the end. The batch
// may move, or share a dimension, but not be cut or extended.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_DIALECT_STAN_SHAPING_TD
#define STAN_DIALECT_STAN_SHAPING_TD

include "stan/Dialect/Stan/Layers.td"

def Stan_FlattenOp : Stan_Layer<"flatten"> {
  let summary = "Each sample as one row, in row-major order";
  let description = [{
    ```mlir
    %flat = stan.flatten %pool2
    ```
  }];
  let arguments = (ins Stan_Floats:$input);
}

def Stan_ReshapeOp : Stan_Layer<"reshape", [Stan_View, Stan_Differentiable]> {
  let summary = "The same elements, in the same row-major order";
  let description = [{
    In `shape`, 0 stands for the batch size, and one -1 for whatever is left.

    ```mlir
    %image = stan.reshape %row {shape = [0, -1, 7, 7]}
    ```
  }];
  let arguments = (ins Stan_Floats:$input, Stan_IndicesAttr:$shape);
}

def Stan_TransposeOp
    : Stan_Layer<"transpose", [Stan_View, Stan_Differentiable]> {
  let summary = "Dimension i of the result is dimension `order[i]` of the input";
  let description = [{
    ```mlir
    %channels_last = stan.transpose %image {order = [0, 2, 3, 1]}
    ```
  }];
  let arguments = (ins Stan_Floats:$input, Stan_IndicesAttr:$order);
}

def Stan_ConcatOp : Stan_Layer<"concat"> {
  let summary = "Joins tensors along `axis`, which defaults to 1";
  let description = [{
    ```mlir
    %mixed = stan.concat %branch1, %branch2, %branch3
    ```
  }];
  let arguments = (ins Variadic<Stan_Floats>:$inputs,
                       DefaultValuedOptionalAttr<Stan_IndexAttr, "1">:$axis);
}

def Stan_SliceOp : Stan_Layer<"slice"> {
  let summary = "Python's `start:stop:step` along `axis`, which defaults to 1";
  let description = [{
    Each of the three may be negative or left out. The result may not be empty.

    ```mlir
    %mirrored = stan.slice %image {axis = 3, step = -1}
    ```
  }];
  let arguments = (ins Stan_Floats:$input,
                       DefaultValuedOptionalAttr<Stan_IndexAttr, "1">:$axis,
                       OptionalAttr<Stan_IndexAttr>:$start,
                       OptionalAttr<Stan_IndexAttr>:$stop,
                       DefaultValuedOptionalAttr<Stan_IndexAttr, "1">:$step);
  let extraClassDeclaration = [{
    /// The first index that is taken, and how many are.
    std::pair<int64_t, int64_t> getRange();
  }];
}

def Stan_PadOp : Stan_Layer<"pad"> {
  let summary = "Adds elements before and after the last dimensions";
  let description = [{
    `before` and `after` have a count, 0 or more, for each of those dimensions.
    `mode` says what is added:

    - `"constant"`, the default: `value`, which defaults to 0;
    - `"reflect"`: a mirror image that does not repeat the edge, and so is
      shorter than the input;
    - `"edge"`: the nearest element.

    ```mlir
    %padded = stan.pad %image {before = [1, 1], after = [2, 2], mode = "edge"}
    ```
  }];
  let arguments = (ins Stan_Floats:$input, Stan_IndicesAttr:$before,
      Stan_IndicesAttr:$after,
      DefaultValuedOptionalStrAttr<StrAttr, "constant">:$mode,
      OptionalAttr<Stan_NumberAttr>:$value);
  let hasVerifier = 1;
}

#endif // STAN_DIALECT_STAN_SHAPING_TD
