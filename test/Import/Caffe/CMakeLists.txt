add_executable(stan-caffe-tests
  Example.cpp
  LayerTest.cpp
  NetTest.cpp
  SolverTest.cpp
  WeightsTest.cpp)
stan_use_mlir(stan-caffe-tests)
target_link_libraries(stan-caffe-tests PRIVATE
  STANCaffeSchema STANImport STANTestSupport GTest::gtest_main)
if(STAN_HAVE_LLD)
  target_link_options(stan-caffe-tests PRIVATE -fuse-ld=lld)
endif()
stan_register_gtest(stan-caffe-tests Caffe)
