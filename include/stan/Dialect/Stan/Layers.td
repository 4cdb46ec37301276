//===- Layers.td - The model, its data and its layers ------*- tablegen -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_DIALECT_STAN_LAYERS_TD
#define STAN_DIALECT_STAN_LAYERS_TD

include "mlir/Interfaces/SideEffectInterfaces.td"
include "stan/Dialect/Stan/Attributes.td"
include "stan/Dialect/Stan/Interfaces.td"

def Stan_ModelOp : Op<Stan_Dialect, "model", [
    IsolatedFromAbove, NoRegionArguments, NoTerminator, SingleBlock,
    Stan_KnownAttributes]> {
  let summary = "A network, and perhaps how to train it";
  let description = [{
    The body has one `stan.input` and one `stan.output`. A layer takes its name
    from its result, or from a string after the op's name. `version` is that of
    the file format. `weights` names a safetensors file, relative to the model
    file, that training starts from. `defaults` is the revision of the defaults
    that a run was started with; see [models.md](models.md#a-runs-model). Passes
    set `target`, `sharding`, `fingerprint` and `probes`.

    ```mlir
    stan.model "linear" {
      stan.recipe {epochs = 5, lr = 0.1}
      %image = stan.input {shape = [784]}
      %fc = stan.dense "classifier/fc" %image {units = 10}
      stan.output %fc
    }
    ```
  }];
  let arguments = (ins StrAttr:$title,
                       DefaultValuedOptionalAttr<Stan_SizeAttr, "1">:$version,
                       OptionalAttr<StrAttr>:$weights,
                       OptionalAttr<Stan_TargetAttr>:$target,
                       OptionalAttr<StrAttr>:$fingerprint,
                       OptionalAttr<Stan_ShardingAttr>:$sharding,
                       OptionalAttr<ArrayAttr>:$probes,
                       OptionalAttr<Stan_SizeAttr>:$defaults);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$title attr-dict-with-keyword $region";
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    static constexpr int64_t FirstDefaults = 1;
    static constexpr int64_t LatestDefaults = 2;
    bool hasFirstDefaults() { return getDefaults() == FirstDefaults; }
  }];
}

def Stan_RecipeOp : Op<Stan_Dialect, "recipe", [HasParent<"ModelOp">]> {
  let summary = "Defaults for the flags of `stan train`";
  let description = [{
    A key is a flag's name with `_` for `-`: `epochs`, `steps`, `batch_size`,
    `seed`, `optimizer`, `lr`, `momentum`, `weight_decay`, `beta1`, `beta2`,
    `epsilon`, `l1_decay`, `clip_norm`, `schedule`, `lr_gamma`, `lr_power`,
    `lr_step`, `lr_milestones`, `lr_warmup`, `label_smoothing`, `average_decay`,
    `meprop`, `memo_warmup`, `memo_measure`, `memo_reuse`, `memo_threshold`,
    `memo_hard`, `memo_cooldown`, `mega_batch`, `split_seed`, and the booleans
    `no_shuffle` and `drop_last`.

    | `optimizer` | reads, besides `lr` and `weight_decay` |
    | --- | --- |
    | `sgd`, `nesterov`, `caffe-sgd`, `caffe-nesterov` | `momentum` |
    | `adam`, `adamw`, `caffe-adam` | `beta1`, `beta2`, `epsilon` |
    | `adagrad`, `caffe-adagrad` | `epsilon` |
    | `rmsprop` | `momentum`, `beta2`, `epsilon` |
    | `adadelta`, `caffe-adadelta`, `caffe-rmsprop` | `beta2`, `epsilon` |

    `beta2` is always the decay of the mean square: PyTorch's `alpha` and `rho`,
    and Caffe's `rms_decay`, Adam's `momentum2` and AdaDelta's `momentum`.
    `epsilon` is Caffe's `delta`. `l1_decay` is
    the factor of sign(w) in the gradient. `clip_norm` limits the norm of all
    gradients together. The `sigmoid` schedule is
    `lr / (1 + exp(-lr_gamma * (step - lr_step)))`.

    ```mlir
    stan.recipe {optimizer = "adam", lr = 1.0e-3, schedule = "cosine"}
    ```
  }];
  let assemblyFormat = "attr-dict";
  let hasVerifier = 1;
}

