find_package(OpenMP REQUIRED COMPONENTS CXX)

# Register tiles follow from the instruction set, so the tests are built for
# this processor and for the narrowest one of its family.
foreach(isa native baseline)
  set(target stan-cpu-${isa}-tests)
  add_executable(${target}
    MathTest.cpp
    PairedTest.cpp
    ProductTest.cpp
    StageTest.cpp
    VectorTest.cpp)
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_compile_options(${target} PRIVATE -fno-math-errno)
  target_link_libraries(${target} PRIVATE GTest::gtest_main OpenMP::OpenMP_CXX)
  stan_register_gtest(${target} Kernels/${isa})
endforeach()

# The narrowest also has AMX, in software.
target_include_directories(stan-cpu-baseline-tests BEFORE PRIVATE include)
# clang-tidy would otherwise check each file twice.
set_target_properties(stan-cpu-baseline-tests PROPERTIES
  EXPORT_COMPILE_COMMANDS OFF)
target_sources(stan-cpu-native-tests PRIVATE
  DeviceTest.cpp SkippingTest.cpp WinogradTest.cpp)
target_compile_options(stan-cpu-native-tests PRIVATE -march=native)
