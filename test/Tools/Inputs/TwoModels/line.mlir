stan.model "line" {
  stan.recipe {batch_size = 4, lr = 0.05}
  %point = stan.input {shape = [2]}
  %backbone = stan.dense %point {units = 4}
  %fc1 = stan.dense %backbone {units = 2}
  stan.output %fc1
}
