// The shape of each layer's result.

// RUN: stan-opt %s --stan-infer-shapes=batch-size=2 2>/dev/null | FileCheck %s

// CHECK-LABEL: stan.model "convolution"
stan.model "convolution" {
  %x = stan.input {shape = [4, 11, 8]}
  // CHECK: %valid = {{.*}} tensor<2x6x9x6xf32>{{$}}
  %valid = stan.conv %x {filters = 6, kernel = 3}
  // CHECK: %full = {{.*}} tensor<2x6x13x9xf32>{{$}}
  %full = stan.conv %x {filters = 6, kernel = [3, 2], padding = "full"}
  // CHECK: %same = {{.*}} tensor<2x6x11x8xf32>{{$}}
  %same = stan.conv %x {filters = 6, kernel = 4, padding = "same"}
  // CHECK: %strided = {{.*}} tensor<2x6x6x4xf32>{{$}}
  %strided = stan.conv %x {filters = 6, kernel = 3, stride = 2, padding = "same"}
  // CHECK: %dilated = {{.*}} tensor<2x6x7x2xf32>{{$}}
  %dilated = stan.conv %x {filters = 6, kernel = 3, dilation = [2, 3]}
  // CHECK: %grouped = {{.*}} tensor<2x6x11x8xf32>{{$}}
  %grouped = stan.conv %x {filters = 6, kernel = 1, groups = 2}

  // Padding is one number, [vertical, horizontal] or [top, left, bottom, right].
  // CHECK: %one = {{.*}} tensor<2x1x13x10xf32>{{$}}
  %one = stan.conv %x {filters = 1, kernel = 1, padding = 1}
  // CHECK: %two = {{.*}} tensor<2x1x13x12xf32>{{$}}
  %two = stan.conv %x {filters = 1, kernel = 1, padding = [1, 2]}
  // CHECK: %four = {{.*}} tensor<2x1x16x18xf32>{{$}}
  %four = stan.conv %x {filters = 1, kernel = 1, padding = [1, 2, 4, 8]}
  %fc = stan.dense %x {units = 2}
  stan.output %fc
}

// CHECK-LABEL: stan.model "pooling"
stan.model "pooling" {
  %x = stan.input {shape = [3, 8, 5]}
  // CHECK: %floor = {{.*}} tensor<2x3x4x2xf32>{{$}}
  %floor = stan.max_pool %x {kernel = 2}
  // CHECK: %ceil = {{.*}} tensor<2x3x4x2xf32>{{$}}
  %ceil = stan.max_pool %x {kernel = 3, stride = 2, ceil = true}
  // CHECK: %overlapping = {{.*}} tensor<2x3x8x5xf32>{{$}}
  %overlapping = stan.avg_pool %x {kernel = 3, stride = 1, padding = 1}

  // A fourth column would start in the padding, so `ceil` does not add it.
  // CHECK: %padded = {{.*}} tensor<2x3x5x3xf32>{{$}}
  %padded = stan.avg_pool %x {kernel = 2, padding = 1, ceil = true}
  %fc = stan.dense %x {units = 2}
  stan.output %fc
}

// CHECK-LABEL: stan.model "others"
stan.model "others" {
  %x = stan.input {shape = [3, 4, 5]}
  // CHECK: %dense = {{.*}} tensor<2x7xf32>{{$}}
  %dense = stan.dense %x {units = 7}
  // CHECK: %flat = {{.*}} tensor<2x60xf32>{{$}}
  %flat = stan.flatten %x
  // CHECK: %lrn = {{.*}} tensor<2x3x4x5xf32>{{$}}
  %lrn = stan.lrn %x
  // CHECK: %drop = {{.*}} tensor<2x3x4x5xf32>{{$}}
  %drop = stan.dropout %x
  // CHECK: %softmax = {{.*}} tensor<2x3x4x5xf32>{{$}}
  %softmax = stan.softmax %x
  // CHECK: %error = {{.*}} tensor<2xf32>{{$}}
  %error = stan.squared_error %x, %lrn

  // Arithmetic broadcasts as in NumPy.
  // CHECK: %gain = {{.*}} tensor<3x1x1xf32>{{$}}
  %gain = stan.parameter {shape = [3, 1, 1]}
  // CHECK: %half = {{.*}} tensor<f32>{{$}}
  %half = stan.constant {value = 0.5}
  // CHECK: %halved = {{.*}} tensor<3x1x1xf32>{{$}}
  %halved = stan.mul %half, %gain
  // CHECK: %scaled = {{.*}} tensor<2x3x4x5xf32>{{$}}
  %scaled = stan.mul %halved, %x
  %fc = stan.dense %x {units = 2}
  stan.output %fc
}

// CHECK-LABEL: stan.model "shaping"
stan.model "shaping" {
  %x = stan.input {shape = [3, 4, 5]}
  // CHECK: %reshaped = {{.*}} tensor<2x6x10xf32>{{$}}
  %reshaped = stan.reshape %x {shape = [0, -1, 10]}
  // CHECK: %transposed = {{.*}} tensor<2x4x5x3xf32>{{$}}
  %transposed = stan.transpose %x {order = [0, 2, 3, 1]}
  // CHECK: %joined = {{.*}} tensor<2x6x4x5xf32>{{$}}
  %joined = stan.concat %x, %x
  // CHECK: %sliced = {{.*}} tensor<2x3x4x3xf32>{{$}}
  %sliced = stan.slice %x {axis = 3, step = -2}
  // CHECK: %padded = {{.*}} tensor<2x3x7x8xf32>{{$}}
  %padded = stan.pad %x {before = [1, 1], after = [2, 2]}
  // CHECK: %up = {{.*}} tensor<2x7x9x11xf32>{{$}}
  %up = stan.conv_transpose %x {filters = 7, kernel = 3, stride = 2}
  %fc = stan.dense %x {units = 2}
  stan.output %fc
}
