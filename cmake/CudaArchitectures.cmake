# Chooses the architectures that a project from `stan build` compiles its model
# for. That project defines:
#
#   STAN_CUDA_ARCHITECTURES     the default, for the GPU that the model was planned for
#   STAN_CUDA_MIN_ARCHITECTURE  90 if it uses thread block clusters or wgmma, or else 80
#   STAN_CUDA_NEEDS_SM90A       whether it uses wgmma, which no other architecture has
#   STAN_CUDA_IS_FOR_LOCAL_GPU  whether it was planned for the GPU of the machine
#                               that ran `stan build`, and so is to run where it is built

# Sets `result` to those of the arguments that are sm_80 or later. Older ones,
# such as nvcc's default, run no model, and are for a parent project's own code.
function(stan_list_usable_architectures result)
  set(usable ${ARGN})
  list(FILTER usable INCLUDE REGEX "^([89][0-9]|[1-9][0-9][0-9])")
  set(${result} "${usable}" PARENT_SCOPE)
endfunction()

# Call it once CUDA is enabled. It fails if the model runs on none of the
# requested architectures.
function(stan_choose_cuda_architectures result)
  set(requested ${CMAKE_CUDA_ARCHITECTURES})
  if(requested MATCHES "^(all|all-major|native)$")
    string(MAKE_C_IDENTIFIER "${requested}" keyword)
    string(TOUPPER "${keyword}" keyword)
    set(requested ${CMAKE_CUDA_ARCHITECTURES_${keyword}})
  endif()
  stan_list_usable_architectures(requested ${requested})
  set(origin "CMAKE_CUDA_ARCHITECTURES")
  set(chosen "")
  if(NOT requested)
    set(chosen ${STAN_CUDA_ARCHITECTURES})
    set(origin "this machine's GPU")
    if(STAN_CUDA_IS_FOR_LOCAL_GPU)
      stan_list_usable_architectures(requested ${CMAKE_CUDA_ARCHITECTURES_NATIVE})
    endif()
  endif()

  set(unsupported "")
  foreach(architecture IN LISTS requested)
    string(REGEX MATCH "^[0-9]+" number "${architecture}")
    if(number LESS STAN_CUDA_MIN_ARCHITECTURE
       OR (STAN_CUDA_NEEDS_SM90A AND NOT number EQUAL 90))
      list(APPEND unsupported ${number})
    elseif(STAN_CUDA_NEEDS_SM90A)
      list(APPEND chosen 90a-real)
    elseif(NOT "${number}-real" STREQUAL architecture OR NOT number IN_LIST chosen)
      list(APPEND chosen ${architecture})
    endif()
  endforeach()

  if(unsupported)
    set(need "thread block clusters, which need sm_90 or later")
    if(STAN_CUDA_NEEDS_SM90A)
      set(need "wgmma, which only sm_90 has")
    endif()
    list(LENGTH requested requested_count)
    list(LENGTH unsupported unsupported_count)
    set(level WARNING)
    if(unsupported_count EQUAL requested_count)
      set(level FATAL_ERROR)
    endif()
    list(GET unsupported 0 first)
    message(${level} "'${STAN_NAME}' cannot run on sm_${first}, from ${origin}: "
      "it uses ${need}. Write it again with 'stan build --cuda-arch ${first}', "
      "or set CMAKE_CUDA_ARCHITECTURES to 90.")
  endif()
  list(REMOVE_DUPLICATES chosen)
  set(${result} ${chosen} PARENT_SCOPE)
endfunction()
