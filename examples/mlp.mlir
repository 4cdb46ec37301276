// A perceptron with one hidden layer of sigmoids, for MNIST.
stan.model "mlp" {
  stan.recipe {epochs = 10, batch_size = 32, lr = 0.1, momentum = 0.9,
               weight_decay = 1.0e-5, schedule = "linear"}
  %image = stan.input {shape = [784]}
  %fc1 = stan.dense %image {units = 700, weight = {uniform = "glorot"}}
  %sigmoid1 = stan.sigmoid %fc1
  %fc2 = stan.dense %sigmoid1 {units = 10, weight = {uniform = "glorot"}}
  %labels = stan.labels
  %loss = stan.cross_entropy %fc2, %labels
  stan.output %fc2, %loss
}
