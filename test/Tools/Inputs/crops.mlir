// Its draws, masks and entries all go by a sample's id, and it needs statistics.
stan.model "crops" {
  stan.recipe {epochs = 2, batch_size = 50, lr = 0.01}
  %image = stan.input {shape = [3, 6, 6], crop = true, flip = true,
                       mean = "image", scale = "std"}
  %drop = stan.dropout %image
  %conv = stan.conv %drop {filters = 4, kernel = 3}
  %relu = stan.relu %conv
  %fc = stan.dense %relu {units = 3}
  stan.output %fc
}
