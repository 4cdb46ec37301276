stan.model "scales_input" {
  %x = stan.input {shape = [4]}
  %divisor = stan.constant {value = 255.0}
  %scaled = stan.div %x, %divisor
  %out = stan.dense %scaled {units = 2}
  stan.output %out
}
