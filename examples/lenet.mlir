// LeNet for MNIST or Fashion-MNIST, with the layers of Caffe's example.
stan.model "lenet" {
  stan.recipe {epochs = 10, batch_size = 100, lr = 0.02, momentum = 0.9,
               weight_decay = 5.0e-4, schedule = "linear"}
  %image = stan.input {shape = [1, 28, 28]}
  %conv1 = stan.conv %image {filters = 20, kernel = 5, weight = {uniform = "lecun"}}
  %pool1 = stan.max_pool %conv1 {kernel = 2}
  %conv2 = stan.conv %pool1 {filters = 50, kernel = 5, weight = {uniform = "lecun"}}
  %pool2 = stan.max_pool %conv2 {kernel = 2}
  %ip1 = stan.dense %pool2 {units = 500, weight = {uniform = "lecun"}}
  %relu1 = stan.relu %ip1
  %ip2 = stan.dense %relu1 {units = 10, weight = {uniform = "lecun"}}
  %labels = stan.labels
  %loss = stan.cross_entropy %ip2, %labels
  stan.output %ip2, %loss
}
