stan.model "pixels" attributes {weights = "weights.safetensors"} {
  stan.recipe {batch_size = 8 : i64, lr = 1.000000e-05 : f64, momentum = 5.000000e-01 : f64}
  %x = stan.input {shape = [1, 2, 2]}
  %out = stan.dense %x {units = 2}
  stan.output %out
}
