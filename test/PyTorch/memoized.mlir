// No width is a multiple of a vector's, nor of a byte of packed entries.
stan.model "memoized" {
  %image = stan.input {shape = [2, 8, 7], mean = 128, scale = 0.015625}
  %conv1 = stan.conv %image {filters = 5, kernel = 3, padding = 1}
  %relu1 = stan.relu %conv1
  %conv2 = stan.conv %relu1 {filters = 9, kernel = 3, stride = 2}
  %tanh2 = stan.tanh %conv2
  %fc1 = stan.dense %tanh2 {units = 19}
  %tanh3 = stan.tanh %fc1
  %fc2 = stan.dense %tanh3 {units = 4}
  stan.output %fc2
}
