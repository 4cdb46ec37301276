stan.model "branches" {
  stan.recipe {steps = 3, batch_size = 25, lr = 0.1, momentum = 0.9, clip_norm = 1.0}
  %image = stan.input {shape = [1, 6, 6]}
  %conv = stan.conv %image {filters = 3, kernel = 5, bias = false}
  %norm = stan.batch_norm %conv
  %pool = stan.max_pool %image {kernel = 3, stride = 3}
  %sum = stan.add %norm, %pool
  %fc = stan.dense %sum {units = 3, bias = false, weight = {normal = "glorot"}}
  stan.output %fc
}