class Stan_Layer<string mnemonic, list<Trait> traits = []>
    : Stan_Op<mnemonic, !listconcat([Pure, Stan_Shaped], traits)> {
  let results = (outs Stan_Floats:$result);
}

//===----------------------------------------------------------------------===//
// Data and parameters
//===----------------------------------------------------------------------===//

def Stan_InputOp : Stan_Layer<"input"> {
  let summary = "A batch of samples";
  let description = [{
    `shape` is that of one sample. An image is [channels, height, width], or
    [height, width, channels] if its last size is at most 4 and its first is
    above 4. A stored value becomes `(value - mean) * scale`. If both are absent,
    they follow from the data, as data.md describes.

    - `mean`: a number, one for each channel, or `"channel"` or `"image"` to
      measure it on the training set, or `{file = "mean.binaryproto"}` for one
      of Caffe's mean images. The default is 0.
    - `scale`: a number, one for each channel, or `"std"` for the reciprocal of
      each channel's standard deviation. The default is 1/255 for bytes.
    - `bgr`: image files are read with blue first, as Caffe reads them.
      Arrays are never reordered.

    Images can be augmented in training, in this order:

    - `crop`: the [height, width] of the stored images, from which `shape` is
      cut at random, or from the centre in evaluation. `true` takes the size
      from the data.
    - `crop_padding`: the pixels of zeros, before normalisation, that are added
      to each side first.
    - `flip`: mirrors half of the images, left to right.
    - `cutout`: the side of a square that becomes 0, after normalisation.

    The draws depend on the seed, the sample and the epoch. `--stan-memoize`
    sets `steady`, which keeps them for a whole period.

    Targets that are images are cropped and mirrored with the input.
    `augment_targets` says whether they are images, where their shape does not;
    see [data.md](data.md#augmentation).

    With `test_flip = true`, evaluation also shows the net each image's mirror
    image. The prediction, and the first operand of each loss, is the mean of
    the two results. A result that is an image is mirrored back first.

    With `tokens = N`, a sample is a row of whole numbers below N.
    `split` says how text becomes them: by `"space"`, the default, or
    by `"character"`. See [sequences.md](sequences.md).

    ```mlir
    %image = stan.input {shape = [3, 32, 32], mean = "channel", scale = "std"}
    ```
  }];
  let arguments = (ins Stan_ShapeAttr:$shape, OptionalAttr<AnyAttr>:$mean,
      OptionalAttr<AnyAttr>:$scale,
      DefaultValuedOptionalAttr<BoolAttr, "false">:$bgr,
      OptionalAttr<AnyAttr>:$crop,
      OptionalAttr<Stan_SizeAttr>:$crop_padding,
      DefaultValuedOptionalAttr<BoolAttr, "false">:$flip,
      OptionalAttr<Stan_SizeAttr>:$cutout,
      DefaultValuedOptionalAttr<BoolAttr, "false">:$test_flip, UnitAttr:$steady,
      OptionalAttr<Stan_SizeAttr>:$tokens, OptionalAttr<StrAttr>:$split,
      OptionalAttr<BoolAttr>:$augment_targets);
  let extraClassDeclaration = [{
    /// The shape of a sample in the data, before it is cropped.
    ::llvm::SmallVector<int64_t> getStoredShape();
    /// Whether `crop` is `true`, and so still waits for the data's size.
    bool hasOpenCrop();
    /// Whether training draws random numbers for it.
    bool isAugmented();
    /// Whether training shifts its images, by `crop` or `crop_padding`.
    bool isShifted();
  }];
  let hasVerifier = 1;
}

def Stan_LabelsOp : Stan_Layer<"labels"> {
  let summary = "The class of each sample, counted from 0";
  let description = [{
    ```mlir
    %labels = stan.labels
    ```
  }];
  let results = (outs Stan_Integers:$result);
}

def Stan_TargetsOp : Stan_Layer<"targets"> {
  let summary = "The values that each sample should give";
  let description = [{
    `tokens` and `split` are as for `stan.input`. `padded` says whether token 0
    is padding in arrays; [sequences.md](sequences.md#padding) has the default.

    ```mlir
    %targets = stan.targets {shape = [3]}
    ```
  }];
  let arguments = (ins Stan_ShapeAttr:$shape,
      OptionalAttr<Stan_SizeAttr>:$tokens, OptionalAttr<StrAttr>:$split,
      OptionalAttr<BoolAttr>:$padded);
  let hasVerifier = 1;
}

def Stan_ParameterOp : Stan_Layer<"parameter", [Stan_Storage]> {
  let summary = "Trainable values";
  let description = [{
    At most one attribute gives the initial values, which are otherwise 0:

    - `constant`: that number;
    - `uniform`: uniform between plus and minus that number;
    - `normal`: normal, with that standard deviation.

    In place of a number, `uniform` and `normal` take the name of a variance:
    `"lecun"` (1 / fan-in), `"he"` (2 / fan-in) or `"glorot"`
    (2 / (fan-in + fan-out)). `lr_scale` and `decay_scale` multiply the rate and
    the weight decay. The compiler sets `stored_shape` when it regroups the
    dimensions of a parameter that must be saved as it was declared.

    `mean` is added to each initial value. With a `density` below 1, each is
    kept with that probability, and is otherwise 0.

    `l1` and `l2` add that times sign(w) and w to this parameter's gradient,
    beside any decay. `--set NAME.l1=X` and `--set NAME.l2=X` set them too.

    With `frozen = true` it has no gradient and no optimizer state, but is still
    loaded and saved. Constant tensors and running statistics are frozen.
    `--stan-average-weights` adds those that are the `average_of` another.
    `--stan-split-layers` gives one that the ranks share the number of its
    `whole_rows`; any more that the last ranks hold are zeros. An embedding's
    `padding_idx` becomes the `zero_row` of its weight, which starts at 0.

    ```mlir
    %gain = stan.parameter {shape = [16, 1, 1], constant = 1, decay_scale = 0}
    ```
  }];
  let arguments = (ins Stan_ShapeAttr:$shape,
      OptionalAttr<Stan_NumberAttr>:$constant, OptionalAttr<AnyAttr>:$uniform,
      OptionalAttr<AnyAttr>:$normal,
      DefaultValuedOptionalAttr<Stan_NumberAttr, "0">:$mean,
      DefaultValuedOptionalAttr<Stan_NumberAttr, "1">:$density,
      DefaultValuedOptionalAttr<Stan_NumberAttr, "1">:$lr_scale,
      DefaultValuedOptionalAttr<Stan_NumberAttr, "1">:$decay_scale,
      OptionalAttr<Stan_NumberAttr>:$l1, OptionalAttr<Stan_NumberAttr>:$l2,
      DefaultValuedOptionalAttr<BoolAttr, "false">:$frozen,
      OptionalAttr<Stan_ShapeAttr>:$stored_shape,
      OptionalAttr<StrAttr>:$average_of,
      OptionalAttr<Stan_SizeAttr>:$whole_rows,
      OptionalAttr<Stan_IndexAttr>:$zero_row);
  let hasVerifier = 1;
}

def Stan_ConstantOp : Stan_Layer<"constant"> {
  let summary = "One number";
  let description = [{
    ```mlir
    %half = stan.constant {value = 0.5}
    ```
  }];
  let arguments = (ins Stan_NumberAttr:$value);
}

def Stan_OutputOp : Stan_Op<"output", [HasParent<"ModelOp">]> {
  let summary = "The prediction, and the loss to minimise";
  let description = [{
    The loss has one value for each sample, and training minimises their mean.
    A model without one gets the loss that `--loss` names.

    ```mlir
    stan.output %logits, %loss
    ```
  }];
  let arguments = (ins Stan_Floats:$prediction, Optional<Stan_Floats>:$loss);
}

//===----------------------------------------------------------------------===//
// Layers with weights
//===----------------------------------------------------------------------===//

class Stan_WeightedLayer<string mnemonic, dag sizes> : Stan_Layer<mnemonic> {
  let arguments = !con(
      (ins Stan_Floats:$input, Variadic<Stan_Floats>:$parameters), sizes,
      (ins OptionalAttr<DictionaryAttr>:$weight, OptionalAttr<AnyAttr>:$bias,
           OptionalAttr<BoolAttr>:$memo, OptionalAttr<Stan_GuardAttr>:$guard,
           UnitAttr:$thinned));
  let hasVerifier = 1;
  code commonDeclarations = [{
    bool hasBias();
    ::llvm::SmallVector<int64_t> getWeightShape();
  }];
}

def Stan_ConvOp : Stan_WeightedLayer<"conv",
    (ins Stan_SizeAttr:$filters, Stan_PairAttr:$kernel,
         OptionalAttr<Stan_PairAttr>:$stride,
         OptionalAttr<Stan_PairAttr>:$dilation,
         OptionalAttr<Stan_PaddingAttr>:$padding,
         DefaultValuedOptionalAttr<Stan_SizeAttr, "1">:$groups)> {
  let summary = "1-D or 2-D convolution";
  let description = [{
    ```
    y[n, f, i, j] = bias[f] + sum over c, r, s of weight[f, c, r, s] *
        x[n, group(f) + c, i * stride + r * dilation - top,
                           j * stride + s * dilation - left]
    ```

    `stride`, `dilation` and `groups` default to 1; `groups` divides the channels
    and the filters. `padding` is `"valid"` (none, the default), `"same"` (the
    output is the input's size divided by the stride, rounded up, and an odd
    pixel goes below and to the right), `"full"` (every overlap), or numbers.

    An input of batch x channels x length makes it 1-D. The weight then has
    three dimensions, each size is one number, and a list of two paddings is
    [left, right].

    The layer makes `NAME.weight` and `NAME.bias`, initialised as PyTorch does.
    `weight` and `bias` take attributes of `stan.parameter` for them, and
    `bias = false` leaves the bias out. Or pass the two as operands.

    `memo = true` or `false` says whether `--memoize` guards the layer.
    `--stan-memoize` sets `guard`, and `--stan-meprop` sets `thinned`.

    ```mlir
    %conv1 = stan.conv %image {filters = 32, kernel = 5, padding = "same",
                               weight = {normal = "he"}, bias = {constant = 0}}
    ```
  }];
  let extraClassDeclaration = commonDeclarations # [{
    WindowAttr getWindow();
  }];
}

