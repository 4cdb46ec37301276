# This file also serves the projects that `stan build` writes, so it relies on
# nothing from a parent directory.

find_path(STAN_CLI11_INCLUDE_DIR CLI/CLI.hpp REQUIRED)
find_path(STAN_FMT_INCLUDE_DIR fmt/format.h REQUIRED)
find_path(STAN_JSON_INCLUDE_DIR nlohmann/json.hpp REQUIRED)
find_path(STAN_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_package(Threads REQUIRED)

add_library(STANRuntime STATIC
  CacheFolder.cpp
  Calendar.cpp
  Checkpoint.cpp
  CommandLine.cpp
  Console.cpp
  DataWindow.cpp
  EntryPlacement.cpp
  EntryRing.cpp
  Explain.cpp
  Feeds.cpp
  File.cpp
  Decoding.cpp
  Inference.cpp
  Manifest.cpp
  NanSearch.cpp
  NewestWeights.cpp
  Options.cpp
  OutputFiles.cpp
  Predict.cpp
  Predictions.cpp
  Random.cpp
  Recipe.cpp
  RunConfig.cpp
  RunFolder.cpp
  RunPlan.cpp
  Safetensors.cpp
  SampleOrder.cpp
  SampleSelection.cpp
  Schedule.cpp
  Session.cpp
  Settings.cpp
  Signals.cpp
  Stepper.cpp
  Text.cpp
  Timetable.cpp
  Timing.cpp
  Trace.cpp
  Trainer.cpp
  Weights.cpp
  data/ArrayCatalog.cpp
  data/ArrayFile.cpp
  data/Bmp.cpp
  data/Caffe.cpp
  data/Catalog.cpp
  data/Cifar.cpp
  data/CsvCatalog.cpp
  data/CsvFeatures.cpp
  data/CsvLabels.cpp
  data/CsvLayout.cpp
  data/CsvNumber.cpp
  data/CsvReader.cpp
  data/CsvTable.cpp
  data/DataSchema.cpp
  data/Dataset.cpp
  data/DiskTable.cpp
  data/Element.cpp
  data/Encoding.cpp
  data/Exif.cpp
  data/FeatureOffsets.cpp
  data/FileName.cpp
  data/Fit.cpp
  data/Idx.cpp
  data/Image.cpp
  data/ImageArray.cpp
  data/ImageCatalog.cpp
  data/ImageFormat.cpp
  data/InputScaling.cpp
  data/InputStatistics.cpp
  data/InputStream.cpp
  data/Jpeg.cpp
  data/KeepOnDisk.cpp
  data/LabelMapping.cpp
  data/Lmdb.cpp
  data/LmdbCatalog.cpp
  data/Normalization.cpp
  data/Npy.cpp
  data/Npz.cpp
  data/Png.cpp
  data/PredictionScaling.cpp
  data/Resize.cpp
  data/SampleArray.cpp
  data/TextCatalog.cpp
  data/TextLines.cpp
  data/Tiff.cpp
  data/TokenRows.cpp
  data/Unlabelled.cpp
  data/Vocabulary.cpp
  data/Webp.cpp
  exact/Digest.cpp
  exact/ResultTable.cpp
  exact/TableFile.cpp
  exact/TableKey.cpp
  exact/TableSlot.cpp
  library/Arguments.cpp
  library/Trainer.cpp
  parallel/BatchDealer.cpp
  parallel/Neighbours.cpp
  parallel/Shard.cpp
  parallel/ShardedDevice.cpp
  parallel/WholeModel.cpp
  report/Chart.cpp
  report/Confusion.cpp
  report/Costs.cpp
  report/Findings.cpp
  report/Html.cpp
  report/Mistakes.cpp
  report/Report.cpp
  report/Sequences.cpp
  analysis/Analysis.cpp
  analysis/Json.cpp
  analysis/Observation.cpp
  analysis/Observer.cpp
  analysis/Page.cpp
  analysis/Statistics.cpp
  search/Agenda.cpp
  search/Brackets.cpp
  search/Commands.cpp
  search/Pack.cpp
  search/Padding.cpp
  search/Page.cpp
  search/Relay.cpp
  search/Roster.cpp
  search/Search.cpp
  search/SearchFolder.cpp
  search/Startup.cpp
  search/Team.cpp
  search/Tournament.cpp
  search/Trial.cpp
  search/Venue.cpp
)
get_filename_component(STAN_RUNTIME_ROOT "${CMAKE_CURRENT_SOURCE_DIR}" DIRECTORY)
target_include_directories(STANRuntime PUBLIC
  "${STAN_RUNTIME_ROOT}" "${STAN_RUNTIME_ROOT}/include")
target_include_directories(STANRuntime SYSTEM PRIVATE
  "${STAN_CLI11_INCLUDE_DIR}"
  "${STAN_FMT_INCLUDE_DIR}"
  "${STAN_JSON_INCLUDE_DIR}"
  "${STAN_XXHASH_INCLUDE_DIR}"
)
target_compile_features(STANRuntime PUBLIC cxx_std_20)
target_compile_definitions(STANRuntime PRIVATE FMT_HEADER_ONLY)
# Without contraction, a seed gives the same initial weights on every processor.
target_compile_options(STANRuntime PRIVATE
  -ffp-contract=off -ffunction-sections -fdata-sections $<$<CONFIG:Release>:-O2>)
target_precompile_headers(STANRuntime PRIVATE
  <algorithm> <cmath> <filesystem> <functional> <map> <memory> <numeric>
  <optional> <span> <variant> <vector> <fmt/core.h>)
target_link_libraries(STANRuntime PRIVATE Threads::Threads)

option(STAN_REQUIRE_ALL_FORMATS "Fail if a data format lacks its library" OFF)

# Defines STAN_HAS_<key> to 1 or 0. An archive is preferred to a shared library,
# so that trainers run on hosts without the package. The property STAN_ARCHIVES
# lists what was found, in link order. OPTIONAL_LIBRARIES are dependencies that
# only some builds of the archive have.
function(stan_use_library key)
  cmake_parse_arguments(ARG "REQUIRED" "HEADER;PACKAGE"
    "LIBRARIES;OPTIONAL_LIBRARIES" ${ARGN})
  find_path(STAN_${key}_INCLUDE_DIR ${ARG_HEADER})
  set(is_found "${STAN_${key}_INCLUDE_DIR}")
  set(libraries "")
  foreach(name IN LISTS ARG_LIBRARIES ARG_OPTIONAL_LIBRARIES)
    find_library(STAN_${name}_LIBRARY NAMES lib${name}.a ${name} NAMES_PER_DIR)
    if(STAN_${name}_LIBRARY)
      list(APPEND libraries "${STAN_${name}_LIBRARY}")
    elseif(name IN_LIST ARG_LIBRARIES)
      set(is_found FALSE)
    endif()
  endforeach()
  if(NOT is_found)
    if(ARG_REQUIRED OR STAN_REQUIRE_ALL_FORMATS)
      message(FATAL_ERROR "${key} was not found; install ${ARG_PACKAGE}")
    endif()
    message(STATUS "Building without ${key}, which needs ${ARG_PACKAGE}")
    target_compile_definitions(STANRuntime PRIVATE STAN_HAS_${key}=0)
    return()
  endif()
  target_compile_definitions(STANRuntime PRIVATE STAN_HAS_${key}=1)
  target_include_directories(STANRuntime SYSTEM PRIVATE
    "${STAN_${key}_INCLUDE_DIR}")
  target_link_libraries(STANRuntime PRIVATE ${libraries})
  set_property(TARGET STANRuntime APPEND PROPERTY STAN_ARCHIVES ${libraries})
endfunction()

stan_use_library(TIFF HEADER tiffio.h LIBRARIES tiff OPTIONAL_LIBRARIES deflate
  PACKAGE libtiff-dev)
stan_use_library(WEBP HEADER webp/demux.h LIBRARIES webpdemux webp
  PACKAGE libwebp-dev)
stan_use_library(STB HEADER stb/stb_image.h PACKAGE libstb-dev)
stan_use_library(JPEG HEADER jpeglib.h LIBRARIES jpeg PACKAGE libjpeg-dev)
stan_use_library(PNG HEADER png.h LIBRARIES png16 PACKAGE libpng-dev)
stan_use_library(MINIZIP HEADER minizip/unzip.h LIBRARIES minizip
  PACKAGE libminizip-dev)
stan_use_library(PROTOZERO HEADER protozero/pbf_reader.hpp
  PACKAGE libprotozero-dev)
stan_use_library(UTF8PROC HEADER utf8proc.h LIBRARIES utf8proc
  PACKAGE libutf8proc-dev)
stan_use_library(ZLIB HEADER zlib.h LIBRARIES z PACKAGE zlib1g-dev REQUIRED)

add_library(STANRuntimeMain STATIC Main.cpp)
target_link_libraries(STANRuntimeMain PUBLIC STANRuntime)

# Built projects compile these sources on GPU hosts, where nvcc 13 needs C++20.
set_target_properties(STANRuntime STANRuntimeMain PROPERTIES
  CXX_STANDARD 20 POSITION_INDEPENDENT_CODE ON)

# The entry point of a trainer with ranks, in place of STANRuntimeMain. Only it
# needs MPI.
function(stan_add_ranks_main target)
  set(folder "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/parallel")
  add_library(${target} STATIC
    "${folder}/Main.cpp" "${folder}/Mpi.cpp" "${folder}/Watchdog.cpp")
  target_link_libraries(${target} PUBLIC STANRuntime MPI::MPI_CXX)
  set_target_properties(${target} PROPERTIES CXX_STANDARD 20)
endfunction()
