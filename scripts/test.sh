#!/usr/bin/env bash
# Installs what is missing, builds STAN and runs its tests.
#
#   scripts/test.sh [-DCMAKE_OPTION=VALUE]...

source "$(dirname "$0")/common.sh"

scripts/setup.sh test
use_toolchain
scripts/build.sh -DSTAN_BUILD_TESTS=ON "$@"

have_nvcc || echo "Left out, as the CUDA toolkit is missing: the tests that" \
  "run nvcc or use a GPU. The CUDA kernels are still tested in the emulator."
ctest --test-dir build --output-on-failure --no-tests=error --timeout 900 \
  --output-junit tests.xml --parallel "${CTEST_PARALLEL_LEVEL:-$(nproc)}"
