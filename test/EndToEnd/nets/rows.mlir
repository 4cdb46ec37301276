// Dense layers, arithmetic, branches and shared parameters, against values.
stan.model "rows" {
  stan.recipe {batch_size = 5, optimizer = "adamw"}
  %x = stan.input {shape = [37]}
  %first = stan.dense %x {units = 19, weight = {uniform = "lecun"}, memo = true}
  %tanh = stan.tanh %first
  %shared = stan.parameter {shape = [19, 19], uniform = "glorot"}
  %bias = stan.parameter {shape = [19], decay_scale = 0}
  %once = stan.dense %tanh, %shared, %bias {units = 19, memo = true}
  %gate = stan.sigmoid %once
  %drop = stan.dropout %gate {rate = 0.25}
  %twice = stan.dense %drop, %shared {units = 19}
  %residual = stan.sub %twice, %tanh
  %weights = stan.softmax %residual
  %root = stan.sqrt %weights
  %log = stan.log %gate
  %gain = stan.parameter {shape = [], constant = 1}
  %scaled = stan.mul %gain, %log
  %negated = stan.neg %root
  %exp = stan.exp %negated
  %ratio = stan.div %scaled, %exp
  %one = stan.constant {value = 1}
  %centred = stan.add %ratio, %one
  %y = stan.dense %centred {units = 3}
  %targets = stan.targets {shape = [3]}
  %loss = stan.squared_error %y, %targets
  stan.output %y, %loss
}