def Stan_ConvTransposeOp : Stan_Layer<"conv_transpose"> {
  let summary = "The transpose of a 1-D or 2-D convolution";
  let description = [{
    ```
    y[n, group(c) + f, i * stride + r * dilation - top,
                       j * stride + s * dilation - left] +=
        weight[c, f, r, s] * x[n, c, i, j]
    ```

    The attributes are those of `stan.conv`, so `padding` takes pixels away;
    `"same"` makes the output the input's size times the stride.
    `output_padding`, which is less than the stride or the dilation, adds pixels
    below and to the right.

    ```mlir
    %up = stan.conv_transpose %code {filters = 16, kernel = 3, stride = 2,
                                     padding = 1, output_padding = 1}
    ```
  }];
  let arguments = (ins Stan_Floats:$input, Variadic<Stan_Floats>:$parameters,
      Stan_SizeAttr:$filters, Stan_PairAttr:$kernel,
      OptionalAttr<Stan_PairAttr>:$stride,
      OptionalAttr<Stan_PairAttr>:$dilation,
      OptionalAttr<Stan_PaddingAttr>:$padding,
      OptionalAttr<Stan_MarginAttr>:$output_padding,
      DefaultValuedOptionalAttr<Stan_SizeAttr, "1">:$groups,
      OptionalAttr<DictionaryAttr>:$weight, OptionalAttr<AnyAttr>:$bias);
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    bool hasBias();
    ::llvm::SmallVector<int64_t> getWeightShape();
    /// Of the convolution from the result to the input.
    WindowAttr getWindow();
  }];
}

