cmake_minimum_required(VERSION 3.22)
project(TwoModels LANGUAGES CXX)

# The runtime that is already built saves minutes; build.test compiles it anew.
find_package(Threads REQUIRED)
include("${RUNTIME}")

add_subdirectory("${EXAMPLE}" embed)
add_subdirectory("${SECOND}" second)
add_executable(both both.cc)
target_link_libraries(both PRIVATE stan::spiral stan::second)
