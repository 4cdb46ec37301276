// The residual net on which the memoization thesis was measured, and which it
// calls ResNet-18: nine blocks of widths 16, 32 and 64 that normalise before
// each convolution. `memo` marks the first convolution of each block.
stan.model "resnet20" {
  stan.recipe {epochs = 60, batch_size = 100, optimizer = "adam", lr = 3.0e-3,
               weight_decay = 1.0e-4, schedule = "cosine", memo_warmup = 3}
  %image = stan.input {shape = [3, 32, 32], mean = "channel", scale = "std"}
  %stem.bn = stan.batch_norm %image
  %stem.relu = stan.relu %stem.bn
  %stem.conv = stan.conv %stem.relu {filters = 16, kernel = 3, padding = 1}
  %stem.drop = stan.dropout %stem.conv {rate = 0.5}

  %block1.bn1 = stan.batch_norm %stem.drop
  %block1.relu = stan.relu %block1.bn1
  %block1.conv1 = stan.conv %block1.relu
      {filters = 16, kernel = 3, padding = 1, memo = true}
  %block1.drop = stan.dropout %block1.conv1 {rate = 0.5}
  %block1.bn2 = stan.batch_norm %block1.drop
  %block1.conv2 = stan.conv %block1.bn2 {filters = 16, kernel = 3, padding = 1}
  %block1.sum = stan.add %block1.conv2, %stem.drop

  %block2.bn1 = stan.batch_norm %block1.sum
  %block2.relu = stan.relu %block2.bn1
  %block2.conv1 = stan.conv %block2.relu
      {filters = 16, kernel = 3, padding = 1, memo = true}
  %block2.drop = stan.dropout %block2.conv1 {rate = 0.5}
  %block2.bn2 = stan.batch_norm %block2.drop
  %block2.conv2 = stan.conv %block2.bn2 {filters = 16, kernel = 3, padding = 1}
  %block2.sum = stan.add %block2.conv2, %block1.sum

  %block3.bn1 = stan.batch_norm %block2.sum
  %block3.relu = stan.relu %block3.bn1
  %block3.conv1 = stan.conv %block3.relu
      {filters = 16, kernel = 3, padding = 1, memo = true}
  %block3.drop = stan.dropout %block3.conv1 {rate = 0.5}
  %block3.bn2 = stan.batch_norm %block3.drop
  %block3.conv2 = stan.conv %block3.bn2 {filters = 16, kernel = 3, padding = 1}
  %block3.sum = stan.add %block3.conv2, %block2.sum

  %block4.bn1 = stan.batch_norm %block3.sum
  %block4.relu = stan.relu %block4.bn1
  %block4.conv1 = stan.conv %block4.relu
      {filters = 32, kernel = 3, stride = 2, padding = 1, memo = true}
  %block4.drop = stan.dropout %block4.conv1 {rate = 0.5}
  %block4.bn2 = stan.batch_norm %block4.drop
  %block4.conv2 = stan.conv %block4.bn2 {filters = 32, kernel = 3, padding = 1}
  %block4.bn3 = stan.batch_norm %block3.sum
  %block4.projection = stan.conv %block4.bn3 {filters = 32, kernel = 2, stride = 2}
  %block4.sum = stan.add %block4.conv2, %block4.projection

  %block5.bn1 = stan.batch_norm %block4.sum
  %block5.relu = stan.relu %block5.bn1
  %block5.conv1 = stan.conv %block5.relu
      {filters = 32, kernel = 3, padding = 1, memo = true}
  %block5.drop = stan.dropout %block5.conv1 {rate = 0.5}
  %block5.bn2 = stan.batch_norm %block5.drop
  %block5.conv2 = stan.conv %block5.bn2 {filters = 32, kernel = 3, padding = 1}
  %block5.sum = stan.add %block5.conv2, %block4.sum

  %block6.bn1 = stan.batch_norm %block5.sum
  %block6.relu = stan.relu %block6.bn1
  %block6.conv1 = stan.conv %block6.relu
      {filters = 32, kernel = 3, padding = 1, memo = true}
  %block6.drop = stan.dropout %block6.conv1 {rate = 0.5}
  %block6.bn2 = stan.batch_norm %block6.drop
  %block6.conv2 = stan.conv %block6.bn2 {filters = 32, kernel = 3, padding = 1}
  %block6.sum = stan.add %block6.conv2, %block5.sum

  %block7.bn1 = stan.batch_norm %block6.sum
  %block7.relu = stan.relu %block7.bn1
  %block7.conv1 = stan.conv %block7.relu
      {filters = 64, kernel = 3, stride = 2, padding = 1, memo = true}
  %block7.drop = stan.dropout %block7.conv1 {rate = 0.5}
  %block7.bn2 = stan.batch_norm %block7.drop
  %block7.conv2 = stan.conv %block7.bn2 {filters = 64, kernel = 3, padding = 1}
  %block7.bn3 = stan.batch_norm %block6.sum
  %block7.projection = stan.conv %block7.bn3 {filters = 64, kernel = 2, stride = 2}
  %block7.sum = stan.add %block7.conv2, %block7.projection

  %block8.bn1 = stan.batch_norm %block7.sum
  %block8.relu = stan.relu %block8.bn1
  %block8.conv1 = stan.conv %block8.relu
      {filters = 64, kernel = 3, padding = 1, memo = true}
  %block8.drop = stan.dropout %block8.conv1 {rate = 0.5}
  %block8.bn2 = stan.batch_norm %block8.drop
  %block8.conv2 = stan.conv %block8.bn2 {filters = 64, kernel = 3, padding = 1}
  %block8.sum = stan.add %block8.conv2, %block7.sum

  %block9.bn1 = stan.batch_norm %block8.sum
  %block9.relu = stan.relu %block9.bn1
  %block9.conv1 = stan.conv %block9.relu
      {filters = 64, kernel = 3, padding = 1, memo = true}
  %block9.drop = stan.dropout %block9.conv1 {rate = 0.5}
  %block9.bn2 = stan.batch_norm %block9.drop
  %block9.conv2 = stan.conv %block9.bn2 {filters = 64, kernel = 3, padding = 1}
  %block9.sum = stan.add %block9.conv2, %block8.sum

  %pool = stan.reduce_mean %block9.sum {axes = [2, 3]}
  %fc = stan.dense %pool {units = 10}
  %labels = stan.labels
  %loss = stan.cross_entropy %fc, %labels
  stan.output %fc, %loss
}
