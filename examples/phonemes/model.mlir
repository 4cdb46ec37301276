// From the letters of an English word to its phonemes: a bidirectional encoder,
// and a decoder that attends to it.
stan.model "phonemes" {
  stan.recipe {epochs = 12, batch_size = 128, optimizer = "adam", lr = 4.0e-3,
               schedule = "cosine", lr_warmup = 0.02, clip_norm = 1}
  %letters = stan.input {shape = [20], tokens = 48, split = "character"}
  %phonemes = stan.targets {shape = [21], tokens = 48}
  %letter_count = stan.lengths %letters
  %phoneme_count = stan.lengths %phonemes

  %letter_vectors = stan.embedding %letters {units = 64}
  %ahead = stan.lstm %letter_vectors, %letter_count {units = 128}
  %back = stan.lstm %letter_vectors, %letter_count {units = 128, reverse = true}
  %memory = stan.concat %ahead, %back {axis = 2}

  %shown = stan.previous %phonemes
  %phoneme_vectors = stan.embedding %shown {units = 64}
  %h_ahead = stan.last_hidden %ahead
  %h_back = stan.last_hidden %back
  %h = stan.concat %h_ahead, %h_back
  %c_ahead = stan.last_cell %ahead
  %c_back = stan.last_cell %back
  %c = stan.concat %c_ahead, %c_back
  %decoder = stan.lstm %phoneme_vectors, %phoneme_count, %h, %c {units = 256}
  %context = stan.attention %decoder, %memory, %memory, %letter_count {scale = 1}
  %both = stan.concat %decoder, %context {axis = 2}
  %mix = stan.linear %both {units = 256}
  %tanh = stan.tanh %mix
  %drop = stan.dropout %tanh {rate = 0.2}
  %out = stan.linear %drop {units = 48}
  stan.output %out
}
