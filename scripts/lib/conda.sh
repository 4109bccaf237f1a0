# shellcheck shell=bash
# Building with a compiler, a glibc and libraries from conda-forge, which has newer and older ones than Debian.

# What it takes to configure the whole tree, apart from what a combination chooses.
readonly CONDA_PACKAGES=(
  elfutils howardhinnant_date nlohmann_json gtest gmock rapidcheck libcurl openssl libpq libhiredis libjemalloc
  mariadb-connector-c zlib
)

# use_conda_toolchain NAME PACKAGE...
# Installs the packages in build/NAME-root, and sets `conda_options` to the options with which CMake uses them. The
# programs also run with that glibc and its loader, not with this system's.
use_conda_toolchain() {
  local root=$PWD/build/$1-root packages=("${CONDA_PACKAGES[@]}" "${@:2}")
  [[ $(uname -m) == x86_64 ]] || die "the combination $1 is for x86-64"
  command -v micromamba >/dev/null || die "the combination $1 needs micromamba, to install from conda-forge"
  if [[ ! -e $root/complete || $(<"$root/complete") != "${packages[*]}" ]]; then
    rm -rf "$root"
    micromamba create --yes --quiet --prefix "$root" --override-channels --channel conda-forge "${packages[@]}"
    # These come from Debian.
    cp -r /usr/include/{csv.h,protozero} "$root/include"
    cp /usr/lib/x86_64-linux-gnu/{libcsv.a,libjemalloc_pic.a} "$root/lib"
    echo "${packages[*]}" >"$root/complete"
  fi
  micromamba list --prefix "$root" | awk '$1 ~ /^(gxx_linux-64|sysroot_linux-64|libboost-headers|fmt|cli11)$/ { print $1, $2 }'

  local glibc=$root/x86_64-conda-linux-gnu/sysroot/lib64
  # shellcheck disable=SC2034
  conda_options=(
    -DCMAKE_CXX_COMPILER="$root/bin/x86_64-conda-linux-gnu-g++" -DCMAKE_PREFIX_PATH="$root"
    -DCMAKE_EXE_LINKER_FLAGS="-Wl,--dynamic-linker=$glibc/ld-linux-x86-64.so.2,--disable-new-dtags,-rpath,$glibc:$root/lib"
  )
}
