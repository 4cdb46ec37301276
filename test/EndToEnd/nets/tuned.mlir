// Frozen up to `left`, its cut has two values, each stored both ways round. It
// also smooths its labels, averages its weights, and evaluates mirror images.
stan.model "tuned" {
  stan.recipe {batch_size = 5, optimizer = "nesterov", label_smoothing = 0.125,
               average_decay = 0.75}
  %image = stan.input {shape = [3, 6, 5], flip = true, test_flip = true,
                       mean = [120, 128, 136], scale = 0.0125}
  %stem = stan.conv %image {filters = 6, kernel = 3, weight = {uniform = "he"}}
  %stem_norm = stan.batch_norm %stem
  %skip = stan.tanh %stem_norm
  %left = stan.conv %skip {filters = 6, kernel = 7, padding = "same"}
  %right = stan.conv %skip {filters = 6, kernel = 1, bias = false}
  %norm = stan.batch_norm %right
  %sum = stan.add %left, %norm
  %logits = stan.dense %sum {units = 3}
  stan.output %logits
}
