stan.model "columns" attributes {weights = "weights.safetensors"} {
  stan.recipe {batch_size = 8 : i64, lr = 1.000000e-02 : f64, optimizer = "adam"}
  %x = stan.input {shape = [3]}
  %hidden = stan.dense %x {bias = false, units = 4}
  %norm = stan.batch_norm %hidden
  %out = stan.dense %norm {units = 3}
  stan.output %out
}
