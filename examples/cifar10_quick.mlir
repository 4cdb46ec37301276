// The layers of Caffe's "quick" net for CIFAR-10.
stan.model "cifar10_quick" {
  stan.recipe {epochs = 10, batch_size = 100, lr = 0.02, momentum = 0.9,
               weight_decay = 2.0e-3, schedule = "linear", lr_warmup = 0.05}
  %image = stan.input {shape = [3, 32, 32], mean = "channel", scale = "std"}
  %conv1 = stan.conv %image {filters = 32, kernel = 5, padding = "same"}
  %pool1 = stan.max_pool %conv1 {kernel = 3, stride = 2, ceil = true}
  %relu1 = stan.relu %pool1
  %conv2 = stan.conv %relu1 {filters = 32, kernel = 5, padding = "same"}
  %relu2 = stan.relu %conv2
  %pool2 = stan.avg_pool %relu2 {kernel = 3, stride = 2, ceil = true}
  %conv3 = stan.conv %pool2 {filters = 64, kernel = 5, padding = "same"}
  %relu3 = stan.relu %conv3
  %pool3 = stan.avg_pool %relu3 {kernel = 3, stride = 2, ceil = true}
  %ip1 = stan.dense %pool3 {units = 64}
  %ip2 = stan.dense %ip1 {units = 10}
  %labels = stan.labels
  %loss = stan.cross_entropy %ip2, %labels
  stan.output %ip2, %loss
}
