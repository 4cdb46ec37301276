// Only dense layers, so that the whole step can be one loop.
stan.model "perceptron" {
  stan.recipe {batch_size = 9, optimizer = "adam"}
  %x = stan.input {shape = [2, 3, 3]}
  %first = stan.dense %x {units = 133}
  %tanh = stan.tanh %first
  %drop = stan.dropout %tanh {rate = 0.25}
  %second = stan.dense %drop {units = 18}
  %sigmoid = stan.sigmoid %second
  %logits = stan.dense %sigmoid {units = 5}
  %labels = stan.labels
  %loss = stan.cross_entropy %logits, %labels
  stan.output %logits, %loss
}
