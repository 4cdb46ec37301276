# Finds MLIR and makes it link statically.

if(NOT DEFINED STAN_MLIR_VERSION)
  set(STAN_MLIR_VERSION 22)
endif()
find_package(MLIR REQUIRED CONFIG
             HINTS /usr/lib/llvm-${STAN_MLIR_VERSION}/lib/cmake/mlir)
if(LLVM_VERSION_MAJOR LESS STAN_MLIR_VERSION)
  message(FATAL_ERROR
    "STAN needs MLIR ${STAN_MLIR_VERSION}, but found ${LLVM_VERSION}")
endif()

list(APPEND CMAKE_MODULE_PATH "${MLIR_CMAKE_DIR}" "${LLVM_CMAKE_DIR}")
include(TableGen)
include(AddLLVM)
include(AddMLIR)

function(stan_edit_links target pattern)
  get_target_property(links ${target} INTERFACE_LINK_LIBRARIES)
  if(links)
    set(kept ${links})
    list(FILTER kept EXCLUDE REGEX "${pattern}")
    if(NOT kept STREQUAL links)
      set_target_properties(${target} PROPERTIES
                            INTERFACE_LINK_LIBRARIES "${kept};${ARGN}")
    endif()
  endif()
endfunction()

# Packaged archives depend on the 150 MB libLLVM.so, and LLVM's support library
# on solvers and compressors that STAN never reaches. Without them the tools
# need only libc, and so run on any GPU host.
foreach(target IN LISTS MLIR_EXPORTED_TARGETS)
  if(TARGET ${target})
    stan_edit_links(${target} "^LLVM$" LLVMSupport LLVMCore LLVMRemarks)
  endif()
endforeach()
stan_edit_links(LLVMSupport "z3|ZLIB|zstd")
