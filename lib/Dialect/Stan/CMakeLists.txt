stan_add_library(STANDialect
  Attributes.cpp
  AxisShapes.cpp
  BinaryOutput.cpp
  Collectives.cpp
  Dialect.cpp
  Augmentation.cpp
  Gradients.cpp
  Layers.cpp
  Model.cpp
  Primitives.cpp
  Recipe.cpp
  ReshapeLike.cpp
  SequenceLayers.cpp
  SequencePrimitives.cpp
  Shapes.cpp
  Syntax.cpp
  TensorBuilder.cpp
  WindowShapes.cpp
  DEPENDS STANDialectIncGen
  LINKS MLIRIR MLIRSideEffectInterfaces)

# The generated definitions take longer than all the rest.
set_source_files_properties(Dialect.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# These include headers of the runtime, whose namespace `stan` would clash with
# `mlir::stan` in the other files of a unit.
set_source_files_properties(Augmentation.cpp Recipe.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON INCLUDE_DIRECTORIES "${PROJECT_SOURCE_DIR}")
