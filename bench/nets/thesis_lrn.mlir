// examples/cifar10_full.mlir as the memoization thesis trained it: with Caffe's
// rate and initial weights, and inputs that are not scaled. A threshold then
// means what it meant there.
stan.model "thesis_lrn" {
  stan.recipe {batch_size = 100, lr = 1.0e-3, momentum = 0.9,
               weight_decay = 4.0e-3, schedule = "constant"}
  %image = stan.input {shape = [3, 32, 32], mean = "image", scale = 1}
  %conv1 = stan.conv %image {filters = 32, kernel = 5, padding = "same",
      weight = {normal = 1.0e-4}, bias = {constant = 0, lr_scale = 2}}
  %pool1 = stan.max_pool %conv1 {kernel = 3, stride = 2, ceil = true}
  %relu1 = stan.relu %pool1
  %norm1 = stan.lrn %relu1 {size = 3, alpha = 5.0e-5, within_channel = true}
  %conv2 = stan.conv %norm1 {filters = 32, kernel = 5, padding = "same",
      weight = {normal = 0.01}, bias = {constant = 0, lr_scale = 2}}
  %relu2 = stan.relu %conv2
  %pool2 = stan.avg_pool %relu2 {kernel = 3, stride = 2, ceil = true}
  %norm2 = stan.lrn %pool2 {size = 3, alpha = 5.0e-5, within_channel = true}
  %conv3 = stan.conv %norm2 {filters = 64, kernel = 5, padding = "same",
      weight = {normal = 0.01}, bias = {constant = 0}}
  %relu3 = stan.relu %conv3
  %pool3 = stan.avg_pool %relu3 {kernel = 3, stride = 2, ceil = true}
  %ip1 = stan.dense %pool3 {units = 10,
      weight = {normal = 0.01, decay_scale = 250},
      bias = {constant = 0, lr_scale = 2, decay_scale = 0}}
  stan.output %ip1
}
