// No number of ranks from 2 to 4 divides the batch, the filters or the units.
// 203 samples leave a last batch of 3, in which one of 4 ranks has none.
stan.model "small" {
  stan.recipe {epochs = 4, batch_size = 5, lr = 0.01, momentum = 0.9,
               memo_warmup = 1, memo_measure = 1, memo_reuse = 2}
  %image = stan.input {shape = [1, 6, 6]}
  %conv = stan.conv %image {filters = 5, kernel = 3, bias = false}
  %relu = stan.relu %conv
  %fc = stan.dense %relu {units = 7, bias = false}
  stan.output %fc
}
