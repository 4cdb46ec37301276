stan.model "searched" {
  stan.recipe {seed = 1, batch_size = 16, momentum = 0.5, schedule = "linear"}
  %image = stan.input {shape = [1, 6, 6]}
  %conv = stan.conv %image {filters = 4, kernel = 3}
  %lrn = stan.lrn %conv {size = 3}
  %hidden = stan.dense %lrn {units = 9, weight = {uniform = "glorot"}}
  %sigmoid = stan.sigmoid %hidden
  %drop = stan.dropout %sigmoid {rate = 0.1}
  %fc = stan.dense %drop {units = 3}
  stan.output %fc
}
