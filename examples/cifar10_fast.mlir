// A nine-layer residual net, with a recipe that uses label smoothing, one cycle,
// weight averaging and a flip at test time. It is tuned to reach 93% on a JPEG
// copy of CIFAR-10. A run of half the length or less needs only --cutout 8.
stan.model "cifar10_fast" {
  stan.recipe {epochs = 100, batch_size = 512, optimizer = "nesterov", lr = 0.5,
               momentum = 0.9, weight_decay = 5.0e-4, schedule = "one-cycle",
               lr_step = 0.25, label_smoothing = 0.2, average_decay = 0.99}
  %image = stan.input {shape = [3, 32, 32], mean = "channel", scale = "std",
                       crop_padding = 4, flip = true, cutout = 16, test_flip = true}
  %stem.conv = stan.conv %image {filters = 64, kernel = 3, padding = 1, bias = false}
  %stem.norm = stan.batch_norm %stem.conv {weight = false}
  %stem.gelu = stan.gelu %stem.norm

  %layer1.conv = stan.conv %stem.gelu {filters = 128, kernel = 3, padding = 1, bias = false}
  %layer1.pool = stan.max_pool %layer1.conv {kernel = 2}
  %layer1.norm = stan.batch_norm %layer1.pool {weight = false}
  %layer1.gelu = stan.gelu %layer1.norm
  %layer1.a.conv = stan.conv %layer1.gelu {filters = 128, kernel = 3, padding = 1, bias = false}
  %layer1.a.norm = stan.batch_norm %layer1.a.conv {weight = false}
  %layer1.a.gelu = stan.gelu %layer1.a.norm
  %layer1.b.conv = stan.conv %layer1.a.gelu {filters = 128, kernel = 3, padding = 1, bias = false}
  %layer1.b.norm = stan.batch_norm %layer1.b.conv {weight = false}
  %layer1.b.gelu = stan.gelu %layer1.b.norm
  %layer1.sum = stan.add %layer1.gelu, %layer1.b.gelu

  %layer2.conv = stan.conv %layer1.sum {filters = 256, kernel = 3, padding = 1, bias = false}
  %layer2.pool = stan.max_pool %layer2.conv {kernel = 2}
  %layer2.norm = stan.batch_norm %layer2.pool {weight = false}
  %layer2.gelu = stan.gelu %layer2.norm

  %layer3.conv = stan.conv %layer2.gelu {filters = 512, kernel = 3, padding = 1, bias = false}
  %layer3.pool = stan.max_pool %layer3.conv {kernel = 2}
  %layer3.norm = stan.batch_norm %layer3.pool {weight = false}
  %layer3.gelu = stan.gelu %layer3.norm
  %layer3.a.conv = stan.conv %layer3.gelu {filters = 512, kernel = 3, padding = 1, bias = false}
  %layer3.a.norm = stan.batch_norm %layer3.a.conv {weight = false}
  %layer3.a.gelu = stan.gelu %layer3.a.norm
  %layer3.b.conv = stan.conv %layer3.a.gelu {filters = 512, kernel = 3, padding = 1, bias = false}
  %layer3.b.norm = stan.batch_norm %layer3.b.conv {weight = false}
  %layer3.b.gelu = stan.gelu %layer3.b.norm
  %layer3.sum = stan.add %layer3.gelu, %layer3.b.gelu

  %pool = stan.max_pool %layer3.sum {kernel = 4}
  %fc = stan.dense %pool {units = 10, bias = false}
  %eighth = stan.constant {value = 0.125}
  %logits = stan.mul %fc, %eighth
  stan.output %logits
}
