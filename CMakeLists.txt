cmake_minimum_required(VERSION 4.4)
project(STAN VERSION 0.1.0 LANGUAGES C CXX)

set(minimum_GNU 16)
set(minimum_Clang 22)
if(CMAKE_CXX_COMPILER_VERSION VERSION_LESS "${minimum_${CMAKE_CXX_COMPILER_ID}}")
  message(FATAL_ERROR "STAN needs GCC ${minimum_GNU} or Clang ${minimum_Clang}, "
    "but ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}; "
    "scripts/setup.sh installs GCC ${minimum_GNU}")
endif()

option(STAN_WARNINGS_AS_ERRORS "Treat compiler warnings as errors" OFF)
option(STAN_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
set(STAN_OPTIMIZATION -O1 CACHE STRING
    "For the compiler itself in a release; -O0 builds sooner")
option(STAN_BUILD_FUZZERS "Build stan-fuzz, and sanitize everything" OFF)
# Headers take most of a file's time, in the compiler and in clang-tidy alike.
option(CMAKE_UNITY_BUILD "Compile a target's files several at a time" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 12)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")

add_compile_options(-Wall -Wextra -ffunction-sections -fdata-sections)
if(STAN_WARNINGS_AS_ERRORS)
  add_compile_options(-Werror)
endif()

if(STAN_BUILD_FUZZERS)
  if(NOT CMAKE_CXX_COMPILER_ID MATCHES "Clang")
    message(FATAL_ERROR "STAN_BUILD_FUZZERS needs Clang, which has libFuzzer")
  endif()
  set(sanitizers -fsanitize=address,undefined,fuzzer-no-link
                 -fno-sanitize-recover=all)
  add_compile_options(${sanitizers} -UNDEBUG -D_GLIBCXX_ASSERTIONS)
  add_link_options(${sanitizers})
endif()

add_subdirectory(runtime)

include(StaticMLIR)
include(AddSTAN)
include(CudaHostCompiler)
include(Protobuf)
add_subdirectory(include/stan)
add_subdirectory(lib)
add_subdirectory(tools)
include(Install)

if(STAN_BUILD_TESTS)
  enable_testing()
  add_subdirectory(docs)
  add_subdirectory(test)
endif()
