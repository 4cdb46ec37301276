// --stan-augment changes the attributes of `stan.input`, which then expands to
// one view.

// RUN: split-file %s %t

// RUN: stan-opt %t/crops.mlir --stan-augment="crop-padding=2 flip=0 stored-size=10,12" \
// RUN:   | FileCheck %s --check-prefix=SET
// SET: stan.input {crop = [10, 12], crop_padding = 2, cutout = 3, shape = [3, 8, 8]}

// The data and the mean have the stored size. Samples are found by their rows,
// and draws are keyed by their ids. The amounts are feeds.
// RUN: stan-opt %t/crops.mlir --stan-augment="crop-padding=2 stored-size=10,12" \
// RUN:   --stan-infer-shapes --stan-expand-layers | FileCheck %s
// CHECK-DAG: %x = stan.table {{.*}} : tensor<?x3x10x12xf32>
// CHECK-DAG: %input_shift = stan.variable {{.*}} : tensor<3x10x12xf32>
// CHECK-DAG: %[[PADDING:x.crop_padding]] = stan.feed {value = 2.0
// CHECK-DAG: %[[CUTOUT:x.cutout]] = stan.feed {value = 3.0
// CHECK: stan.step "train"
// CHECK: stan.gather %x, %sample_rows
// CHECK: %[[DRAWS:.*]] = stan.random %epoch_key, %sample_ids
// CHECK: stan.augment {{.*}}, %[[PADDING]], %[[CUTOUT]], %[[DRAWS]] {flip}
// CHECK: stan.step "evaluate"
// CHECK-NOT: stan.random
// CHECK: stan.augment {{[^{]*}} -> tensor<64x3x8x8xf32>

// It takes no stage of its own.
// RUN: stan-opt %t/crops.mlir --stan-set-target=device=cuda --stan-infer-shapes \
// RUN:   --stan-expand-layers --stan-differentiate --stan-apply-optimizer \
// RUN:   --stan-choose-algorithms --stan-fuse | FileCheck %s --check-prefix=FUSED
// FUSED: stan.gather %x
// FUSED-NOT: stan.stage
// FUSED: stan.augment

// An entry is only right for the crop that it was measured on.
// RUN: stan-opt %t/crops.mlir --stan-memoize --stan-infer-shapes --stan-expand-layers \
// RUN:   | FileCheck %s --check-prefix=GUARDED --implicit-check-not=epoch_key
// GUARDED: stan.random %period_key

// Another amount gives the same kernels.
// RUN: stan-opt %t/crops.mlir --stan-augment=cutout=5 --stan-pipeline | stan-translate --to-cpp \
// RUN:   | sed '/"version"/,$d' > %t/five.cpp
// RUN: stan-opt %t/crops.mlir --stan-pipeline | stan-translate --to-cpp \
// RUN:   | sed '/"version"/,$d' | diff - %t/five.cpp

// RUN: not stan-opt %t/crops.mlir --stan-augment=stored-size=7,12 2>&1 | FileCheck %s --check-prefix=SMALL
// SMALL: error: 'x' cannot crop 3x8x8 from images of 3x7x12
// RUN: not stan-opt %t/crops.mlir --stan-augment=crop-padding=9 2>&1 | FileCheck %s --check-prefix=FAR
// FAR: error: 'x' has a 'crop_padding' of 9 pixels, which is more than its images' 8
// RUN: not stan-opt %t/flat.mlir --stan-augment=flip=1 2>&1 | FileCheck %s --check-prefix=FLAT
// FLAT: error: 'x' has the shape 784, but only images can be augmented
// RUN: not stan-opt %t/word.mlir 2>&1 | FileCheck %s --check-prefix=WORD
// WORD: error: 'x' needs 'crop' to be true, or the [height, width] of the stored images

//--- crops.mlir
stan.model "m" {
  %x = stan.input {shape = [3, 8, 8], crop = true, flip = true, cutout = 3}
  %conv = stan.conv %x {filters = 4, kernel = 8}
  %flat = stan.flatten %conv
  stan.output %flat
}

//--- flat.mlir
stan.model "m" {
  %x = stan.input {shape = [784]}
  stan.output %x
}

//--- word.mlir
stan.model "m" {
  %x = stan.input {shape = [3, 8, 8], crop = "random"}
  stan.output %x
}
