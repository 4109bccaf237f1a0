# shellcheck shell=bash
# Usage: bash package_test.sh CASE BUILD_FOLDER SCRATCH_FOLDER
# Builds and runs the programs of consumer/ against bobbin, taken in the way that CASE names. It installs nothing outside
# SCRATCH_FOLDER, which it leaves only after a failure.
set -euo pipefail
build=$2
scratch=$3
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../../scripts/lib/common.sh"
consumer=$PWD/tests/package/consumer

# install_and_move BUILD_FOLDER
# Installs into $scratch/moved by way of another folder: a package must not remember where it was installed.
install_and_move() {
  cmake --install "$1" --prefix "$scratch/installed" >/dev/null
  mv "$scratch/installed" "$scratch/moved"
}

# run_by_cmake CMAKE_OPTION...
run_by_cmake() {
  cmake -S "$consumer" -B "$scratch/build" "$@"
  cmake --build "$scratch/build" --parallel 2
  "$scratch/build/consumer"
  "$scratch/build/hooked_consumer"
}

# run_by_pkg_config PACKAGE SOURCE
# Takes PACKAGE from $scratch/moved, and links it both with and without --static.
run_by_pkg_config() {
  local package=$1 source=$2 flags mode
  local -x PKG_CONFIG_PATH
  PKG_CONFIG_PATH=$(dirname "$(find "$scratch/moved" -name "$package.pc")")
  read -ra flags < <(pkg-config --cflags "$package")
  "$CXX" -std=c++20 "${flags[@]}" -c "$consumer/$source" -o "$scratch/program.o"
  for mode in "" --static; do
    read -ra flags < <(pkg-config --libs ${mode:+"$mode"} "$package")
    "$CXX" "$scratch/program.o" -Wl,--as-needed "${flags[@]}" -o "$scratch/program"
    LD_LIBRARY_PATH=$(pkg-config --variable=libdir "$package") "$scratch/program"
  done
}

# Commits the files as they are now to $scratch/bobbin.git. The checkout's own history may lack them, or be missing.
publish_tree() {
  local git=(git --git-dir="$scratch/bobbin.git" --work-tree=. -c user.name=test -c user.email=test@localhost)
  git init --quiet --bare --initial-branch=main "$scratch/bobbin.git"
  "${git[@]}" add CMakeLists.txt bench cmake examples include scripts src tests tools
  "${git[@]}" commit --quiet --message "The tree under test"
}

# expect_dependency DEB LIBRARY
# The package that holds the file LIBRARY on this system is in the Depends field of DEB.
expect_dependency() {
  local depends owners
  depends=$(dpkg-deb --field "$1" Depends | tr ',' '\n' | awk '{print $1}')
  owners=$(dpkg-query --search "*/$2" | cut -d: -f1)
  grep -qxF "$owners" <<<"$depends" || die "$2 comes from $owners, which the package does not depend on"
}

test_installed() {
  install_and_move "$build"
  "$scratch/moved/bin/bobbin" --version
  run_by_cmake -DCMAKE_PREFIX_PATH="$scratch/moved"
}

test_pkg_config() {
  install_and_move "$build"
  run_by_pkg_config bobbin main.cpp
  run_by_pkg_config bobbin-hooks hooked.cpp
}

test_fetched() {
  # Neither the user's settings nor, under a git hook, the checkout's repository may take part.
  unset "${!GIT_@}"
  export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
  publish_tree
  run_by_cmake -DREPOSITORY="file://$scratch/bobbin.git" -DBUILD_SHARED_LIBS=ON -DCMAKE_UNITY_BUILD=ON

  cmake --install "$scratch/build" --prefix "$scratch/unasked"
  [[ ! -e $scratch/unasked ]] || die "bobbin added itself to what the project installs"

  # These are the only shared libraries that the tests build, so they also serve for pkg-config.
  run_by_cmake -DBOBBIN_INSTALL=ON
  install_and_move "$scratch/build"
  run_by_pkg_config bobbin-hooks hooked.cpp
}

test_deb() {
  cpack --config "$build/CPackConfig.cmake" -B "$scratch"
  local deb=("$scratch"/bobbin_*.deb) usr=$scratch/root/usr library
  dpkg-deb --field "${deb[0]}"
  dpkg-deb --extract "${deb[0]}" "$scratch/root"
  [[ $("$usr/bin/bobbin" --version) == "bobbin $(dpkg-deb --field "${deb[0]}" Version)" ]] || die "the versions differ"

  local needed
  needed=$(readelf --dynamic "$usr/bin/bobbin" | grep -oP '\(NEEDED\).*\[\K(?!libbobbin)[^]]+')
  if [[ $(find "$usr" -name libbobbin.a) ]]; then needed+=" libboost_context.so libbz2.so libdw.so libfmt.so"; fi
  for library in $needed; do expect_dependency "${deb[0]}" "$library"; done

  run_by_cmake -DCMAKE_PREFIX_PATH="$usr"
}

rm -rf "$scratch"
mkdir -p "$scratch"
"test_$1"
rm -rf "$scratch"
