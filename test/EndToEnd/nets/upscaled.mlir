// Channels-last images whose targets, of twice the size, move with them. The
// gate has a detached operand, and a norm that is 0 in the padding.
stan.model "upscaled" {
  stan.recipe {batch_size = 3, optimizer = "sgd"}
  %image = stan.input {shape = [5, 6, 2], crop = [6, 8], crop_padding = 1, flip = true, test_flip = true}
  %planes = stan.transpose %image {order = [0, 3, 1, 2]}
  %conv = stan.conv %planes {filters = 3, kernel = 1, bias = false}
  %squares = stan.mul %conv, %conv
  %sum = stan.reduce_sum %squares {axes = [1], keep_dims = true}
  %norm = stan.sqrt %sum
  %fixed = stan.detach %conv
  %gated = stan.add %fixed, %norm
  %up = stan.conv_transpose %gated {filters = 2, kernel = 2, stride = 2}
  %y = stan.transpose %up {order = [0, 2, 3, 1]}
  %targets = stan.targets {shape = [10, 12, 2]}
  %loss = stan.squared_error %y, %targets
  stan.output %y, %loss
}
