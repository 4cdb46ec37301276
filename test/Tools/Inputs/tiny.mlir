stan.model "tiny" {
  stan.recipe {epochs = 3, batch_size = 8, lr = 0.1}
  %image = stan.input {shape = [1, 6, 6]}
  %conv = stan.conv %image {filters = 4, kernel = 3}
  %relu = stan.relu %conv
  %fc = stan.dense %relu {units = 3}
  stan.output %fc
}
