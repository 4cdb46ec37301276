// --stan-choose-algorithms gives each product a method. The cost model picks
// tile sizes and settles close calls, so neither is checked here.

// DEFINE: %{before} = --stan-infer-shapes --stan-expand-layers --stan-differentiate --stan-apply-optimizer
// DEFINE: %{cuda} = stan-opt %s --stan-set-target=device=cuda %{before}
// DEFINE: %{cpu} = stan-opt %s --stan-set-target=device=cpu %{before}

stan.model "m" {
  stan.recipe {batch_size = 100}
  %x = stan.input {shape = [16, 16, 16]}
  %small = stan.conv %x {filters = 256, kernel = 1}
  %pool = stan.max_pool %small {kernel = 4}
  %large = stan.conv %pool {filters = 256, kernel = 3}
  %grouped = stan.conv %large {filters = 256, kernel = 1, groups = 256}
  %fc = stan.dense %grouped {units = 512}
  stan.output %fc
}

// A GPU's products go to the tensor cores, unless a group is narrower than the
// lanes. No library is called unless the target allows it.
// RUN: %{cuda} --stan-choose-algorithms | FileCheck %s --check-prefix=CUDA --implicit-check-not="{{cudnn|cublas}}"
// CUDA: %small = stan.product {{.*}}algorithm<{{tiled|resident}} [
// CUDA: %large = stan.product {{.*}}algorithm<tiled [
// CUDA: %grouped = stan.product {{.*}}algorithm<direct>
// CUDA: %fc = stan.product {{.*}}algorithm<tiled [

// A small weight gradient would leave most of the device idle, so it is split
// along the batch, and the parts are added in a fixed order.
// RUN: %{cuda} --stan-choose-algorithms | FileCheck %s --check-prefix=SPLIT
// RUN: %{cpu} --stan-choose-algorithms | FileCheck %s --check-prefix=SPLIT
// SPLIT:      %small.bias.grad.parts = stan.{{reduce|tally}} {{.*}} -> tensor<{{[0-9]+}}x256xf32>
// SPLIT-NEXT: %small.bias.grad = stan.reduce %small.bias.grad.parts
// SPLIT:      %small.weight.grad.parts = stan.product {{.*}} -> tensor<{{[0-9]+}}x256x16x1x1xf32>
// SPLIT-NEXT: %small.weight.grad = stan.reduce %small.weight.grad.parts

// `algorithm` is used wherever it applies. The 1.2 MB of `large` do not fit in
// shared memory, so it falls back.
// RUN: %{cuda} --stan-choose-algorithms=algorithm=resident | FileCheck %s --check-prefix=RESIDENT
// RESIDENT: %small = stan.product {{.*}}algorithm<resident [
// RESIDENT: %large = stan.product {{.*}}algorithm<tiled [
// RUN: %{cuda} --stan-choose-algorithms=algorithm=sparse 2>&1 | FileCheck %s --check-prefix=UNUSED
// UNUSED: warning: the algorithm 'sparse' suits none of this model's products

// A large weight is not split into a part for each sample.
// RUN: %{cuda} --stan-choose-algorithms=algorithm=direct | FileCheck %s --check-prefix=DIRECT
// DIRECT: %large.weight.grad.parts = stan.product {{.*}} -> tensor<13x256x256x3x3xf32>

// RUN: stan-opt %s --stan-set-target="device=cuda libraries" %{before} --stan-choose-algorithms=algorithm=library \
// RUN:   | FileCheck %s --check-prefix=LIBRARY
// LIBRARY: %large = stan.product {{.*}}algorithm<cudnn>
// LIBRARY: %fc = stan.product {{.*}}algorithm<cublas>

// RUN: %{cpu} --stan-choose-algorithms | FileCheck %s --check-prefix=CPU
// CPU: %large = stan.product {{.*}}algorithm<blocked>
// CPU: %grouped = stan.product {{.*}}algorithm<direct>
// CPU: %fc = stan.product {{.*}}algorithm<blocked>

// In bf16 a CPU packs pairs, unless there is too little to fill the tiles.
// DEFINE: %{bf16} = stan-opt %s --stan-set-target="device=cpu precision=bf16"
// RUN: %{bf16} %{before} --stan-choose-algorithms | FileCheck %s --check-prefix=PAIRED
// PAIRED: %large = stan.product {{.*}}algorithm<paired>
// PAIRED: %fc = stan.product {{.*}}algorithm<paired>
// RUN: %{bf16} --stan-infer-shapes=batch-size=4 %{before} --stan-choose-algorithms | FileCheck %s --check-prefix=FEW
// FEW: %large = stan.product {{.*}}algorithm<paired>
// FEW: %fc = stan.product {{.*}}algorithm<blocked>

// A guarded product is a warp for each output, which can skip it, or a dense
// tile followed by a select.
// RUN: stan-opt %s --stan-memoize=layers=large --stan-set-target=device=cuda %{before} -o %t
// RUN: stan-opt %t --stan-choose-algorithms=memo-lowering=warp | FileCheck %s --check-prefix=WARP
// RUN: stan-opt %t --stan-choose-algorithms=memo-lowering=select | FileCheck %s --check-prefix=SELECT
// WARP:   = stan.product {{.*}}, %large.weight {algorithm = #stan.algorithm<direct>, {{.*}}role = #stan.role<forward>
// WARP:   stan.reuse
// SELECT: = stan.product {{.*}}, %large.weight {algorithm = #stan.algorithm<tiled [{{.*}}]>, {{.*}}role = #stan.role<forward>
// SELECT: stan.reuse
