# How the compiler's libraries and tools are declared.

include(CheckLinkerFlag)
check_linker_flag(CXX -fuse-ld=lld STAN_HAVE_LLD)

find_path(STAN_FMT_INCLUDE_DIR fmt/format.h REQUIRED)

# TableGen takes its search path from the directory.
include_directories("${PROJECT_SOURCE_DIR}/include")
include_directories(SYSTEM "${PROJECT_BINARY_DIR}/include" ${LLVM_INCLUDE_DIRS}
                    ${MLIR_INCLUDE_DIRS} "${STAN_FMT_INCLUDE_DIR}")

# MLIR's headers take most of the time of compiling any one file.
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/Precompiled.cpp" CONTENT "")
add_library(STANPrecompiled OBJECT "${PROJECT_BINARY_DIR}/Precompiled.cpp")
target_precompile_headers(STANPrecompiled PRIVATE
  <llvm/ADT/TypeSwitch.h> <mlir/Dialect/Arith/IR/Arith.h> <mlir/IR/Builders.h>
  <mlir/IR/BuiltinOps.h> <mlir/IR/OpImplementation.h> <mlir/Pass/Pass.h>)

# The compiler spends milliseconds on a model, so size matters more than speed.
# Generated code leaves parameters unused.
function(stan_use_mlir target)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:${STAN_OPTIMIZATION}>
                         -Wno-unused-parameter)
  target_compile_definitions(${target} PRIVATE FMT_HEADER_ONLY)
  if(NOT target STREQUAL STANPrecompiled)
    target_precompile_headers(${target} REUSE_FROM STANPrecompiled)
    # The header is precompiled for libraries; executables must match it.
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
    target_compile_options(${target} PRIVATE -fPIC)
  endif()
endfunction()
stan_use_mlir(STANPrecompiled)

function(stan_add_library name)
  cmake_parse_arguments(ARG "" "" "DEPENDS;LINKS" ${ARGN})
  add_library(${name} STATIC ${ARG_UNPARSED_ARGUMENTS})
  stan_use_mlir(${name})
  target_link_libraries(${name} PUBLIC ${ARG_LINKS})
  if(ARG_DEPENDS)
    add_dependencies(${name} ${ARG_DEPENDS})
  endif()
endfunction()

function(stan_add_tool name)
  cmake_parse_arguments(ARG "" "" "LINKS" ${ARGN})
  add_executable(${name} ${ARG_UNPARSED_ARGUMENTS})
  stan_use_mlir(${name})
  target_link_libraries(${name} PRIVATE ${ARG_LINKS})
  target_link_options(${name} PRIVATE -static-libstdc++ -static-libgcc
                      LINKER:--gc-sections $<$<CONFIG:Release>:-s>)
  if(STAN_HAVE_LLD)
    target_link_options(${name} PRIVATE -fuse-ld=lld)
  endif()
  set_target_properties(${name} PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
endfunction()
