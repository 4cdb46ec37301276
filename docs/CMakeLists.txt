# ops.md is generated, but kept in the repository so that it can be read there.

set(LLVM_TARGET_DEFINITIONS
    "${PROJECT_SOURCE_DIR}/include/stan/Dialect/Stan/ModelOps.td")
mlir_tablegen(Layers.md -gen-op-doc)

set(script "${PROJECT_SOURCE_DIR}/cmake/OpReference.cmake")
set(generated "${CMAKE_CURRENT_BINARY_DIR}/ops.md")
set(kept "${CMAKE_CURRENT_SOURCE_DIR}/ops.md")
add_custom_command(OUTPUT "${generated}"
  COMMAND "${CMAKE_COMMAND}" -DINPUT=Layers.md -DOUTPUT=ops.md -P "${script}"
  DEPENDS ${TABLEGEN_OUTPUT} "${script}")
add_custom_target(STANOpReference ALL DEPENDS "${generated}")

add_custom_target(update-op-reference
  COMMAND "${CMAKE_COMMAND}" -E copy "${generated}" "${kept}"
  DEPENDS STANOpReference)
add_test(NAME Docs/ops.md-is-current-or-build-update-op-reference
         COMMAND diff -u "${kept}" "${generated}")
