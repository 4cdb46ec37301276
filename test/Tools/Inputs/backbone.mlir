// Stands in for a pretrained net. Its LRN has a setting that is not compiled in.
// Up to the cycle's peak, the rate does not depend on the run's length.
stan.model "backbone" {
  stan.recipe {epochs = 3, batch_size = 8, lr = 0.5, momentum = 0.5, schedule = "one-cycle",
               lr_step = 40, label_smoothing = 0.1, average_decay = 0.9}
  %image = stan.input {shape = [1, 6, 6], flip = true, test_flip = true}
  %conv = stan.conv %image {filters = 16, kernel = 5}
  %norm = stan.batch_norm %conv
  %lrn = stan.lrn %norm {size = 3}
  %features = stan.max_pool %lrn {kernel = 2}
  %old = stan.dense %features {units = 1000}
  stan.output %old
}
