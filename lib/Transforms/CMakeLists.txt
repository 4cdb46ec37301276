stan_add_library(STANTransforms
  ApplyOptimizer.cpp
  Augment.cpp
  ChooseAlgorithms.cpp
  CostModel.cpp
  Differentiate.cpp
  ExpandInput.cpp
  ExpandLayers.cpp
  FormLaunches.cpp
  Fuse.cpp
  InferShapes.cpp
  LayerExpander.cpp
  LowerToStank.cpp
  Lowering/Augmentation.cpp
  Lowering/Descriptions.cpp
  Lowering/DirectProducts.cpp
  Lowering/Elements.cpp
  Lowering/Layouts.cpp
  Lowering/ScalarBuilder.cpp
  Memoize.cpp
  MemoryPlanner.cpp
  Pipeline.cpp
  PlaceBarriers.cpp
  PlanMemory.cpp
  PromoteShared.cpp
  SetTarget.cpp
  DEPENDS STANPassesIncGen
  LINKS STANDialect STANKernelDialect MLIRPass MLIRTransforms)
