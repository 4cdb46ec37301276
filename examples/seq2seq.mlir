// An LSTM encoder and decoder with dot-product attention, for pairs of up to 32
// tokens.
stan.model "seq2seq" {
  stan.recipe {epochs = 10, batch_size = 128, optimizer = "adam", lr = 2.0e-3,
               schedule = "cosine", clip_norm = 1}
  %source = stan.input {shape = [32], tokens = 64}
  %target = stan.targets {shape = [32], tokens = 64}
  %source_lengths = stan.lengths %source
  %target_lengths = stan.lengths %target

  %source_vectors = stan.embedding %source {units = 256}
  %encoder = stan.lstm %source_vectors, %source_lengths {units = 256}
  %h = stan.last_hidden %encoder
  %c = stan.last_cell %encoder

  %shown = stan.previous %target
  %target_vectors = stan.embedding %shown {units = 256}
  %decoder = stan.lstm %target_vectors, %target_lengths, %h, %c {units = 256}
  %context = stan.attention %decoder, %encoder, %encoder, %source_lengths {scale = 1}
  %both = stan.concat %decoder, %context {axis = 2}
  %mix = stan.linear %both {units = 256}
  %tanh = stan.tanh %mix
  %out = stan.linear %tanh {units = 64}
  %loss = stan.sequence_cross_entropy %out, %target
  stan.output %out, %loss
}
