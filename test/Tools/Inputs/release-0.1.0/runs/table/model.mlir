stan.model "table" attributes {weights = "weights.safetensors"} {
  stan.recipe {batch_size = 8 : i64, lr = 1.000000e-01 : f64}
  %x = stan.input {flip = true, shape = [1, 2, 2]}
  %backbone = stan.dense %x {units = 5}
  %features = stan.tanh %backbone
  %out = stan.dense %features {units = 2}
  stan.output %out
}
