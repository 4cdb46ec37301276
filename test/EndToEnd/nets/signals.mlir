// 1-D layers, attention and the ops that move elements, against probabilities.
stan.model "signals" {
  stan.recipe {batch_size = 3, optimizer = "rmsprop"}
  %x = stan.input {shape = [3, 9]}
  %conv = stan.conv %x {filters = 10, kernel = 3, weight = {uniform = "lecun"}}
  %leaky = stan.leaky_relu %conv {slope = 0.75}
  %mirror = stan.slice %leaky {axis = 2, step = -2}
  %tokens = stan.transpose %mirror {order = [0, 2, 1]}
  %norm = stan.layer_norm %tokens
  %w = stan.parameter {shape = [10, 10], uniform = "lecun"}
  %queries = stan.matmul %norm, %w
  %scores = stan.matmul %queries, %mirror
  %logs = stan.log_softmax %scores {axis = -1}
  %attention = stan.exp %logs
  %mixed = stan.matmul %attention, %tokens
  %gelu = stan.gelu %mixed
  %wt = stan.transpose %w {order = [1, 0]}
  %back = stan.matmul %gelu, %wt
  %positive = stan.softplus %back
  %power = stan.parameter {shape = [10], constant = 1}
  %raised = stan.pow %positive, %power
  %split = stan.reshape %raised {shape = [0, 4, 2, 1, 5, 1]}
  %high = stan.reduce_max %split {axes = [2, 3]}
  %low = stan.reduce_min %split {axes = [2, 3]}
  %erf = stan.erf %low
  %abs = stan.abs %high
  %larger = stan.max %abs, %erf
  %smaller = stan.min %erf, %larger
  %both = stan.add %larger, %smaller
  %clipped = stan.clip %both {min = -1, max = 6}
  %total = stan.reduce_sum %clipped {axes = [3]}
  %y = stan.dense %total {units = 3}
  %targets = stan.targets {shape = [3]}
  %loss = stan.sigmoid_cross_entropy %y, %targets
  stan.output %y, %loss
}
