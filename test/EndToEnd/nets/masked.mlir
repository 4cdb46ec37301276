// Attention as it is imported. A query in the padding sees no key, so that all
// its scores are the mask's.
stan.model "masked" {
  stan.recipe {batch_size = 3, optimizer = "sgd"}
  %text = stan.input {shape = [9], tokens = 4}
  %vectors = stan.embedding %text {units = 5}
  %queries = stan.linear %vectors {units = 5}
  %keys = stan.transpose %vectors {order = [0, 2, 1]}
  %scores = stan.matmul %queries, %keys
  %by_query = stan.reshape %text {shape = [0, 9, 1]}
  %by_key = stan.reshape %text {shape = [0, 1, 9]}
  %seen = stan.min %by_query, %by_key
  %mask = stan.constant {value = -1.0e9}
  %hidden = stan.where %seen, %scores, %mask
  %shares = stan.softmax %hidden {axis = -1}
  %kept = stan.dropout %shares {rate = 0.25}
  %context = stan.matmul %kept, %vectors
  %logits = stan.dense %context {units = 3}
  stan.output %logits
}
