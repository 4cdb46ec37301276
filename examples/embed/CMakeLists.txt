# With `stan` on the PATH:
#   cmake -S . -B build && cmake --build build && build/embed saved

cmake_minimum_required(VERSION 3.22)
project(Embed LANGUAGES CXX)

# Writes the model's project, and again whenever the model changes. You could
# instead run this once and keep the result; building it needs no STAN.
find_program(STAN stan REQUIRED)
set(generated "${CMAKE_CURRENT_BINARY_DIR}/spiral")
execute_process(
  COMMAND "${STAN}" build spiral.mlir --device cpu -o "${generated}"
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS spiral.mlir)
add_subdirectory("${generated}" "${generated}-build")

add_executable(embed main.cpp)
target_link_libraries(embed PRIVATE stan::spiral)
