// Every sequence layer, with odd sizes: both cells, both directions, a state
// that is handed on, and a decoder that goes step by step.
stan.model "sequences" {
  stan.recipe {batch_size = 3, optimizer = "sgd", clip_norm = 1}
  %source = stan.input {shape = [4], tokens = 7}
  %target = stan.targets {shape = [3], tokens = 6}
  %source_lengths = stan.lengths %source
  %target_lengths = stan.lengths %target
  %vectors = stan.embedding %source {units = 5}
  %ahead = stan.lstm %vectors, %source_lengths {units = 34}
  %back = stan.gru %vectors, %source_lengths {units = 6, reverse = true}
  %memory = stan.concat %ahead, %back {axis = 2}
  %h = stan.last_hidden %ahead
  %c = stan.last_cell %ahead
  %shown = stan.previous %target
  %words = stan.embedding %shown {units = 3}
  %decoder = stan.lstm %words, %target_lengths, %h, %c {units = 34}
  %context = stan.attention %decoder, %ahead, %memory, %source_lengths {heads = 2}
  %norm = stan.layer_norm %context
  %drop = stan.dropout %norm {rate = 0.125}
  %logits = stan.linear %drop {units = 6}
  %loss = stan.sequence_cross_entropy %logits, %target
  stan.output %logits, %loss
}
