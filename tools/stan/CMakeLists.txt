# Embeds each file of the bundle with the assembler's .incbin.
set(blobs "")
set(entries "")
set(inputs "")
macro(stan_bundle name source)
  list(LENGTH inputs index)
  list(APPEND inputs "${source}")
  string(APPEND blobs "STAN_EMBED(stanBlob${index}, \"${source}\")\n")
  string(APPEND entries
         "      {\"${name}\", {stanBlob${index}, stanBlob${index}End}},\n")
endmacro()
macro(stan_bundle_folder name folder)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE "${folder}" "${folder}/*")
  foreach(file IN LISTS files)
    stan_bundle("${name}/${file}" "${folder}/${file}")
  endforeach()
endmacro()

stan_bundle(LICENSE "${PROJECT_SOURCE_DIR}/LICENSE")
stan_bundle(NOTICES "${PROJECT_SOURCE_DIR}/NOTICES")
stan_bundle(include/stan/Trainer.h
            "${PROJECT_SOURCE_DIR}/include/stan/Trainer.h")
stan_bundle(Trainer.cmake "${CMAKE_CURRENT_SOURCE_DIR}/Trainer.cmake")
foreach(module cmake/CudaArchitectures.cmake cmake/CudaHostCompiler.cmake)
  stan_bundle(${module} "${PROJECT_SOURCE_DIR}/${module}")
endforeach()
stan_bundle_folder(runtime "${PROJECT_SOURCE_DIR}/runtime")
stan_bundle_folder(third_party/CLI "${STAN_CLI11_INCLUDE_DIR}/CLI")
stan_bundle_folder(third_party/fmt "${STAN_FMT_INCLUDE_DIR}/fmt")
stan_bundle_folder(third_party/nlohmann "${STAN_JSON_INCLUDE_DIR}/nlohmann")
stan_bundle(third_party/xxhash.h "${STAN_XXHASH_INCLUDE_DIR}/xxhash.h")

# The runtime's archive needs the libstdc++ that it was compiled with, and the
# compiler that links a trainer, such as nvcc's host compiler, may be older.
execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-file-name=libstdc++.a
                OUTPUT_VARIABLE libstdcxx OUTPUT_STRIP_TRAILING_WHITESPACE
                COMMAND_ERROR_IS_FATAL ANY)
set(stripped_libstdcxx "${CMAKE_CURRENT_BINARY_DIR}/libstdc++.a")
add_custom_command(OUTPUT "${stripped_libstdcxx}" DEPENDS "${libstdcxx}" VERBATIM
  COMMAND "${CMAKE_OBJCOPY}" --strip-debug "${libstdcxx}" "${stripped_libstdcxx}")

get_target_property(dependencies STANRuntime STAN_ARCHIVES)
list(APPEND dependencies "${stripped_libstdcxx}")
foreach(archive "${PROJECT_BINARY_DIR}/runtime/libSTANRuntimeMain.a"
                "${PROJECT_BINARY_DIR}/runtime/libSTANRuntime.a" ${dependencies})
  get_filename_component(name "${archive}" NAME)
  stan_bundle("lib/${name}" "${archive}")
endforeach()

configure_file(BundledFiles.cpp.in BundledFiles.cpp @ONLY)
set(bundled "${CMAKE_CURRENT_BINARY_DIR}/BundledFiles.cpp")
set_source_files_properties("${bundled}" PROPERTIES OBJECT_DEPENDS "${inputs}"
                            SKIP_UNITY_BUILD_INCLUSION ON)

find_path(STAN_TOML_INCLUDE_DIR toml++/toml.h REQUIRED)

# These files do not see MLIR, so they do without its precompiled header.
add_library(STANDriver OBJECT
  Analyze.cpp
  Autotune.cpp
  Bundle.cpp
  Cache.cpp
  Commands.cpp
  CompileOptions.cpp
  Flags.cpp
  Gpu.cpp
  ImportChecks.cpp
  Job.cpp
  Project.cpp
  Space.cpp
  Toolchain.cpp
  Tune.cpp
  stan.cpp
  "${bundled}")
target_include_directories(STANDriver PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
target_include_directories(STANDriver SYSTEM PRIVATE "${STAN_CLI11_INCLUDE_DIR}"
                           "${STAN_TOML_INCLUDE_DIR}")
list(JOIN STAN_CUDA_HOST_COMPILERS " " cuda_host_compilers)
target_compile_definitions(STANDriver PRIVATE FMT_HEADER_ONLY
                           STAN_VERSION="${PROJECT_VERSION}"
                           STAN_CUDA_HOST_COMPILERS="${cuda_host_compilers}")
target_compile_options(STANDriver PRIVATE $<$<CONFIG:Release>:${STAN_OPTIMIZATION}>)
target_link_libraries(STANDriver PUBLIC STANRuntime LLVMTargetParser
                      ${CMAKE_DL_LIBS})
add_dependencies(STANDriver STANRuntimeMain)
# A compiler cache cannot see what .incbin reads.
set_target_properties(STANDriver PROPERTIES CXX_COMPILER_LAUNCHER "")

stan_add_tool(stan Adapt.cpp Compiler.cpp Convert.cpp Frontend.cpp
              LINKS STANDriver STANCodeGen STANExport STANImport STANTransforms)
