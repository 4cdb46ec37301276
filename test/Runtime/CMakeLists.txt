# The fuzzers use these too.
add_library(STANRuntimeTestSupport STATIC Content.cpp FakeModel.cpp)
target_include_directories(STANRuntimeTestSupport PUBLIC .)
target_compile_options(STANRuntimeTestSupport PRIVATE -O0)
target_link_libraries(STANRuntimeTestSupport PUBLIC STANRuntime)

add_executable(stan-runtime-tests
  AnalysisTest.cpp
  CsvTest.cpp
  DataTest.cpp
  DropLastTest.cpp
  EntriesTest.cpp
  Fixture.cpp
  FormatTest.cpp
  InputScalingTest.cpp
  LabelMappingTest.cpp
  LibraryTest.cpp
  OutputFilesTest.cpp
  PackTest.cpp
  PredictionsTest.cpp
  ReportTest.cpp
  ResumeTest.cpp
  SamplesTest.cpp
  SessionTest.cpp
  SettingsTest.cpp
  SplitTest.cpp
  StreamingTest.cpp
  TextTest.cpp
  TimetableTest.cpp
  TournamentTest.cpp
  TrainerTest.cpp)
target_include_directories(stan-runtime-tests SYSTEM PRIVATE
  "${STAN_JSON_INCLUDE_DIR}")
# The tests' own code takes far longer to optimise than to run.
# In a unity build, GCC takes a fixture in an anonymous namespace for a header's.
target_compile_options(stan-runtime-tests PRIVATE -O0
  $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
target_precompile_headers(stan-runtime-tests PRIVATE
  <algorithm> <filesystem> <fstream> <gtest/gtest.h>)
target_link_libraries(stan-runtime-tests PRIVATE
  STANRuntimeTestSupport GTest::gtest_main)
stan_register_gtest(stan-runtime-tests Runtime)

find_library(STAN_LMDB_LIBRARY lmdb)
if(STAN_LMDB_LIBRARY AND STAN_JPEG_INCLUDE_DIR AND STAN_PNG_INCLUDE_DIR
   AND STAN_STB_INCLUDE_DIR AND STAN_TIFF_INCLUDE_DIR AND STAN_WEBP_INCLUDE_DIR
   AND STAN_MINIZIP_INCLUDE_DIR AND STAN_PROTOZERO_INCLUDE_DIR)
  target_sources(STANRuntimeTestSupport PRIVATE LibraryContent.cpp)
  target_link_libraries(STANRuntimeTestSupport PRIVATE "${STAN_LMDB_LIBRARY}")
  target_sources(stan-runtime-tests PRIVATE
    CaffeDataTest.cpp ImageTest.cpp NpzTest.cpp UnlabelledTest.cpp)
elseif(STAN_REQUIRE_ALL_FORMATS OR STAN_BUILD_FUZZERS)
  message(FATAL_ERROR "Testing every data format needs liblmdb-dev, and the "
    "libraries in docs/data.md")
else()
  message(STATUS "Leaving out the tests of images, .npz and LMDB")
endif()
