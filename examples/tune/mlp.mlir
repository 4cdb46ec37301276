// The perceptron of the memoization thesis's search, for MNIST.
stan.model "mlp" {
  stan.recipe {epochs = 10, batch_size = 100, optimizer = "adam"}
  %image = stan.input {shape = [784]}
  %fc1 = stan.dense %image {units = 512}
  %relu = stan.relu %fc1
  %drop = stan.dropout %relu {rate = 0.2}
  %fc2 = stan.dense %drop {units = 10}
  stan.output %fc2
}
