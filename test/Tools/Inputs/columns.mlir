stan.model "columns" {
  %x = stan.input {shape = [4]}
  %out = stan.dense %x {units = 2}
  stan.output %out
}
