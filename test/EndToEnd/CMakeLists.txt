find_package(Boost REQUIRED CONFIG COMPONENTS context)
find_path(STAN_CUDNN_INCLUDE_DIR cudnn.h HINTS ${CUDAToolkit_INCLUDE_DIRS})

# The reference takes only mask keys and the choice of samples from the runtime.
stan_add_tool(stan-check
  Files.cpp
  Trial.cpp
  stan-check.cpp
  "${PROJECT_SOURCE_DIR}/runtime/Random.cpp"
  "${PROJECT_SOURCE_DIR}/runtime/SampleSelection.cpp"
  LINKS STANTestSupport)
add_dependencies(stan-check stan)

# Scripts for `stan-check --compiler`. Each turns a generated CUDA program into
# a trainer on the emulator, and the second first puts it through nvcc.
function(stan_write_script name commands)
  file(GENERATE OUTPUT "${name}" CONTENT "#!/bin/sh -e\n${commands}"
       FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
endfunction()
set(flags -std=c++20 -O0 -Wall -Werror
  -fsanitize=address,undefined -fno-sanitize-recover=all
  "-I${PROJECT_SOURCE_DIR}/test/Emulator/include" "-I${PROJECT_SOURCE_DIR}")
# Reading the kernels' headers would be a third of most checks.
# Both compilers take HEADER.gch in place of a header that -include names.
set(header "${CMAKE_CURRENT_BINARY_DIR}/Kernels.h")
file(CONFIGURE OUTPUT "${header}" CONTENT "#include \"runtime/cuda/Backend.h\"\n")
add_custom_command(OUTPUT "${header}.gch" DEPFILE "${header}.d" VERBATIM
  COMMAND "${CMAKE_CXX_COMPILER}" ${flags}
          -MD -MF "${header}.d" -o "${header}.gch" -x c++-header "${header}")
add_custom_target(STANEmulatedKernels DEPENDS "${header}.gch")
add_dependencies(stan-check STANEmulatedKernels)
list(APPEND flags -include "${header}")
if(STAN_HAVE_LLD)
  list(APPEND flags -fuse-ld=lld)
endif()
list(JOIN flags "' '" quoted)
set(emulate "'${CMAKE_CXX_COMPILER}' '${quoted}' \
-x c++ \"$1\" \"\${1%/*}/trainer.cpp\" \"-I\${1%/*}/include\" \
-x none -o \"$2\" '$<TARGET_FILE:STANRuntimeMain>' \
'$<TARGET_FILE:STANRuntime>' '$<TARGET_FILE:STANEmulator>' \
'$<TARGET_FILE:Boost::context>' '$<JOIN:$<TARGET_PROPERTY:STANRuntime,STAN_ARCHIVES>,' '>'\n")
set(compiler emulate.sh)
stan_write_script(${compiler} "${emulate}")
if(CUDAToolkit_NVCC_EXECUTABLE)
  set(compiler nvcc-and-emulate.sh)
  list(JOIN nvcc_command "' '" nvcc)
  stan_write_script(${compiler} "'${nvcc}' -std=c++20 \
-gencode=arch=compute_90a,code=sm_90a -Werror=all-warnings \
'-I${PROJECT_SOURCE_DIR}' -c \"$1\" -o \"$2.o\"\n${emulate}")
else()
  add_test(NAME EndToEnd/nvcc COMMAND nvcc)
  set_tests_properties(EndToEnd/nvcc PROPERTIES DISABLED ON)
endif()

# After `algorithm` may come a guard and its lowering, MEPROP with layers, and
# FREEZE with the last layer of that, and PACK or STREAMS with a number.
function(stan_add_check net device precision algorithm)
  cmake_parse_arguments(ARG HOPPER "MEPROP;FREEZE;PACK;STREAMS" "" ${ARGN})
  string(JOIN - name ${ARGV})
  string(PREPEND name EndToEnd/)
  set(flags --device=${device} --precision=${precision} --algorithm=${algorithm})
  if(ARG_UNPARSED_ARGUMENTS)
    list(POP_FRONT ARG_UNPARSED_ARGUMENTS guard lowering)
    list(APPEND flags --memoize=${guard} --memo-lowering=${lowering})
  endif()
  if(ARG_HOPPER)
    list(APPEND flags --hopper)
  endif()
  if(ARG_MEPROP)
    list(APPEND flags --meprop-layers=${ARG_MEPROP})
  endif()
  if(ARG_PACK)
    list(APPEND flags --pack=${ARG_PACK})
  endif()
  if(ARG_STREAMS)
    list(APPEND flags --streams=${ARG_STREAMS})
  endif()
  if(ARG_FREEZE)
    list(APPEND flags --freeze=..${ARG_FREEZE})
  endif()
  # nvcc takes a third of a check's time, and CodeGen/nvcc.test covers the rest.
  if(precision STREQUAL fp32 OR algorithm MATCHES "tiled|resident")
    set(compiler emulate.sh)
  endif()
  if(device STREQUAL cuda)
    list(APPEND flags "--compiler=${CMAKE_CURRENT_BINARY_DIR}/${compiler}")
  endif()
  add_test(NAME ${name} COMMAND
           stan-check "${CMAKE_CURRENT_SOURCE_DIR}/nets/${net}.mlir" ${flags})
  # The other tests run beside these, so waiting threads must not spin.
  set_tests_properties(${name} PROPERTIES ENVIRONMENT
    "STAN_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache;OMP_WAIT_POLICY=passive")
  if(algorithm STREQUAL library AND
     NOT (CUDAToolkit_NVCC_EXECUTABLE AND STAN_CUDNN_INCLUDE_DIR))
    set_tests_properties(${name} PROPERTIES DISABLED ON)
  endif()
endfunction()

# Each costs a compilation or two. sweep.sh runs every combination.
stan_add_check(images cpu fp32 auto last select)
stan_add_check(rows cpu fp32 auto counter warp)
stan_add_check(single cpu fp32 direct)
stan_add_check(norms cpu fp32 auto samples auto)
stan_add_check(signals cpu fp32 auto)
stan_add_check(images cpu bf16 auto)
stan_add_check(norms cuda fp32 auto)
stan_add_check(signals cuda bf16 tiled)
stan_add_check(augmented cpu fp32 auto)
stan_add_check(augmented cuda bf16 auto samples auto)
stan_add_check(upscaled cpu fp32 auto)
stan_add_check(upscaled cuda fp32 auto)
stan_add_check(sequences cpu fp32 auto)
stan_add_check(words cuda bf16 auto)
stan_add_check(tagger cuda bf16 sliced HOPPER)
stan_add_check(tagger cuda fp32 auto STREAMS 3)
stan_add_check(masked cpu fp32 auto)
stan_add_check(masked cuda bf16 tiled)
stan_add_check(caffe cpu fp32 auto)
stan_add_check(caffe cuda fp32 auto)
stan_add_check(images cuda fp32 tiled lite tile)
stan_add_check(images cuda fp32 library)
stan_add_check(images cuda bf16 resident)
stan_add_check(rows cuda fp32 resident counter warp)
stan_add_check(rows cuda bf16 tiled random select)
stan_add_check(single cuda fp32 direct last warp)
stan_add_check(single cuda bf16 library)
stan_add_check(residual cuda bf16 wgmma PACK 2)
stan_add_check(perceptron cuda bf16 sliced PACK 16)
stan_add_check(guarded cpu fp32 sparse random tile MEPROP conv,wide,narrow)
stan_add_check(guarded cpu fp32 winograd2 counter auto)
stan_add_check(guarded cuda fp32 sparse corr auto MEPROP conv,wide,narrow)
stan_add_check(tuned cpu fp32 auto exact auto FREEZE left)
stan_add_check(tuned cuda fp32 auto exact auto FREEZE left)
stan_add_check(backbone cuda bf16 sliced exact auto FREEZE features)
