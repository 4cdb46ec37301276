# Sourced by the other scripts: goes to the project's root, and finds the tools.
# shellcheck shell=bash

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
toolchain=$PWD/.toolchain

fail() {
  echo "$(basename "$0"): error: $*" >&2
  exit 1
}

have() { command -v "$1" >/dev/null; }

# Puts the tools that setup.sh has installed first on the PATH.
use_toolchain() {
  export PATH=$toolchain/bin:$PATH
  [[ -d $toolchain/conda ]] || return 0
  export PATH=$toolchain/conda/bin:$PATH CMAKE_PREFIX_PATH=$toolchain/conda
  export CMAKE_TOOLCHAIN_FILE=$PWD/cmake/Conda.cmake
}

have_nvcc() { have "${CUDACXX:-nvcc}" || have /usr/local/cuda/bin/nvcc; }
