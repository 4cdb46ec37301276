# Always compiled, so that they keep up with the parsers.
add_library(STANFuzzData OBJECT DataTargets.cpp stan-fuzz.cpp)
target_link_libraries(STANFuzzData PUBLIC STANRuntimeTestSupport)
target_compile_options(STANFuzzData PRIVATE -O0)

add_library(STANFuzzModels OBJECT ModelTargets.cpp)
stan_use_mlir(STANFuzzModels)
target_link_libraries(STANFuzzModels PUBLIC
  STANCaffeSchema STANImport STANOnnxProto STANRuntime)
target_compile_definitions(STANFuzzModels PRIVATE
  STAN_NODE_TESTS="${STAN_ONNX_NODE_TESTS}"
  STAN_TESTS="${PROJECT_SOURCE_DIR}/test")

if(STAN_BUILD_FUZZERS)
  add_executable(stan-fuzz)
  target_link_libraries(stan-fuzz PRIVATE STANFuzzData STANFuzzModels)
  target_link_options(stan-fuzz PRIVATE -fsanitize=fuzzer
                      $<$<BOOL:${STAN_HAVE_LLD}>:-fuse-ld=lld>)
endif()
