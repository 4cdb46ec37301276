// Layers that suit every guard, lowering and Winograd's algorithm, with enough
// terms that a CPU skips some, and enough gradients that meProp drops most.
stan.model "guarded" {
  stan.recipe {batch_size = 5, optimizer = "sgd", l1_decay = 0.00390625}
  %x = stan.input {shape = [3, 7, 6]}
  %stem = stan.conv %x {filters = 30, kernel = 3, padding = 1, memo = true}
  %tanh = stan.tanh %stem
  %drop = stan.dropout %tanh {rate = 0.125}
  %conv = stan.conv %drop {filters = 21, kernel = 3, padding = [0, 1, 1, 0],
                           weight = {uniform = "lecun", l1 = 0.01}, memo = true}
  %gelu = stan.gelu %conv
  %wide = stan.dense %gelu {units = 43, weight = {l2 = 0.05}, memo = true}
  %sigmoid = stan.sigmoid %wide
  %narrow = stan.dense %sigmoid {units = 19}
  %logits = stan.dense %narrow {units = 4}
  %labels = stan.labels
  %loss = stan.cross_entropy %logits, %labels
  stan.output %logits, %loss
}
