stan_add_library(STANInterpreter
  Arithmetic.cpp
  Augmentation.cpp
  Axes.cpp
  Evaluation.cpp
  Guards.cpp
  LayerRun.cpp
  Layers.cpp
  Primitives.cpp
  Recurrences.cpp
  Sequences.cpp
  Steps.cpp
  Tensor.cpp
  LINKS STANDialect)

# Tests train whole nets in it, so it is optimised even if the rest is not.
if(STAN_OPTIMIZATION STREQUAL -O0)
  set_target_properties(STANInterpreter PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
  target_compile_options(STANInterpreter PRIVATE -O1)
endif()
