add_executable(STANMemoryPlanTests MemoryPlanTest.cpp)
set_target_properties(STANMemoryPlanTests PROPERTIES UNITY_BUILD OFF)
stan_use_mlir(STANMemoryPlanTests)
target_compile_definitions(STANMemoryPlanTests PRIVATE
  STAN_EXAMPLES="${PROJECT_SOURCE_DIR}/examples")
target_link_libraries(STANMemoryPlanTests PRIVATE
  STANImport STANTransforms GTest::gtest_main)
if(STAN_HAVE_LLD)
  target_link_options(STANMemoryPlanTests PRIVATE -fuse-ld=lld)
endif()
stan_register_gtest(STANMemoryPlanTests Transforms)
