// Batch normalisation between convolutions, whose tiles tally its sums.
stan.model "residual" {
  stan.recipe {batch_size = 5, optimizer = "nesterov"}
  %x = stan.input {shape = [3, 7, 6]}
  %stem = stan.conv %x {filters = 12, kernel = 3, padding = 1, bias = false}
  %bn = stan.batch_norm %stem
  %tanh = stan.tanh %bn
  %down = stan.conv %tanh {filters = 20, kernel = 3, stride = 2, padding = 1,
                           bias = false}
  %down.bn = stan.batch_norm %down
  %skip = stan.conv %tanh {filters = 20, kernel = 1, stride = 2}
  %sum = stan.add %down.bn, %skip
  %gelu = stan.gelu %sum
  %logits = stan.reduce_mean %gelu {axes = [2, 3], keep_dims = true}
  %labels = stan.labels
  %loss = stan.cross_entropy %logits, %labels
  stan.output %logits, %loss
}
