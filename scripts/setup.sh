#!/usr/bin/env bash
# Installs what building STAN needs, and what the named purposes need.
#
#   scripts/setup.sh [--conda] [test] [data] [lint] [fuzz]
#
# packages.sh lists the packages. Libraries are Debian 12's. GCC and CMake are
# conda-forge's, in .toolchain, unless those on the PATH are recent enough.
# Without root, or with --conda, everything is conda-forge's, in
# .toolchain/conda, and is used from then on. The CUDA toolkit is never installed.

source "$(dirname "$0")/common.sh"
source scripts/packages.sh

wants_conda=false
debian=("${debian_build[@]}")
conda=("${conda_build[@]}")
for argument; do
  case $argument in
  --conda) wants_conda=true ;;
  test) debian+=("${debian_test[@]}" "${debian_data[@]}") conda+=("${conda_test[@]}") ;;
  data) debian+=("${debian_data[@]}") ;;
  lint) debian+=("${debian_lint[@]}") ;;
  fuzz) debian+=("${debian_fuzz[@]}") ;;
  *)
    echo "usage: scripts/setup.sh [--conda] [test] [data] [lint] [fuzz]" >&2
    exit 2
    ;;
  esac
done
purposes=" $* "
wants() { [[ $purposes == *" $1 "* ]]; }

is_installed() {
  [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

# Returns 1 if there is no root, or the system does not offer the packages.
install_debian() {
  local missing=() as_root=() package
  for package in "${debian[@]}"; do
    is_installed "$package" || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  have apt-get || return 1
  if ((EUID != 0)); then
    { have sudo && sudo true; } || return 1
    as_root=(sudo)
  fi
  echo "installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq || fail "apt-get update failed"
  apt-get install --simulate -qq "${missing[@]}" >/dev/null || return 1
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" ||
    fail "apt-get install failed"
}

# Whether the file $1 has a line for each of the other arguments.
lists_all() {
  [[ -f $1 ]] && ! printf '%s\n' "${@:2}" | grep -qvxFf "$1"
}

# install_pip_packages PREFIX PACKAGE...
install_pip_packages() {
  lists_all "$1/requested" "${@:2}" && return 0
  echo "installing ${*:2} into $1"
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check --no-compile "${@:2}"
  printf '%s\n' "${@:2}" >"$1/requested"
}

# install_conda_packages PREFIX PACKAGE...
install_conda_packages() {
  local client action=create
  lists_all "$1/requested" "${@:2}" && return 0
  echo "installing ${*:2} into $1"
  client=$(type -P micromamba mamba conda | head -n 1) || true
  if [[ -n $client ]]; then
    [[ -d $1/conda-meta ]] && action=install
    # With --quiet, micromamba would not say why it fails.
    "$client" "$action" --yes --prefix "$1" --override-channels \
      --channel conda-forge "${@:2}" >/dev/null
  else
    python3 -c 'import ensurepip' 2>/dev/null || fail "STAN needs root on" \
      "Debian 12, or else micromamba, conda or python3-venv"
    install_pip_packages "$toolchain/rattler" "${pip_rattler[@]}"
    "$toolchain/rattler/bin/python" scripts/install_conda_packages.py "$@"
  fi
  printf '%s\n' "${@:2}" >"$1/requested"
}

# has_version PROGRAM MINIMUM
has_version() {
  local version
  have "$1" && version=$("$1" --version | grep -oEm 1 '[0-9]+(\.[0-9]+)+$') &&
    printf '%s\n' "$2" "$version" | sort --version-sort --check=quiet
}

# conda-forge's GCC has a sysroot of its own. The wrappers point it at Debian's
# headers and libraries, and its programs at its own libstdc++ and libgomp.
install_gcc() {
  local prefix=$toolchain/gcc machine driver
  machine=$(uname -m)
  install_conda_packages "$prefix" "gxx_impl_linux-${machine/x86_64/64}=$gcc_version"
  printf '*multilib:\n.:../lib:%s ;\n\n' "$machine-linux-gnu" >"$prefix/debian.specs"
  for driver in gcc g++; do
    printf '#!/usr/bin/env bash\nexec %q --sysroot=/ -specs=%q -Wl,-rpath,%q "$@"\n' \
      "$prefix/bin/$machine-conda-linux-gnu-$driver" "$prefix/debian.specs" \
      "$prefix/lib" >"$toolchain/bin/$driver"
    chmod +x "$toolchain/bin/$driver"
  done
  ln -sf g++ "$toolchain/bin/c++"
}

# It has its own prefix, so that its libraries do not hide Debian's from GCC.
install_cmake() {
  install_conda_packages "$toolchain/cmake" "cmake=$cmake_version"
  ln -sf ../cmake/bin/{cmake,cpack,ctest} "$toolchain/bin"
}

# apt needs no root to download, given a folder of its own for its lists.
unpack_data() {
  [[ -d $toolchain/data ]] || is_installed "${debian_data[0]}" && return 0
  have apt-get || fail "Fashion-MNIST comes from Debian, and there is no apt-get"
  local work=$toolchain/data.tmp
  local apt=(apt-get -qq -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work")
  rm -rf "$work"
  mkdir -p "$work/lists/partial"
  "${apt[@]}" update
  (cd "$work" && "${apt[@]}" download "${debian_data[@]}")
  dpkg-deb --extract "$work"/*.deb "$work/files"
  mv "$work/files" "$toolchain/data"
  rm -rf "$work"
}

mkdir -p "$toolchain/bin"
use_toolchain
if $wants_conda || [[ -d $toolchain/conda ]] || ! install_debian; then
  if wants lint || wants fuzz; then
    fail "lint and fuzz need Debian's packages, and no $toolchain/conda"
  fi
  install_conda_packages "$toolchain/conda" "${conda[@]}"
  use_toolchain
  if wants data || wants test; then unpack_data; fi
else
  has_version g++ "$gcc_version" || install_gcc
  has_version cmake "$cmake_version" || install_cmake
fi
if wants lint; then install_pip_packages "$toolchain/lint" "${pip_lint[@]}"; fi
if wants test; then install_pip_packages "$toolchain/torch" "${pip_test[@]}"; fi
