// The layers of Caffe's CIFAR-10 net with batch normalisation and sigmoids.
stan.model "cifar10_bn" {
  stan.recipe {epochs = 30, batch_size = 100, lr = 0.01, momentum = 0.9,
               weight_decay = 2.0e-4, schedule = "linear", lr_warmup = 0.02}
  %image = stan.input {shape = [3, 32, 32], mean = "channel", scale = "std"}
  %conv1 = stan.conv %image {filters = 32, kernel = 5, padding = "same", bias = false}
  %pool1 = stan.max_pool %conv1 {kernel = 3, stride = 2, ceil = true}
  %bn1 = stan.batch_norm %pool1 {weight = false, bias = false}
  %sigmoid1 = stan.sigmoid %bn1
  %conv2 = stan.conv %sigmoid1 {filters = 32, kernel = 5, padding = "same", bias = false}
  %bn2 = stan.batch_norm %conv2 {weight = false, bias = false}
  %sigmoid2 = stan.sigmoid %bn2
  %pool2 = stan.avg_pool %sigmoid2 {kernel = 3, stride = 2, ceil = true}
  %conv3 = stan.conv %pool2 {filters = 64, kernel = 5, padding = "same", bias = false}
  %bn3 = stan.batch_norm %conv3 {weight = false, bias = false}
  %sigmoid3 = stan.sigmoid %bn3
  %pool3 = stan.avg_pool %sigmoid3 {kernel = 3, stride = 2, ceil = true}
  %ip1 = stan.dense %pool3 {units = 10}
  %labels = stan.labels
  %loss = stan.cross_entropy %ip1, %labels
  stan.output %ip1, %loss
}
