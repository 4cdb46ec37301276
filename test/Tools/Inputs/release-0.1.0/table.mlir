stan.model "table" {
  stan.recipe {batch_size = 8, lr = 0.1}
  %x = stan.input {shape = [1, 2, 2], flip = true}
  %backbone = stan.dense %x {units = 5}
  %features = stan.tanh %backbone
  %out = stan.dense %features {units = 2}
  stan.output %out
}
