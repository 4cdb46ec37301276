// A perceptron wide enough that its products, and not its other stages, take the time.
stan.model "wide_mlp" {
  stan.recipe {batch_size = 256, epochs = 20, lr = 0.25, momentum = 0.9, schedule = "cosine"}
  %image = stan.input {shape = [784]}
  %fc1 = stan.dense %image {units = 2048}
  %relu1 = stan.relu %fc1
  %fc2 = stan.dense %relu1 {units = 2048}
  %relu2 = stan.relu %fc2
  %fc3 = stan.dense %relu2 {units = 10}
  stan.output %fc3
}
