add_subdirectory(Dialect/Stan)
add_subdirectory(Dialect/Stank)
add_subdirectory(Transforms)
