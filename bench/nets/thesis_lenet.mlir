// examples/lenet.mlir as the memoization thesis trained it, with Caffe's solver.
stan.model "thesis_lenet" {
  stan.recipe {batch_size = 64, lr = 0.01, momentum = 0.9, weight_decay = 5.0e-4,
               schedule = "inv", lr_gamma = 1.0e-4, lr_power = 0.75}
  %image = stan.input {shape = [1, 28, 28]}
  %conv1 = stan.conv %image {filters = 20, kernel = 5,
      weight = {uniform = "lecun"}, bias = {constant = 0, lr_scale = 2}}
  %pool1 = stan.max_pool %conv1 {kernel = 2}
  %conv2 = stan.conv %pool1 {filters = 50, kernel = 5,
      weight = {uniform = "lecun"}, bias = {constant = 0, lr_scale = 2}}
  %pool2 = stan.max_pool %conv2 {kernel = 2}
  %ip1 = stan.dense %pool2 {units = 500,
      weight = {uniform = "lecun"}, bias = {constant = 0, lr_scale = 2}}
  %relu1 = stan.relu %ip1
  %ip2 = stan.dense %relu1 {units = 10,
      weight = {uniform = "lecun"}, bias = {constant = 0, lr_scale = 2}}
  stan.output %ip2
}
