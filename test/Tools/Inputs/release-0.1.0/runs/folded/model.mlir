stan.model "folded" attributes {weights = "weights.safetensors"} {
  %input.1 = stan.input {shape = [1, 2, 2]}
  %_3.bias = stan.parameter "3.bias" {shape = [3]}
  %onnx3A3AConv_21 = stan.parameter "onnx::Conv_21" {shape = [2, 1, 1, 1]}
  %onnx3A3AConv_22 = stan.parameter "onnx::Conv_22" {shape = [2]}
  %onnx3A3AMatMul_23 = stan.parameter "onnx::MatMul_23" {shape = [2, 3]}
  %_0_Conv = stan.conv "/0/Conv" %input.1, %onnx3A3AConv_21, %onnx3A3AConv_22 {filters = 2, kernel = 1}
  %_2_Tanh = stan.tanh "/2/Tanh" %_0_Conv
  %_3_MatMul = stan.matmul "/3/MatMul" %_2_Tanh, %onnx3A3AMatMul_23
  %_3_Add = stan.add "/3/Add" %_3.bias, %_3_MatMul
  %_4_Flatten = stan.flatten "/4/Flatten" %_3_Add
  %_5 = stan.dense "5" %_4_Flatten {units = 2}
  stan.output %_5
}
