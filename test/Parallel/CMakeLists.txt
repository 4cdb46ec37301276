set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(NOT MPI_CXX_FOUND)
  message(STATUS "Leaving out the tests of ranks, which need Open MPI")
  return()
endif()
find_package(Boost REQUIRED CONFIG COMPONENTS context)

stan_add_ranks_main(STANRanksMain)
target_compile_options(STANRanksMain PRIVATE -O0)

# emulate.sh SOURCE TRAINER makes a trainer with ranks on emulated GPUs.
list(JOIN MPI_CXX_INCLUDE_DIRS "' -isystem '" headers)
list(JOIN MPI_CXX_LIBRARIES "' '" libraries)
stan_write_script(emulate.sh "'${CMAKE_CXX_COMPILER}' -std=c++20 -O0 -Wall -Werror \
-DOMPI_SKIP_MPICXX -isystem '${headers}' \
'-I${PROJECT_SOURCE_DIR}/test/Emulator/include' '-I${PROJECT_SOURCE_DIR}' \
-x c++ \"$1\" -x none -o \"$2\" '$<TARGET_FILE:STANRanksMain>' \
'$<TARGET_FILE:STANRuntime>' '$<TARGET_FILE:STANEmulator>' \
'$<TARGET_FILE:Boost::context>' '${libraries}' \
'$<JOIN:$<TARGET_PROPERTY:STANRuntime,STAN_ARCHIVES>,' '>'\n")
