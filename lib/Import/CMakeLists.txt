add_subdirectory(Onnx)

stan_add_library(STANImport
  ModelFile.cpp
  StanText.cpp
  Unsupported.cpp
  LINKS STANDialect STANOnnxImport MLIRParser)

add_subdirectory(Caffe)
