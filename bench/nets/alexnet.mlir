// AlexNet in one tower and without LRN, so that its time is that of its products.
stan.model "alexnet" {
  stan.recipe {batch_size = 128, momentum = 0.9, weight_decay = 5.0e-4}
  %image = stan.input {shape = [3, 224, 224]}
  %conv1 = stan.conv %image {filters = 64, kernel = 11, stride = 4, padding = 2}
  %relu1 = stan.relu %conv1
  %pool1 = stan.max_pool %relu1 {kernel = 3, stride = 2}
  %conv2 = stan.conv %pool1 {filters = 192, kernel = 5, padding = 2}
  %relu2 = stan.relu %conv2
  %pool2 = stan.max_pool %relu2 {kernel = 3, stride = 2}
  %conv3 = stan.conv %pool2 {filters = 384, kernel = 3, padding = 1}
  %relu3 = stan.relu %conv3
  %conv4 = stan.conv %relu3 {filters = 256, kernel = 3, padding = 1}
  %relu4 = stan.relu %conv4
  %conv5 = stan.conv %relu4 {filters = 256, kernel = 3, padding = 1}
  %relu5 = stan.relu %conv5
  %pool5 = stan.max_pool %relu5 {kernel = 3, stride = 2}
  %drop6 = stan.dropout %pool5 {rate = 0.5}
  %fc6 = stan.dense %drop6 {units = 4096}
  %relu6 = stan.relu %fc6
  %drop7 = stan.dropout %relu6 {rate = 0.5}
  %fc7 = stan.dense %drop7 {units = 4096}
  %relu7 = stan.relu %fc7
  %fc8 = stan.dense %relu7 {units = 1000}
  stan.output %fc8
}
