cmake_minimum_required(VERSION 3.22)
project(Trainer LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

# The models of one build share a runtime. The two back ends define the same
# templates differently, so they cannot share a program.
set(flavor "STAN ${STAN_RELEASE} for --device ${STAN_DEVICE}")
get_property(earlier GLOBAL PROPERTY STAN_FLAVOR)
if(earlier AND NOT earlier STREQUAL flavor)
  message(FATAL_ERROR "'${STAN_NAME}' is from ${flavor}, but an earlier model "
                      "is from ${earlier}; write both with the same")
endif()
set_property(GLOBAL PROPERTY STAN_FLAVOR "${flavor}")
if(TARGET stan::${STAN_NAME})
  message(FATAL_ERROR "two models are named '${STAN_NAME}'; give one another "
                      "name with 'stan build --name'")
endif()
if(NOT TARGET STANRuntime)
  list(PREPEND CMAKE_INCLUDE_PATH "${PROJECT_SOURCE_DIR}/third_party")
  add_subdirectory(runtime EXCLUDE_FROM_ALL)
  # Headers take most of each file's time. These are the units of STAN's own build.
  if(NOT DEFINED CMAKE_UNITY_BUILD)
    set_target_properties(STANRuntime PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12)
  endif()
endif()

set(model stan_${STAN_NAME})
if(STAN_DEVICE STREQUAL "cuda")
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
    set(CMAKE_CUDA_ARCHITECTURES ${STAN_CUDA_ARCHITECTURES})
  endif()
  enable_language(CUDA)
  add_library(${model} STATIC model.cu)
  # Code for an architecture such as 90a runs on no other, whatever a parent
  # project compiles for.
  if(STAN_CUDA_ARCHITECTURES MATCHES "a-real$")
    set_target_properties(${model} PROPERTIES
                          CUDA_ARCHITECTURES ${STAN_CUDA_ARCHITECTURES})
  endif()
  # A parent project that has not enabled CUDA links none of it by itself.
  find_package(CUDAToolkit REQUIRED)
  target_link_libraries(${model} PRIVATE CUDA::cudart_static)
  get_filename_component(toolkit "${CMAKE_CUDA_COMPILER}" DIRECTORY)
  foreach(library IN LISTS STAN_MODEL_LIBRARIES)
    find_library(STAN_${library}_LIBRARY ${library} REQUIRED
                 HINTS "${toolkit}/../lib64" "${toolkit}/../lib")
    target_link_libraries(${model} PRIVATE "${STAN_${library}_LIBRARY}")
  endforeach()
else()
  set(STAN_CPU_ARCHITECTURE native CACHE STRING "What -march is given")
  add_library(${model} STATIC model.cpp)
  target_compile_options(${model} PRIVATE "-march=${STAN_CPU_ARCHITECTURE}")
  target_link_options(${model} INTERFACE -fopenmp)
endif()
add_library(stan::${STAN_NAME} ALIAS ${model})
set_target_properties(${model} PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(${model} PRIVATE ${STAN_MODEL_FLAGS})
target_compile_features(${model} INTERFACE cxx_std_20)
target_include_directories(${model} PUBLIC "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(${model} PRIVATE STANRuntime)
if(EXISTS "${PROJECT_SOURCE_DIR}/start.safetensors")
  # A library of its own is spared the model's flags.
  add_library(${model}_start STATIC start.cpp)
  set_source_files_properties(start.cpp PROPERTIES
    COMPILE_OPTIONS "-Xassembler;-I${PROJECT_SOURCE_DIR}"
    OBJECT_DEPENDS "${PROJECT_SOURCE_DIR}/start.safetensors")
  set_target_properties(${model}_start PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_link_libraries(${model} PRIVATE ${model}_start)
endif()

# In another project, the program is built only when it is asked for.
if(PROJECT_IS_TOP_LEVEL)
  set(program trainer)
  add_executable(${program} trainer.cpp)
else()
  set(program ${STAN_NAME}-trainer)
  add_executable(${program} EXCLUDE_FROM_ALL trainer.cpp)
endif()
set(main STANRuntimeMain)
if(STAN_NEEDS_MPI)
  set(main ${model}_main)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI REQUIRED COMPONENTS CXX)
  stan_add_ranks_main(${main})
endif()
target_link_libraries(${program} PRIVATE ${model} ${main})
target_link_options(${program} PRIVATE
                    LINKER:--gc-sections $<$<CONFIG:Release>:-s>)
