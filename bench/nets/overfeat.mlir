// One large layer of OverFeat. The cheap layer before it calls for its input's
// gradient, and those after it give it a loss.
stan.model "overfeat" {
  stan.recipe {batch_size = 128, momentum = 0.9, weight_decay = 5.0e-4}
  %image = stan.input {shape = [8, 221, 221]}
  %stem = stan.conv %image {filters = 96, kernel = 1, bias = false}
  %large = stan.conv %stem {filters = 256, kernel = 7, stride = 2, bias = false}
  %mean = stan.reduce_mean %large {axes = [2, 3]}
  %fc = stan.dense %mean {units = 10}
  stan.output %fc
}
