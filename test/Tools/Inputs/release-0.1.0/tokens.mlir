stan.model "tokens" {
  stan.recipe {batch_size = 8, lr = 0.5}
  %x = stan.input {shape = [3], tokens = 4}
  %y = stan.targets {shape = [3], tokens = 4}
  %vectors = stan.embedding %x {units = 4}
  %out = stan.linear %vectors {units = 4}
  stan.output %out
}
