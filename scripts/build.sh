#!/usr/bin/env bash
# Builds into build/. It installs nothing: see setup.sh.
#
#   scripts/build.sh [-DCMAKE_OPTION=VALUE]...

source "$(dirname "$0")/common.sh"
use_toolchain

# A build directory keeps its first generator and compiler.
if [[ ! -f build/CMakeCache.txt ]]; then
  export CMAKE_GENERATOR=Ninja CC=${CC:-gcc} CXX=${CXX:-g++}
fi
cmake -S . -B build --log-level=NOTICE "$@"
cmake --build build --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"

# stan prefers a compiler in its own directory to that on the user's PATH.
if [[ $(type -P g++) == "$toolchain"/* ]]; then
  ln -sf "$(type -P g++)" build/bin/g++
fi
