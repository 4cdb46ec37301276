stan.model "tokens" attributes {weights = "weights.safetensors"} {
  stan.recipe {batch_size = 8 : i64, lr = 5.000000e-01 : f64}
  %x = stan.input {shape = [3], tokens = 4}
  %y = stan.targets {shape = [3], tokens = 4}
  %vectors = stan.embedding %x {units = 4}
  %out = stan.linear %vectors {units = 4}
  stan.output %out
}