def Stan_DenseOp : Stan_WeightedLayer<"dense", (ins Stan_SizeAttr:$units)> {
  let summary = "Fully connected layer";
  let description = [{
    ```
    y[n, u] = bias[u] + sum over k of weight[u, k] * flatten(x)[n, k]
    ```

    `weight`, `bias`, `memo` and further operands are as for `stan.conv`.

    ```mlir
    %fc1 = stan.dense %pool2 {units = 500, memo = true}
    ```
  }];
  let extraClassDeclaration = commonDeclarations;
}

class Stan_Norm<string mnemonic, dag extra> : Stan_Layer<mnemonic> {
  let arguments = !con(
      (ins Stan_Floats:$input, Variadic<Stan_Floats>:$parameters), extra,
      (ins DefaultValuedOptionalAttr<Stan_NumberAttr, "1.0e-5">:$epsilon,
           OptionalAttr<AnyAttr>:$weight, OptionalAttr<AnyAttr>:$bias));
  let hasVerifier = 1;
}

def Stan_BatchNormOp : Stan_Norm<"batch_norm",
    (ins DefaultValuedOptionalAttr<Stan_NumberAttr, "0.1">:$momentum,
         DefaultValuedOptionalAttr<BoolAttr, "false">:$use_running,
         DefaultValuedOptionalAttr<BoolAttr, "false">:$use_batch,
         DefaultValuedOptionalAttr<BoolAttr, "false">:$debias)> {
  let summary = "Normalises each channel over the batch";
  let description = [{
    ```
    y = (x - mean) / sqrt(variance + epsilon) * weight + bias
    running = (1 - momentum) * running + momentum * statistic
    ```

    The input has 2 to 4 dimensions. Training uses the statistics of the batch,
    and updates the running mean and the running (unbiased) variance.
    Evaluation uses the running ones; with `use_running = true`, so does
    training, which then leaves them alone. With `use_batch = true`, evaluation
    uses those of the batch.

    `debias = true` is Caffe's average, in which the initial values have no
    part. It adds the parameter `NAME.running_count`, which starts at 0:

    ```
    count = (1 - momentum) * count + 1
    running = running + (statistic - running) / count
    ```

    The layer makes `NAME.running_mean`, `NAME.running_var`, `NAME.weight` and
    `NAME.bias`. `weight` and `bias` take `false`, or attributes of
    `stan.parameter`. Or pass operands in that order, each with a value for each
    channel: two frozen parameters, then perhaps a weight, then perhaps a bias.

    ```mlir
    %bn1 = stan.batch_norm %conv1
    ```
  }];
}

