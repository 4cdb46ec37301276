// Frozen up to `features`, the rest of its step can be one loop.
stan.model "backbone" {
  stan.recipe {batch_size = 6, optimizer = "adam", average_decay = 0.75}
  %image = stan.input {shape = [2, 5, 4], flip = true}
  %conv = stan.conv %image {filters = 20, kernel = 3, weight = {uniform = "he"}}
  %tanh = stan.tanh %conv
  %features = stan.reduce_mean %tanh {axes = [2, 3]}
  %hidden = stan.dense %features {units = 18}
  %sigmoid = stan.sigmoid %hidden
  %logits = stan.dense %sigmoid {units = 5}
  stan.output %logits
}
