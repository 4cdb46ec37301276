add_executable(stan-interpreter-tests
  AugmentationTest.cpp
  DetachTest.cpp
  ExactTest.cpp
  FinalActivationTest.cpp
  GradientTest.cpp
  Gradients.cpp
  ImageTargetTest.cpp
  LayerTest.cpp
  OptimizerTest.cpp
  PassTest.cpp
  SequenceTest.cpp
  SingularityTest.cpp
  StoreTest.cpp
  TargetPaddingTest.cpp
  TensorOpTest.cpp)
stan_use_mlir(stan-interpreter-tests)
set_source_files_properties(PassTest.cpp PROPERTIES COMPILE_DEFINITIONS
  STAN_NETS="${PROJECT_SOURCE_DIR}/test/EndToEnd/nets")
target_link_libraries(stan-interpreter-tests PRIVATE
  STANTestSupport GTest::gtest_main)
if(STAN_HAVE_LLD)
  target_link_options(stan-interpreter-tests PRIVATE -fuse-ld=lld)
endif()
stan_register_gtest(stan-interpreter-tests Interpreter)
