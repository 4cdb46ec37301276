#!/usr/bin/env bash
# Installs what is missing, builds STAN, and trains LeNet on Fashion-MNIST into
# a new folder under runs/.
#
#   scripts/quickstart.sh [flags of stan train]

source "$(dirname "$0")/common.sh"

scripts/setup.sh data
use_toolchain
if [[ -f build/CMakeCache.txt ]]; then
  scripts/build.sh
else
  scripts/build.sh -DSTAN_BUILD_TESTS=OFF
fi

data=/usr/share/datasets/fashion-mnist
[[ -d $data ]] || data=$toolchain/data$data
number=1
while [[ -e runs/lenet-$number ]]; do number=$((number + 1)); done

have_nvcc || echo "Left out, as the CUDA toolkit is missing: training on a GPU."
set -x
build/bin/stan train examples/lenet.mlir --data "$data" \
  --out "runs/lenet-$number" "$@"
