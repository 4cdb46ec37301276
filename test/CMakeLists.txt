find_package(GTest REQUIRED)
include(GoogleTest)

# Makes each case a test of its own, so that ctest runs them in parallel. Some
# run more OpenMP threads than there are cores.
function(stan_register_gtest target prefix)
  gtest_discover_tests(${target} TEST_PREFIX "${prefix}/" NO_PRETTY_VALUES
    DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
    PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive ${ARGN})
endfunction()

# For the units that the build writes here.
configure_file(.clang-tidy .clang-tidy COPYONLY)

find_path(STAN_ONNX_NODE_TESTS test_abs/model.onnx
          PATH_SUFFIXES share/libonnx-testdata/data/node)

find_package(CUDAToolkit QUIET)
if(CUDAToolkit_NVCC_EXECUTABLE)
  set(nvcc_command "${CUDAToolkit_NVCC_EXECUTABLE}")
  stan_find_cuda_host_compiler(host_compiler "${nvcc_command}")
  if(host_compiler)
    list(APPEND nvcc_command "-ccbin=${host_compiler}")
  endif()
endif()

find_program(STAN_TORCH_PYTHON python3 REQUIRED NO_DEFAULT_PATH
             PATHS "${PROJECT_SOURCE_DIR}/.toolchain/torch/bin"
             DOC "A Python with the packages of pip_test in scripts/packages.sh")

add_subdirectory(Emulator)
add_subdirectory(EndToEnd)
add_subdirectory(Fuzz)
add_subdirectory(Import/Caffe)
add_subdirectory(Import/Onnx)
add_subdirectory(Interpreter)
add_subdirectory(Kernels)
add_subdirectory(Parallel)
add_subdirectory(PyTorch)
add_subdirectory(Runtime)
add_subdirectory(Support)
add_subdirectory(Transforms)

# For tests that build a project from `stan build`.
export(TARGETS STANRuntime STANRuntimeMain FILE Runtime.cmake)

include(Lit.cmake)
