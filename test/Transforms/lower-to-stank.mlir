// --stan-lower-to-stank gives each tensor that crosses stages a buffer with a
// layout, and each stage scalar code.

// DEFINE: %{before} = --stan-infer-shapes --stan-expand-layers --stan-differentiate --stan-apply-optimizer
// DEFINE: %{after} = --stan-fuse --stan-lower-to-stank

stan.model "m" {
  stan.recipe {batch_size = 4}
  %x = stan.input {shape = [3, 8, 8]}
  %conv = stan.conv %x {filters = 20, kernel = 3}
  %relu = stan.relu %conv
  %fc = stan.dense %relu {units = 10}
  stan.output %fc
}

// On a GPU, channels are innermost and padded. Products read bf16 copies of the
// fp32 weights, which `prepare` makes and each update refreshes. The first
// convolution has had its kernel's rows made channels.
// RUN: stan-opt %s --stan-set-target=device=cuda %{before} --stan-choose-algorithms=algorithm=tiled %{after} \
// RUN:   | FileCheck %s --check-prefix=CUDA
// CUDA:       %conv.weight = stank.buffer {{.*}}<state, f32, <20x9x1x3, lanes 1, pitch 16>>
// CUDA:       %conv.weight.bf16 = stank.buffer {{.*}}<state, bf16, <20x9x1x3, lanes 1, pitch 16>>
// CUDA-LABEL: stank.step "prepare"
// CUDA:         stank.store %{{.*}}, %conv.weight.bf16[
// CUDA-LABEL: stank.step "train"
// CUDA:         %relu = stank.buffer "relu" : !stank.buffer<arena, bf16, <4x20x6x6, lanes 1, pitch 24>>
// CUDA:         stank.product "conv" <forward> %{{.*}}, %conv.weight.bf16
// CUDA-NEXT:    ^bb0(%[[DOT:.*]]: f32, %{{.*}}: i32, %[[FILTER:.*]]: i32, %{{.*}}: i32, %{{.*}}: i32):
// CUDA-NEXT:      %[[BIAS:.*]] = stank.load %conv.bias[%[[FILTER]]]
// CUDA-NEXT:      arith.addf %[[DOT]], %[[BIAS]]
// CUDA:           stank.store %{{.*}}, %relu[
// CUDA:           stank.store %[[NEW:.*]], %conv.weight[
// CUDA:           stank.store %[[NEW]], %conv.weight.bf16[

// On a CPU all is fp32, and the filters are innermost in a weight.
// RUN: stan-opt %s --stan-set-target=device=cpu %{before} --stan-choose-algorithms %{after} \
// RUN:   | FileCheck %s --check-prefix=CPU --implicit-check-not=bf16
// CPU: %conv.weight = stank.buffer {{.*}}<state, f32, <20x3x3x3, lanes 0, pitch 32>>
// CPU: stank.product "conv" <forward> %{{.*}}, %conv.weight ->

// A library has no epilogue, so the bias and the activation follow as a map.
// RUN: stan-opt %s --stan-set-target="device=cuda libraries" %{before} --stan-choose-algorithms=algorithm=library \
// RUN:   %{after} | FileCheck %s --check-prefix=LIBRARY
// LIBRARY:      stank.call "conv" <forward>
// LIBRARY:      stank.map "conv" {{.*}}with the bias, relu
// LIBRARY-NOT:  summary =
// LIBRARY:        stank.load %conv.bias[

// A direct product is a reduction, and its guard skips the terms.
// RUN: stan-opt %s --stan-memoize --stan-set-target=device=cuda %{before} \
// RUN:   --stan-choose-algorithms=memo-lowering=warp %{after} | FileCheck %s --check-prefix=WARP
// WARP:     stank.reduce "conv" <sum> {{.*}}with conv.recall, the guard
// WARP-NOT: summary =
// WARP:     } skip {
// WARP-NOT: summary =
// WARP:       stank.load %conv.entries[

// The limit on a buffer counts its padding.
// RUN: not stan-opt %s --stan-pipeline="device=cuda batch-size=2700000" 2>&1 | FileCheck %s --check-prefix=LIMIT
// LIMIT: error: '{{.*}}' has over 2^31 elements once its channels are padded; try a smaller --batch-size
