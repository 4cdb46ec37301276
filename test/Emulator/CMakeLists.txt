find_package(Boost REQUIRED CONFIG COMPONENTS context)

# As in generated code, each file has names of its own for stages and buffers.
set(CMAKE_UNITY_BUILD OFF)

# Whatever links this compiles CUDA as host C++. The library itself is not
# instrumented: it checks its own accesses, and most of the time is spent in it.
add_library(STANEmulator STATIC
  lib/CublasLt.cpp
  lib/Cudnn.cpp
  lib/Fiber.cpp
  lib/Grid.cpp
  lib/Instructions.cpp
  lib/Machine.cpp
  lib/Memory.cpp
  lib/Queue.cpp
  lib/TensorCopies.cpp
)
target_include_directories(STANEmulator BEFORE PUBLIC
  include "${PROJECT_SOURCE_DIR}")
target_link_libraries(STANEmulator PRIVATE Boost::context)

set(portable_sources
  DeviceTest.cpp
  Harness.cpp
  Layer.cpp
  LibraryTest.cpp
  MapTest.cpp
  ProductTest.cpp
  ReduceTest.cpp
  SelectorTest.cpp
  WinogradTest.cpp
)

# The shapes are so small that optimising would take longer than it saves.
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
add_executable(STANEmulatorTests EmulatorTest.cpp ${portable_sources})
target_compile_options(STANEmulatorTests PRIVATE -O0 ${sanitizers})
target_link_options(STANEmulatorTests PRIVATE ${sanitizers})
target_link_libraries(STANEmulatorTests PRIVATE STANEmulator GTest::gtest_main)
stan_register_gtest(STANEmulatorTests Emulator)

# The same tests for a real GPU, built only on request.
find_library(STAN_CUDNN_LIBRARY cudnn HINTS "${CUDAToolkit_LIBRARY_DIR}")
if(CUDAToolkit_FOUND AND STAN_CUDNN_LIBRARY)
  add_executable(STANGpuTests EXCLUDE_FROM_ALL)
  foreach(source IN LISTS portable_sources)
    set(object "${CMAKE_CURRENT_BINARY_DIR}/${source}.gpu.o")
    add_custom_command(OUTPUT "${object}"
      COMMAND ${nvcc_command} -x cu -std=c++20 -O1
        -gencode=arch=compute_80,code=[sm_80,compute_80]
        -gencode=arch=compute_90a,code=sm_90a
        -Werror=all-warnings -Xcompiler=-fPIC "-I${PROJECT_SOURCE_DIR}"
        -MD -MF "${object}.d"
        -c "${CMAKE_CURRENT_SOURCE_DIR}/${source}" -o "${object}"
      DEPENDS "${source}"
      DEPFILE "${object}.d"
      VERBATIM)
    target_sources(STANGpuTests PRIVATE "${object}")
  endforeach()
  set_target_properties(STANGpuTests PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(STANGpuTests PRIVATE
    CUDA::cublasLt CUDA::cudart_static "${STAN_CUDNN_LIBRARY}" GTest::gtest_main)
endif()
