// recipe.py has the same net.
stan.model "recipe" {
  stan.recipe {epochs = 4, batch_size = 8, optimizer = "nesterov", lr = 0.2}
  %image = stan.input {shape = [2, 5, 6]}
  %conv = stan.conv %image {filters = 4, kernel = 3, bias = false}
  %norm = stan.batch_norm %conv
  %tanh = stan.tanh %norm
  %fc = stan.dense %tanh {units = 5}
  stan.output %fc
}
