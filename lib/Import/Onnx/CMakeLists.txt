# conda-forge has the schema only in its Python package.
file(TO_CMAKE_PATH "$ENV{CMAKE_PREFIX_PATH}" prefixes)
list(APPEND prefixes ${CMAKE_PREFIX_PATH})
list(TRANSFORM prefixes APPEND "/lib/python3*/site-packages")
find_file(STAN_ONNX_SCHEMA onnx/onnx.proto HINTS ${prefixes} REQUIRED)
stan_add_proto(STANOnnxProto "${STAN_ONNX_SCHEMA}")

stan_add_library(STANOnnxImport
  Buffers.cpp
  Constants.cpp
  Dynamo.cpp
  DynamoFolding.cpp
  Elementwise.cpp
  File.cpp
  FxGraph.cpp
  Graph.cpp
  GraphEditor.cpp
  Initializers.cpp
  Item.cpp
  Masks.cpp
  Network.cpp
  Node.cpp
  Reductions.cpp
  Reshaping.cpp
  Resize.cpp
  Sequences.cpp
  Screening.cpp
  Slicing.cpp
  SourceModel.cpp
  TensorReader.cpp
  TorchScriptFolding.cpp
  TrainingMarks.cpp
  Weighted.cpp
  Windows.cpp
  LINKS STANDialect STANImport STANOnnxProto)
