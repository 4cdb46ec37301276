// A residual block, an Inception join and an upsampling, as importers write them.
stan.model "norms" {
  stan.recipe {batch_size = 4, optimizer = "caffe-nesterov", clip_norm = 0.25}
  %x = stan.input {shape = [3, 5, 4]}
  %conv = stan.conv %x {filters = 16, kernel = 3, padding = 1, bias = false}
  %bn = stan.batch_norm %conv
  %swish = stan.hard_swish %bn
  %side = stan.conv %swish {filters = 5, kernel = 1, weight = {frozen = true}}
  %slope = stan.parameter {shape = [5, 1, 1], constant = 0.5}
  %prelu = stan.prelu %side, %slope
  %elu = stan.elu %bn
  %join = stan.concat %elu, %prelu
  %squeezed = stan.reduce_mean %join {axes = [2, 3], keep_dims = true}
  %gate = stan.hard_sigmoid %squeezed
  %gated = stan.mul %join, %gate
  %fixed = stan.batch_norm %gated {use_running = true}
  %up = stan.conv_transpose %fixed {filters = 6, kernel = 3, stride = 2,
                                    padding = 1, output_padding = [1, 0]}
  %padded = stan.pad %up {before = [1, 0], after = [0, 2], mode = "reflect"}
  %pool = stan.avg_pool %padded {kernel = 2, dilation = 2, padding = 1,
                                 count_padding = false}
  %logits = stan.reduce_log_sum_exp %pool {axes = [2, 3], keep_dims = true}
  %labels = stan.labels
  %loss = stan.cross_entropy %logits, %labels
  stan.output %logits, %loss
}
