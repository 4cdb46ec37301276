# Makes each .mlir and .test file of the lit suites a test of its own.

set(suites CodeGen Dialect GPU Parallel Tools Transforms)

find_program(STAN_LIT lit HINTS "${LLVM_TOOLS_BINARY_DIR}" REQUIRED)
find_program(STAN_FILECHECK FileCheck REQUIRED
  HINTS "${LLVM_TOOLS_BINARY_DIR}" "${LLVM_TOOLS_BINARY_DIR}/../libexec/llvm")
file(REAL_PATH "${STAN_FILECHECK}" filecheck)
get_filename_component(llvm_utilities "${filecheck}" DIRECTORY)

set(has_gpu_tests False)
if(TARGET STANGpuTests)
  set(has_gpu_tests True)
endif()
set(has_mpi False)
if(TARGET STANRanksMain)
  set(has_mpi True)
endif()
configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

foreach(suite IN LISTS suites)
  file(GLOB_RECURSE tests CONFIGURE_DEPENDS
       RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" ${suite}/*.mlir ${suite}/*.test)
  list(FILTER tests EXCLUDE REGEX /Inputs/)
  foreach(test IN LISTS tests)
    add_test(NAME ${test} COMMAND "${STAN_LIT}" --verbose
             --skip-test-time-recording "${CMAKE_CURRENT_BINARY_DIR}/${test}")
    set_tests_properties(${test} PROPERTIES
                         SKIP_REGULAR_EXPRESSION "UNSUPPORTED: STAN ::")
    # These compile trainers. Starting first keeps every core busy to the end.
    if(suite MATCHES "CodeGen|Parallel|Tools")
      set_tests_properties(${test} PROPERTIES COST 100)
    endif()
  endforeach()
endforeach()
