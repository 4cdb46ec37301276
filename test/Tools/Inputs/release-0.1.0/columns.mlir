stan.model "columns" {
  stan.recipe {batch_size = 8, optimizer = "adam", lr = 0.01}
  %x = stan.input {shape = [3]}
  %hidden = stan.dense %x {units = 4, bias = false}
  %norm = stan.batch_norm %hidden
  %out = stan.dense %norm {units = 3}
  stan.output %out
}
