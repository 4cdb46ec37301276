stan_add_library(STANTestSupport
  Host.cpp
  Net.cpp
  RandomNet.cpp
  SequenceBlocks.cpp
  TensorBlocks.cpp
  LINKS STANInterpreter STANTransforms MLIRParser)
target_include_directories(STANTestSupport PUBLIC "${PROJECT_SOURCE_DIR}")