def Stan_LayerNormOp : Stan_Norm<"layer_norm",
    (ins DefaultValuedOptionalAttr<Stan_IndexAttr, "-1">:$axis)> {
  let summary = "Normalises over `axis` and the dimensions after it";
  let description = [{
    ```
    y = (x - mean) / sqrt(variance + epsilon) * weight + bias
    ```

    The layer makes `NAME.weight` and `NAME.bias`, in the shape of those
    dimensions. `weight` and `bias` take `false`, or attributes of
    `stan.parameter`. Or pass a weight and perhaps a bias as operands, which
    broadcast to the input.

    ```mlir
    %norm = stan.layer_norm %hidden {epsilon = 1.0e-6}
    ```
  }];
}

//===----------------------------------------------------------------------===//
// Layers without weights
//===----------------------------------------------------------------------===//

class Stan_Pool<string mnemonic, dag extra> : Stan_Layer<mnemonic> {
  let arguments = !con(
      (ins Stan_Floats:$input, Stan_PairAttr:$kernel,
           OptionalAttr<Stan_PairAttr>:$stride,
           OptionalAttr<Stan_PairAttr>:$dilation,
           OptionalAttr<Stan_PaddingAttr>:$padding,
           DefaultValuedOptionalAttr<BoolAttr, "false">:$ceil), extra);
  let extraClassDeclaration = [{
    WindowAttr getWindow();
  }];
}

def Stan_MaxPoolOp : Stan_Pool<"max_pool", (ins)> {
  let summary = "The largest value of each window";
  let description = [{
    `stride` defaults to `kernel`. `dilation`, `padding` and 1-D inputs are as
    for `stan.conv`. Padding never wins, and may leave no window empty.
    `ceil = true` rounds the output's size up, but adds no window that starts
    past the input. The first maximum in row-major order takes the gradient.

    ```mlir
    %pool1 = stan.max_pool %conv1 {kernel = 3, stride = 2, ceil = true}
    ```
  }];
}

