// Every layer, in the forms that ONNX has no single node for.
stan.model "layers" {
  %image = stan.input {shape = [3, 7, 10], mean = "image", scale = "std"}

  %same = stan.conv %image {filters = 4, kernel = [2, 4], stride = [1, 2], padding = "same"}
  %bn = stan.batch_norm %same {weight = false, bias = {uniform = 1}}
  %odd = stan.lrn %bn {size = 3, alpha = 0.5}
  %even = stan.lrn %odd {size = 4, alpha = 0.5, k = 2}
  %within = stan.lrn %even {size = 2, alpha = 0.5, within_channel = true}
  %up = stan.conv_transpose %within {filters = 2, kernel = 2, stride = 3, padding = "same"}
  %max_pool = stan.max_pool %up {kernel = 2, stride = 3, dilation = 3, padding = 2, ceil = true}
  %counted = stan.avg_pool %max_pool {kernel = 3, stride = 2, padding = 1, ceil = true}
  %uncounted = stan.avg_pool %counted {kernel = 2, stride = 2, dilation = 2, padding = [0, 2], count_padding = false}
  %drop = stan.dropout %uncounted
  %windows = stan.dense %drop {units = 6}

  %mirrored = stan.slice %image {axis = -1, step = -3}
  %reflected = stan.pad %mirrored {before = [1], after = [2], mode = "reflect"}
  %turned = stan.transpose %reflected {order = [0, -1, 1, 2]}
  %gain = stan.parameter {shape = [3, 1], uniform = 1, frozen = true}
  %norm = stan.layer_norm %turned, %gain {axis = 2}
  %rows = stan.reshape %norm {shape = [-1, 21]}
  %matrix = stan.parameter {shape = [21, 2], normal = 0.3}
  %product = stan.matmul %rows, %matrix
  %x = stan.reshape %product {shape = [0, 7, -1]}

  %half = stan.constant {value = 0.5}
  %sum = stan.reduce_sum %x {axes = [1], keep_dims = true}
  %prelu = stan.prelu %sum, %x
  %mean = stan.reduce_mean %prelu {axes = [-1]}
  %most = stan.reduce_max %x {axes = [2]}
  %least = stan.reduce_min %x {axes = [2]}
  %soft = stan.reduce_log_sum_exp %x {axes = [2]}
  %y = stan.concat %windows, %mean, %most, %least, %soft

  %relu = stan.relu %y
  %leaky = stan.leaky_relu %y
  %elu = stan.elu %y {alpha = 0.5}
  %clip = stan.clip %y {max = 0.5}
  %gelu = stan.gelu %y
  %fast = stan.gelu %y {approximate = true}
  %hard = stan.hard_sigmoid %y
  %swish = stan.hard_swish %y
  %sigmoid = stan.sigmoid %y
  %softplus = stan.softplus %y
  %tanh = stan.tanh %y
  %erf = stan.erf %y
  %softmax = stan.softmax %y
  %log_softmax = stan.log_softmax %y {axis = -1}
  %abs = stan.abs %y
  %neg = stan.neg %abs
  %exp = stan.exp %neg
  %add = stan.add %abs, %half
  %log = stan.log %add
  %sqrt = stan.sqrt %add
  %pow = stan.pow %sqrt, %tanh
  %div = stan.div %erf, %add
  %sub = stan.sub %relu, %leaky
  %mul = stan.mul %elu, %clip
  %min = stan.min %gelu, %half
  %max = stan.max %fast, %sigmoid
  %all = stan.concat %hard, %swish, %softplus, %softmax, %log_softmax, %exp, %log, %pow, %div, %sub, %mul, %min, %max
  %flat = stan.flatten %all
  stan.output %flat
}
