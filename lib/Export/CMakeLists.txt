stan_add_library(STANExport
  GraphWriter.cpp
  Layers.cpp
  Onnx.cpp
  Sequences.cpp
  Windows.cpp
  LINKS STANDialect STANOnnxProto)
