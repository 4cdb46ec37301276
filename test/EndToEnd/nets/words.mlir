// An embedding of many tokens, whose gradient is no product on a GPU. Its rows,
// its units and the steps of a batch all end inside a warp.
stan.model "words" {
  stan.recipe {batch_size = 9, optimizer = "sgd"}
  %text = stan.input {shape = [5], tokens = 2050}
  %vectors = stan.embedding %text {units = 37}
  %logits = stan.dense %vectors {units = 3}
  stan.output %logits
}
