// It declares no padding.
stan.model "copy" {
  stan.recipe {epochs = 20, batch_size = 4, optimizer = "adam", lr = 0.2}
  %x = stan.input {shape = [4], tokens = 7}
  %targets = stan.targets {shape = [4], tokens = 7}
  %logits = stan.embedding %x {units = 7, padding_idx = 6}
  stan.output %logits
}
