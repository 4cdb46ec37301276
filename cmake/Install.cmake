# What `cmake --install` and `cpack` deliver. The runtime is inside `stan`, so
# the tools work from any folder.

include(GNUInstallDirs)
set(documents "${CMAKE_INSTALL_DATAROOTDIR}/doc/stan")

install(TARGETS stan stan-opt stan-translate)
install(DIRECTORY examples DESTINATION "${CMAKE_INSTALL_DATADIR}/stan"
        PATTERN build EXCLUDE)
install(DIRECTORY docs DESTINATION "${documents}" FILES_MATCHING PATTERN *.md
        PATTERN *.svg)
install(FILES CHANGELOG.md LICENSE NOTICES README.md DESTINATION "${documents}")

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_NAME stan)
set(CPACK_PACKAGE_CONTACT "The STAN authors" CACHE STRING
    "The maintainer that a package names")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY
    "Compiles a neural network into a training program")
set(CPACK_PACKAGE_DESCRIPTION
    "The trainer is standalone, and runs on an NVIDIA GPU or a CPU.")
set(CPACK_PACKAGE_FILE_NAME
    "stan-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_RESOURCE_FILE_LICENSE "${PROJECT_SOURCE_DIR}/LICENSE")
set(CPACK_SOURCE_GENERATOR "")

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS g++)
# For the projects that `stan build` writes.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "cmake, make, zlib1g-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
    "libjpeg-dev, libminizip-dev, libpng-dev, libprotozero-dev, libstb-dev, \
libtiff-dev, libutf8proc-dev, libwebp-dev")
include(CPack)
