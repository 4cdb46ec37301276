stan.model "pixels" {
  stan.recipe {batch_size = 8, lr = 1.0e-5, momentum = 0.5}
  %x = stan.input {shape = [1, 2, 2]}
  %out = stan.dense %x {units = 2}
  stan.output %out
}
