// Every kind of window, on bytes, with sizes that fill no tile.
stan.model "images" {
  stan.recipe {batch_size = 3, optimizer = "sgd"}
  %image = stan.input {shape = [3, 11, 9], mean = [120, 128, 136], scale = 0.0125}
  %drop = stan.dropout %image {rate = 0.125}
  %wide = stan.conv %drop {filters = 32, kernel = [3, 2], padding = "same",
                           weight = {uniform = "he"}, memo = true}
  %relu = stan.relu %wide
  %max = stan.max_pool %relu {kernel = 3, stride = 2, padding = [0, 1], ceil = true}
  // In bf16, near ties send some of a maximum's gradient astray. A smooth branch
  // keeps that a small share of the whole.
  %smooth = stan.avg_pool %wide {kernel = 3, stride = 2, padding = [0, 1], ceil = true}
  %pooled = stan.add %max, %smooth
  %across = stan.lrn %pooled {size = 4, alpha = 0.5, k = 1.5}
  %aligned = stan.conv %across {filters = 32, kernel = 2, groups = 2, dilation = [2, 1],
                                padding = "full", weight = {uniform = "he"}}
  %strided = stan.conv %aligned {filters = 6, kernel = 3, stride = [2, 1],
                                 padding = [1, 0, 2, 1], weight = {uniform = "he"},
                                 bias = false, memo = true}
  %within = stan.lrn %strided {size = 3, alpha = 1, beta = 0.5, within_channel = true}
  %unaligned = stan.conv %within {filters = 9, kernel = 2, groups = 3,
                                  weight = {uniform = "he"}, bias = {lr_scale = 2, uniform = 0.25}}
  %mean = stan.avg_pool %unaligned {kernel = 2, padding = [1, 0], ceil = true}
  %flat = stan.flatten %mean
  %logits = stan.dense %flat {units = 5, weight = {uniform = "he"}}
  %labels = stan.labels
  %loss = stan.cross_entropy %logits, %labels
  stan.output %logits, %loss
}
