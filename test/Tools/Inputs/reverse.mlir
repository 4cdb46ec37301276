stan.model "reverse" {
  stan.recipe {epochs = 30, batch_size = 16, optimizer = "adam", lr = 0.02,
               schedule = "linear"}
  %letters = stan.input {shape = [4], tokens = 8, split = "character"}
  %words = stan.targets {shape = [5], tokens = 8}
  %lengths = stan.lengths %letters
  %vectors = stan.embedding %letters {units = 16}
  %encoder = stan.gru %vectors, %lengths {units = 32}
  %h = stan.last_hidden %encoder
  %shown = stan.previous %words
  %read = stan.embedding %shown {units = 16}
  %decoder = stan.gru %read, %h {units = 32}
  %context = stan.attention %decoder, %encoder, %encoder, %lengths
  %both = stan.add %decoder, %context
  %out = stan.linear %both {units = 8}
  stan.output %out
}
