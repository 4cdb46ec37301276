// Every augmentation at once, on bytes, upstream of a layer that may be guarded.
stan.model "augmented" {
  stan.recipe {batch_size = 5, optimizer = "sgd"}
  %image = stan.input {shape = [3, 6, 5], crop = [9, 7], crop_padding = 2, flip = true,
                       cutout = 3, mean = [120, 128, 136], scale = 0.0125}
  %conv = stan.conv %image {filters = 4, kernel = 3, weight = {uniform = "he"}}
  %tanh = stan.tanh %conv
  %logits = stan.dense %tanh {units = 3}
  stan.output %logits
}
