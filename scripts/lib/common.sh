# shellcheck shell=bash
# What the project's scripts share. Sourcing it moves to the top of the tree.

cd "$(dirname "${BASH_SOURCE[0]}")/../.." || exit
# shellcheck source=scripts/lib/distribution.sh
source scripts/lib/distribution.sh

RELEASE=$(release_of /etc/os-release)
readonly RELEASE

# What it takes to configure the whole tree, tests and examples included.
readonly BUILD_PACKAGES=(
  g++ cmake ninja-build "$(boost_package "$RELEASE")" libfmt-dev libdw-dev
  libcli11-dev libcsv-dev libhowardhinnant-date-dev nlohmann-json3-dev libprotozero-dev zlib1g-dev
  libgtest-dev libgmock-dev librapidcheck-dev
  libcurl4-openssl-dev libhiredis-dev libjemalloc-dev libmariadb-dev libpq-dev libssl-dev
)

# What tests/conformance needs besides. Without these, that folder is left out of the build.
readonly CONFORMANCE_PACKAGES=(
  libabsl-dev libgoogle-glog-dev libgrpc++-dev libprotobuf-dev libspdlog-dev libsqlite3-dev
  protobuf-compiler protobuf-compiler-grpc
)

# What scripts/with-server runs.
readonly SERVER_PACKAGES=(mariadb-client-core mariadb-server-core openssl postgresql redis-server)

# What scripts/lib/models.py runs. Spin uses gcc's preprocessor.
# shellcheck disable=SC2034
readonly MODEL_PACKAGES=(gcc libc6-dev python3 spin tcc)

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

update_package_lists() {
  local as_root=()
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq >&2 || echo "Some package lists could not be updated; using those at hand" >&2
}

# require_packages PACKAGE...
# Installs those of the packages that are missing, on Debian or Ubuntu. Elsewhere it can only name them, and carries on.
require_packages() {
  if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
    echo "This is neither Debian nor Ubuntu, so nothing is installed. You need the equivalents of: $*" >&2
    return
  fi
  if is_too_old "$RELEASE"; then
    echo "The g++, CMake and Boost of $RELEASE are too old, so nothing is installed. docs/installing.md has the" \
      "versions. You need the equivalents of: $*" >&2
    return
  fi

  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status} ' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "there is no sudo; as root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}" >&2
  update_package_lists
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends "${missing[@]}" >&2 ||
    die "could not install: ${missing[*]} (on Ubuntu, some are in universe)"
}

# require_build_packages [PACKAGE...]
require_build_packages() {
  require_packages "${BUILD_PACKAGES[@]}" "$@"
}

# require_test_packages [PACKAGE...]
# Also what the tests run. The second line is for tests/package.
require_test_packages() {
  require_build_packages clang-19 lld-19 llvm-19 wrk curl gdb "${SERVER_PACKAGES[@]}" "${CONFORMANCE_PACKAGES[@]}" \
    git pkgconf libbz2-dev dpkg-dev file python3 "$@"
  require_promtool
}

# require_bench_packages [PACKAGE...]
# Also what -DBOBBIN_BENCHMARKS=ON needs.
require_bench_packages() {
  require_build_packages "$(boost_package "$RELEASE" fiber)" libtbb-dev python3 "$@"
}

# require_promtool
# Debian 12 and Ubuntu 24.04 have it only in the package of the Prometheus server, and installing that would
# start the server. So it is unpacked into build/promtool.
require_promtool() {
  ! command -v promtool >/dev/null && [[ ! -x build/promtool/promtool ]] || return 0
  if ! command -v apt-get >/dev/null; then
    echo "There is no promtool, so the tests of metrics will be skipped" >&2
    return
  fi

  local package=prometheus
  [[ $(apt-cache show promtool 2>/dev/null) != Package:* ]] || package=promtool
  mkdir -p build/promtool
  (
    cd build/promtool || exit
    apt-get download -qq "$package" 2>/dev/null || { update_package_lists && apt-get download -qq "$package"; } || exit
    dpkg-deb --fsys-tarfile "$package"_*.deb | tar -x --strip-components=3 ./usr/bin/promtool && rm "$package"_*.deb
  ) || die "could not fetch promtool from the package $package"
}

# configure NAME [CMAKE_OPTION...]
# Configures build/NAME.
configure() {
  cmake -S . -B "build/$1" -G Ninja --log-level=WARNING "${@:2}"
}

# build NAME [TARGET...]
# Builds the targets, by default all, in build/NAME.
build() {
  local targets=("${@:2}")
  cmake --build "build/$1" --parallel "$(nproc)" --target "${targets[@]:-all}"
}

# prepare_linter
# Puts the compile commands and clang-tidy's plugin in build/lint.
prepare_linter() {
  require_bench_packages clang-19 clang-tidy-19 libclang-19-dev llvm-19-dev "${CONFORMANCE_PACKAGES[@]}"
  configure lint -DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_BUILD_TYPE=Debug -DBOBBIN_TIDY_PLUGIN=ON \
    -DBOBBIN_BATCH_TESTS=OFF -DBOBBIN_BATCH_TOOLS=OFF -DBOBBIN_BENCHMARKS=ON >/dev/null
  build lint tidy_plugin
}

# tree_files PATTERN...
# Prints the project's files whose paths match one of the patterns, one a line, committed or not.
tree_files() {
  local pattern tests=(-false)
  for pattern; do tests+=(-o -path "./$pattern"); done
  find . \( -path './build*' -o -path ./.git -o -path ./.cache \) -prune -o -type f \( "${tests[@]}" \) -printf '%P\n' |
    sort
}