def Stan_AvgPoolOp : Stan_Pool<"avg_pool",
    (ins DefaultValuedOptionalAttr<BoolAttr, "true">:$count_padding)> {
  let summary = "The mean of each window";
  let description = [{
    The window is as for `stan.max_pool`. The divisor counts the padding, unless
    `count_padding = false`, but never the overhang that `ceil` adds.

    ```mlir
    %pool2 = stan.avg_pool %relu2 {kernel = 2}
    ```
  }];
}

def Stan_LrnOp : Stan_Layer<"lrn"> {
  let summary = "Local response normalisation";
  let description = [{
    ```
    y = x * (k + alpha * (mean of x^2 over the window)) ^ -beta
    ```

    The window spans `size` channels, or `size` by `size` pixels if
    `within_channel = true`. It starts (size - 1) / 2 before x, rounded down, and
    what lies outside counts as zeros. `k` is positive. `--set NAME.alpha=X` and
    `--set NAME.beta=X` change those two without recompiling.

    ```mlir
    %norm1 = stan.lrn %relu1 {size = 3, alpha = 5.0e-5, within_channel = true}
    ```
  }];
  let arguments = (ins Stan_Floats:$input,
      DefaultValuedOptionalAttr<Stan_SizeAttr, "5">:$size,
      DefaultValuedOptionalAttr<Stan_NumberAttr, "1.0e-4">:$alpha,
      DefaultValuedOptionalAttr<Stan_NumberAttr, "0.75">:$beta,
      DefaultValuedOptionalAttr<Stan_NumberAttr, "1">:$k,
      DefaultValuedOptionalAttr<BoolAttr, "false">:$within_channel);
  let hasVerifier = 1;
}

def Stan_DropoutOp : Stan_Layer<"dropout"> {
  let summary = "Zeros at random, in training only";
  let description = [{
    A value becomes 0 with probability `rate`, and is otherwise divided by
    1 - `rate`. The mask depends on the seed, the layer's name, the sample and
    the epoch. `--stan-memoize` sets `steady`, which keeps it for a whole
    period. `--set NAME.rate=X` changes the rate without recompiling.

    ```mlir
    %drop1 = stan.dropout %relu1 {rate = 0.25}
    ```
  }];
  let arguments = (ins Stan_Floats:$input,
      DefaultValuedOptionalAttr<Stan_NumberAttr, "0.5">:$rate, UnitAttr:$steady);
  let hasVerifier = 1;
}

//===----------------------------------------------------------------------===//
// Losses. Each has a value for each sample; `stan.mul` and `stan.add` mix them.
//===----------------------------------------------------------------------===//

def Stan_CrossEntropyOp : Stan_Layer<"cross_entropy"> {
  let summary = "The loss of logits against labels";
  let description = [{
    ```
    loss[n] = -log(softmax(logits)[n, labels[n]])
    ```

    Any dimensions of the logits after the classes have size 1. In training, the
    recipe's `label_smoothing` is the share of the loss that is instead the mean
    of that expression over all classes.

    ```mlir
    %loss = stan.cross_entropy %logits, %labels
    ```
  }];
  let arguments = (ins Stan_Floats:$logits, Stan_Integers:$labels);
}

def Stan_SigmoidCrossEntropyOp : Stan_Layer<"sigmoid_cross_entropy"> {
  let summary = "The loss of logits against probabilities";
  let description = [{
    ```
    loss[n] = mean over k of (softplus(logits[n, k]) - logits[n, k] * target[n, k])
    ```

    ```mlir
    %loss = stan.sigmoid_cross_entropy %logits, %targets
    ```
  }];
  let arguments = (ins Stan_Floats:$logits, Stan_Floats:$target);
}

def Stan_SquaredErrorOp : Stan_Layer<"squared_error"> {
  let summary = "The mean squared difference of each sample";
  let description = [{
    ```
    loss[n] = mean over k of (prediction[n, k] - target[n, k])^2
    ```

    Labels as the target stand for rows with a single 1.

    ```mlir
    %loss = stan.squared_error %prediction, %targets
    ```
  }];
  let arguments = (ins Stan_Floats:$prediction,
      AnyTypeOf<[Stan_Floats, Stan_Integers], "floats or labels">:$target);
}

#endif // STAN_DIALECT_STAN_LAYERS_TD
