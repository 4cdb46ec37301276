# Finds a host compiler that nvcc accepts, as the system's default may be too
# new for it. The projects that `stan build` writes include this file too.

# In order of preference. Any that is new enough for C++20 will do.
set(STAN_CUDA_HOST_COMPILERS
    g++-15 g++-14 g++-13 g++-12 /usr/bin/g++ clang++-20 clang++-19 clang++)

# Sets `result` to the compiler's path, or to "" if `nvcc` accepts its default.
function(stan_find_cuda_host_compiler result nvcc)
  # CUDA's headers check the host compiler's version, so preprocessing tells.
  set(probe ${nvcc} -x=cu -E /dev/null -o=/dev/null)
  execute_process(COMMAND ${probe} RESULT_VARIABLE status ERROR_VARIABLE log)
  if(status EQUAL 0)
    set(${result} "" PARENT_SCOPE)
    return()
  endif()
  foreach(name IN LISTS STAN_CUDA_HOST_COMPILERS)
    unset(host_compiler)
    find_program(host_compiler "${name}" NO_CACHE)
    if(host_compiler)
      execute_process(COMMAND ${probe} "-ccbin=${host_compiler}"
                      RESULT_VARIABLE status ERROR_QUIET)
      if(status EQUAL 0)
        set(${result} "${host_compiler}" PARENT_SCOPE)
        return()
      endif()
    endif()
  endforeach()
  message(FATAL_ERROR "'${nvcc}' accepts no host compiler that was tried; "
    "install g++ 12 to 15, or set CMAKE_CUDA_HOST_COMPILER to a compiler that it "
    "supports:\n${log}")
endfunction()

# Enables CUDA. A host compiler that the user has chosen stays.
macro(stan_enable_cuda)
  if(NOT CMAKE_CUDA_COMPILER_LOADED AND NOT DEFINED CMAKE_CUDA_HOST_COMPILER
     AND "$ENV{CUDAHOSTCXX}" STREQUAL "")
    separate_arguments(stan_nvcc NATIVE_COMMAND PROGRAM SEPARATE_ARGS "$ENV{CUDACXX}")
    if(CMAKE_CUDA_COMPILER)
      set(stan_nvcc "${CMAKE_CUDA_COMPILER}")
    elseif(NOT stan_nvcc)
      unset(stan_nvcc)
      find_program(stan_nvcc nvcc PATHS /usr/local/cuda/bin NO_CACHE REQUIRED)
      set(CMAKE_CUDA_COMPILER "${stan_nvcc}" CACHE FILEPATH "CUDA compiler")
    endif()
    stan_find_cuda_host_compiler(stan_host_compiler "${stan_nvcc}")
    if(stan_host_compiler)
      set(CMAKE_CUDA_HOST_COMPILER "${stan_host_compiler}" CACHE FILEPATH
          "The compiler that nvcc uses for host code")
    endif()
  endif()
  enable_language(CUDA)
endmacro()
