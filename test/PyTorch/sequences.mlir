// The net of sequences.py. Its parameters have the names that PyTorch gives them,
// but for the suffixes of a layer and a direction.
stan.model "sequences" {
  %source = stan.input {shape = [7], tokens = 11}
  %target = stan.targets {shape = [6], tokens = 9}
  %sources = stan.lengths %source
  %targets = stan.lengths %target
  %embed = stan.embedding %source {units = 5}
  %encoder_l0 = stan.lstm %embed, %sources {units = 19}
  %encoder_l0_reverse = stan.lstm %embed, %sources {units = 19, reverse = true}
  %both = stan.concat %encoder_l0, %encoder_l0_reverse {axis = 2}
  %memory_l0 = stan.gru %both, %sources {units = 38}
  %h = stan.last_hidden %memory_l0
  %ahead = stan.last_cell %encoder_l0
  %back = stan.last_cell %encoder_l0_reverse
  %c = stan.concat %ahead, %back
  %shown = stan.previous %target
  %words = stan.embedding %shown {units = 3}
  %decoder_l0 = stan.lstm %words, %targets, %h, %c {units = 38}
  %own = stan.attention %decoder_l0, %decoder_l0, %decoder_l0 {causal = true}
  %context = stan.attention %own, %memory_l0, %both, %sources {heads = 2}
  %sum = stan.add %context, %decoder_l0
  %out = stan.linear %sum {units = 9}
  stan.output %out
}
