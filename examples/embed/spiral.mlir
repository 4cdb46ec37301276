// Tells which of three interleaved spirals a point lies on.
stan.model "spiral" {
  stan.recipe {batch_size = 64, optimizer = "adam", schedule = "cosine"}
  %point = stan.input {shape = [2]}
  %fc1 = stan.dense %point {units = 64}
  %relu1 = stan.relu %fc1
  %fc2 = stan.dense %relu1 {units = 64}
  %relu2 = stan.relu %fc2
  %arm = stan.dense %relu2 {units = 3}
  stan.output %arm
}
