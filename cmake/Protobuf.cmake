# Compiles protocol buffer schemas, and links their runtime statically.

# From version 22 on, only protobuf's own CMake files know what it depends on.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  set(Protobuf_USE_STATIC_LIBS ON)
  find_package(Protobuf REQUIRED)
endif()

# stan_add_proto(<target> <schema.proto>) makes a library, whose users include
# "<schema>.pb.h".
function(stan_add_proto name schema)
  get_filename_component(schema "${schema}" ABSOLUTE)
  get_filename_component(folder "${schema}" DIRECTORY)
  get_filename_component(stem "${schema}" NAME_WE)
  set(output "${CMAKE_CURRENT_BINARY_DIR}/${name}")
  file(MAKE_DIRECTORY "${output}")
  add_custom_command(
    OUTPUT "${output}/${stem}.pb.cc" "${output}/${stem}.pb.h"
    COMMAND protobuf::protoc -I "${folder}" --cpp_out "${output}" "${schema}"
    DEPENDS "${schema}" protobuf::protoc
    VERBATIM)
  add_library(${name} STATIC "${output}/${stem}.pb.cc")
  target_compile_options(${name} PRIVATE -w $<$<CONFIG:Release>:${STAN_OPTIMIZATION}>)
  target_include_directories(${name} SYSTEM PUBLIC "${output}")
  # The full runtime holds the lite one, and the linker keeps only what is used.
  target_link_libraries(${name} PUBLIC protobuf::libprotobuf)
endfunction()
