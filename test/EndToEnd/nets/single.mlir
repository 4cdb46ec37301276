// A batch of one, a depthwise convolution, and broadcasts within an image.
stan.model "single" {
  stan.recipe {batch_size = 1, optimizer = "nesterov"}
  %image = stan.input {shape = [5, 6, 7]}
  %depthwise = stan.conv %image {filters = 10, kernel = 3, groups = 5, stride = 2,
                                 padding = 1, weight = {uniform = "he"}}
  %summary = stan.avg_pool %depthwise {kernel = [3, 4]}
  %excited = stan.mul %depthwise, %summary
  %shift = stan.parameter {shape = [10, 1, 4]}
  %shifted = stan.add %excited, %shift
  %shares = stan.softmax %shifted
  %attended = stan.mul %shares, %depthwise
  %mean = stan.avg_pool %attended {kernel = 2, padding = 1, count_padding = false}
  %scores = stan.dense %mean {units = 4, weight = {uniform = "he"}}
  %labels = stan.labels
  %loss = stan.squared_error %scores, %labels
  stan.output %scores, %loss
}
