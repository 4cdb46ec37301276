// A classifier of token sequences, whose GRU spans a cluster of two blocks and
// whose batch spans two clusters.
stan.model "tagger" {
  stan.recipe {batch_size = 9, optimizer = "sgd"}
  %text = stan.input {shape = [3], tokens = 7}
  %lengths = stan.lengths %text
  %vectors = stan.embedding %text {units = 8}
  %lstm = stan.lstm %vectors, %lengths {units = 32, reverse = true}
  %gru = stan.gru %lstm, %lengths {units = 64}
  %h = stan.last_hidden %gru
  %logits = stan.dense %h {units = 4}
  stan.output %logits
}
