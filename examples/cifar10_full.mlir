// The layers of Caffe's "full" net for CIFAR-10, which normalises within
// channels.
stan.model "cifar10_full" {
  stan.recipe {epochs = 30, batch_size = 100, lr = 0.02, momentum = 0.9,
               weight_decay = 4.0e-3, schedule = "linear", lr_warmup = 0.02}
  %image = stan.input {shape = [3, 32, 32], mean = "channel", scale = "std"}
  %conv1 = stan.conv %image {filters = 32, kernel = 5, padding = "same"}
  %pool1 = stan.max_pool %conv1 {kernel = 3, stride = 2, ceil = true}
  %relu1 = stan.relu %pool1
  %norm1 = stan.lrn %relu1 {size = 3, alpha = 5.0e-5, within_channel = true}
  %conv2 = stan.conv %norm1 {filters = 32, kernel = 5, padding = "same"}
  %relu2 = stan.relu %conv2
  %pool2 = stan.avg_pool %relu2 {kernel = 3, stride = 2, ceil = true}
  %norm2 = stan.lrn %pool2 {size = 3, alpha = 5.0e-5, within_channel = true}
  %conv3 = stan.conv %norm2 {filters = 64, kernel = 5, padding = "same"}
  %relu3 = stan.relu %conv3
  %pool3 = stan.avg_pool %relu3 {kernel = 3, stride = 2, ceil = true}
  %ip1 = stan.dense %pool3 {units = 10}
  %labels = stan.labels
  %loss = stan.cross_entropy %ip1, %labels
  stan.output %ip1, %loss
}
