#!/usr/bin/env bash
# Runs every formatter's check and linter on the named files, or on all.
# clang-tidy needs a finished build, with the tests, in build/.
#
#   scripts/lint.sh [FILE]...

source "$(dirname "$0")/common.sh"
scripts/setup.sh lint
use_toolchain
PATH=$toolchain/lint/bin:$PATH

files=("$@")
if (($# == 0)); then
  mapfile -t files < <(git ls-files --cached --others --exclude-standard)
fi

matching() { printf '%s\n' "${files[@]}" | grep -E "$1" || true; }

status=0
# Runs a command on the files that standard input lists.
check() {
  local start=$SECONDS
  xargs --no-run-if-empty --delimiter='\n' "${@:2}" || status=1
  echo "$1 took $((SECONDS - start)) s"
}

check clang-format clang-format-22 --dry-run --Werror < <(matching '\.(h|cpp|cu)$')
check shellcheck shellcheck --external-sources < <(matching '\.sh$|^\.ci/run$')
check "ruff format" ruff format --quiet --diff < <(matching '\.py$')
check "ruff check" ruff check --quiet < <(matching '\.py$')
check mypy mypy < <(matching '\.py$' | grep -v '^test/')

# The build compiles several files as one unit, and so does clang-tidy, whose
# time goes mostly on headers. The examples are projects of their own.
list_units() {
  local sources unit
  sources=$(matching '\.cpp$' | sed "s|^|$PWD/|")
  [[ -n $sources ]] || return 0
  sed -n 's/^ *"file": "\(.*\)",\?$/\1/p' build/compile_commands.json |
    while IFS= read -r unit; do
      if grep -qxF "$sources" <<<"$unit" ||
        { [[ $unit == */Unity/* ]] && grep -qF "$sources" "$unit"; }; then
        echo "$unit"
      fi
    done
}

# Headers are checked through the files that include them, and the CUDA kernels
# through the emulator's. clang-tidy reads GCC's standard library, but not its
# precompiled headers or all its flags.
check clang-tidy --max-args=1 --max-procs="$(nproc)" \
  clang-tidy-22 -p build --quiet --extra-arg=-Wno-ignored-gch \
  --extra-arg=-Wno-unknown-warning-option \
  --extra-arg=--gcc-install-dir="$(dirname "$(g++ -print-libgcc-file-name)")" \
  < <(list_units)
exit $status
