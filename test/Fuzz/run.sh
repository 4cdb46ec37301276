#!/usr/bin/env bash
# Builds the fuzzer, then runs each target, or those named, for SECONDS.
#
#   test/Fuzz/run.sh SECONDS [TARGET...]
#
# Corpora, logs and findings stay in build/fuzz/runs/TARGET. Replay a finding
# with: build/fuzz/test/Fuzz/stan-fuzz TARGET build/fuzz/runs/TARGET FILE
set -euo pipefail

seconds=${1:?usage: run.sh SECONDS [TARGET...]}
shift
root=$(cd "$(dirname "$0")/../.." && pwd)
build=$root/build/fuzz
fuzzer=$build/test/Fuzz/stan-fuzz

"$root/scripts/setup.sh" test fuzz
PATH=$root/.toolchain/bin:$PATH
# Clang takes C++23's standard library from GCC.
gcc_directory=$(dirname "$(g++ -print-libgcc-file-name)")
cmake -S "$root" -B "$build" -G Ninja --log-level=WARNING \
  -DCMAKE_C_COMPILER="${CC:-clang-22}" \
  -DCMAKE_CXX_COMPILER="${CXX:-clang++-22}" -DSTAN_BUILD_FUZZERS=ON \
  -DCMAKE_BUILD_TYPE=None -DCMAKE_EXE_LINKER_FLAGS=-static-libstdc++ \
  -DCMAKE_CXX_FLAGS="--gcc-install-dir=$gcc_directory ${CXXFLAGS:--O1 -gline-tables-only}"
cmake --build "$build" --target stan-fuzz

targets=("$@")
if (($# == 0)); then
  read -ra targets <<<"$("$fuzzer" | xargs)"
fi

status=0
for target in "${targets[@]}"; do
  folder=$build/runs/$target
  mkdir -p "$folder"
  if "$fuzzer" "$target" "$folder" -max_total_time="$seconds" -timeout=20 \
    -rss_limit_mb=2048 -artifact_prefix="$folder/" >"$folder/log" 2>&1; then
    echo "$target: clean; $(tail -n 1 "$folder/log")"
  else
    echo "$target: FAILED; see $folder/log"
    status=1
  fi
done
exit $status
