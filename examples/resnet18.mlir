// ResNet-18 for 32x32 images: a 3x3 first layer, and no pooling after it.
stan.model "resnet18" {
  stan.recipe {epochs = 30, batch_size = 128, optimizer = "nesterov", lr = 0.1,
               momentum = 0.9, weight_decay = 5.0e-4, schedule = "cosine",
               lr_warmup = 0.05}
  %image = stan.input {shape = [3, 32, 32], mean = "channel", scale = "std", crop_padding = 4, flip = true}
  %conv1 = stan.conv %image
      {filters = 64, kernel = 3, padding = 1, bias = false}
  %bn1 = stan.batch_norm %conv1
  %relu1 = stan.relu %bn1

  %layer1.0.conv1 = stan.conv %relu1
      {filters = 64, kernel = 3, padding = 1, bias = false}
  %layer1.0.bn1 = stan.batch_norm %layer1.0.conv1
  %layer1.0.relu1 = stan.relu %layer1.0.bn1
  %layer1.0.conv2 = stan.conv %layer1.0.relu1
      {filters = 64, kernel = 3, padding = 1, bias = false}
  %layer1.0.bn2 = stan.batch_norm %layer1.0.conv2
  %layer1.0.sum = stan.add %layer1.0.bn2, %relu1
  %layer1.0.relu2 = stan.relu %layer1.0.sum

  %layer1.1.conv1 = stan.conv %layer1.0.relu2
      {filters = 64, kernel = 3, padding = 1, bias = false}
  %layer1.1.bn1 = stan.batch_norm %layer1.1.conv1
  %layer1.1.relu1 = stan.relu %layer1.1.bn1
  %layer1.1.conv2 = stan.conv %layer1.1.relu1
      {filters = 64, kernel = 3, padding = 1, bias = false}
  %layer1.1.bn2 = stan.batch_norm %layer1.1.conv2
  %layer1.1.sum = stan.add %layer1.1.bn2, %layer1.0.relu2
  %layer1.1.relu2 = stan.relu %layer1.1.sum

  %layer2.0.conv1 = stan.conv %layer1.1.relu2
      {filters = 128, kernel = 3, stride = 2, padding = 1, bias = false}
  %layer2.0.bn1 = stan.batch_norm %layer2.0.conv1
  %layer2.0.relu1 = stan.relu %layer2.0.bn1
  %layer2.0.conv2 = stan.conv %layer2.0.relu1
      {filters = 128, kernel = 3, padding = 1, bias = false}
  %layer2.0.bn2 = stan.batch_norm %layer2.0.conv2
  %layer2.0.downsample.0 = stan.conv %layer1.1.relu2
      {filters = 128, kernel = 1, stride = 2, bias = false}
  %layer2.0.downsample.1 = stan.batch_norm %layer2.0.downsample.0
  %layer2.0.sum = stan.add %layer2.0.bn2, %layer2.0.downsample.1
  %layer2.0.relu2 = stan.relu %layer2.0.sum

  %layer2.1.conv1 = stan.conv %layer2.0.relu2
      {filters = 128, kernel = 3, padding = 1, bias = false}
  %layer2.1.bn1 = stan.batch_norm %layer2.1.conv1
  %layer2.1.relu1 = stan.relu %layer2.1.bn1
  %layer2.1.conv2 = stan.conv %layer2.1.relu1
      {filters = 128, kernel = 3, padding = 1, bias = false}
  %layer2.1.bn2 = stan.batch_norm %layer2.1.conv2
  %layer2.1.sum = stan.add %layer2.1.bn2, %layer2.0.relu2
  %layer2.1.relu2 = stan.relu %layer2.1.sum

  %layer3.0.conv1 = stan.conv %layer2.1.relu2
      {filters = 256, kernel = 3, stride = 2, padding = 1, bias = false}
  %layer3.0.bn1 = stan.batch_norm %layer3.0.conv1
  %layer3.0.relu1 = stan.relu %layer3.0.bn1
  %layer3.0.conv2 = stan.conv %layer3.0.relu1
      {filters = 256, kernel = 3, padding = 1, bias = false}
  %layer3.0.bn2 = stan.batch_norm %layer3.0.conv2
  %layer3.0.downsample.0 = stan.conv %layer2.1.relu2
      {filters = 256, kernel = 1, stride = 2, bias = false}
  %layer3.0.downsample.1 = stan.batch_norm %layer3.0.downsample.0
  %layer3.0.sum = stan.add %layer3.0.bn2, %layer3.0.downsample.1
  %layer3.0.relu2 = stan.relu %layer3.0.sum

  %layer3.1.conv1 = stan.conv %layer3.0.relu2
      {filters = 256, kernel = 3, padding = 1, bias = false}
  %layer3.1.bn1 = stan.batch_norm %layer3.1.conv1
  %layer3.1.relu1 = stan.relu %layer3.1.bn1
  %layer3.1.conv2 = stan.conv %layer3.1.relu1
      {filters = 256, kernel = 3, padding = 1, bias = false}
  %layer3.1.bn2 = stan.batch_norm %layer3.1.conv2
  %layer3.1.sum = stan.add %layer3.1.bn2, %layer3.0.relu2
  %layer3.1.relu2 = stan.relu %layer3.1.sum

  %layer4.0.conv1 = stan.conv %layer3.1.relu2
      {filters = 512, kernel = 3, stride = 2, padding = 1, bias = false}
  %layer4.0.bn1 = stan.batch_norm %layer4.0.conv1
  %layer4.0.relu1 = stan.relu %layer4.0.bn1
  %layer4.0.conv2 = stan.conv %layer4.0.relu1
      {filters = 512, kernel = 3, padding = 1, bias = false}
  %layer4.0.bn2 = stan.batch_norm %layer4.0.conv2
  %layer4.0.downsample.0 = stan.conv %layer3.1.relu2
      {filters = 512, kernel = 1, stride = 2, bias = false}
  %layer4.0.downsample.1 = stan.batch_norm %layer4.0.downsample.0
  %layer4.0.sum = stan.add %layer4.0.bn2, %layer4.0.downsample.1
  %layer4.0.relu2 = stan.relu %layer4.0.sum

  %layer4.1.conv1 = stan.conv %layer4.0.relu2
      {filters = 512, kernel = 3, padding = 1, bias = false}
  %layer4.1.bn1 = stan.batch_norm %layer4.1.conv1
  %layer4.1.relu1 = stan.relu %layer4.1.bn1
  %layer4.1.conv2 = stan.conv %layer4.1.relu1
      {filters = 512, kernel = 3, padding = 1, bias = false}
  %layer4.1.bn2 = stan.batch_norm %layer4.1.conv2
  %layer4.1.sum = stan.add %layer4.1.bn2, %layer4.0.relu2
  %layer4.1.relu2 = stan.relu %layer4.1.sum

  %pool = stan.reduce_mean %layer4.1.relu2 {axes = [2, 3]}
  %fc = stan.dense %pool {units = 10}
  %labels = stan.labels
  %loss = stan.cross_entropy %fc, %labels
  stan.output %fc, %loss
}
