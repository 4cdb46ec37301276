add_executable(stan-onnx-tests GraphTest.cpp Harness.cpp NodeTest.cpp)
stan_use_mlir(stan-onnx-tests)
target_include_directories(stan-onnx-tests PRIVATE "${PROJECT_SOURCE_DIR}")
target_compile_definitions(stan-onnx-tests PRIVATE
  STAN_NODE_TESTS="${STAN_ONNX_NODE_TESTS}"
  STAN_ONNX_DOCS="${PROJECT_SOURCE_DIR}/docs/onnx.md")
target_link_libraries(stan-onnx-tests PRIVATE
  STANExport STANImport STANInterpreter GTest::gtest_main)
if(STAN_HAVE_LLD)
  target_link_options(stan-onnx-tests PRIVATE -fuse-ld=lld)
endif()
stan_register_gtest(stan-onnx-tests Import)
