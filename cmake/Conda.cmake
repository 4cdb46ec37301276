# The toolchain file of a build from conda-forge's packages.

# Its compiler has a C library of its own, which the system's headers would hide.
set(CMAKE_IGNORE_PREFIX_PATH /usr /usr/local /)

# conda-forge has neither protozero nor the classic minizip.
set(STAN_REQUIRE_ALL_FORMATS OFF CACHE BOOL "")

# Its MLIR 22 does not resolve: the package requires a missing libmlir22.
set(STAN_MLIR_VERSION 21)
