// Each of the three inputs goes through an op with a singularity.
stan.model "singular" {
  stan.recipe {epochs = 2, batch_size = 4, lr = 0.001}
  %x = stan.input {shape = [3], mean = 0, scale = 1}
  %gain = stan.parameter {shape = [3], constant = 1}
  %scaled = stan.mul %x, %gain
  %a = stan.slice %scaled {stop = 1}
  %b = stan.slice %scaled {start = 1, stop = 2}
  %c = stan.slice %scaled {start = 2}
  %root = stan.sqrt %a
  %logarithm = stan.log %b
  %masked = stan.where %b, %logarithm, %b
  %ratio = stan.div %root, %c
  %features = stan.concat %root, %masked, %ratio
  %fc = stan.dense %features {units = 2}
  %targets = stan.targets {shape = [2]}
  %loss = stan.squared_error %fc, %targets
  stan.output %fc, %loss
}
