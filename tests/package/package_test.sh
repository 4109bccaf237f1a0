# shellcheck shell=bash
# Usage: bash package_test.sh CASE BUILD_FOLDER SCRATCH_FOLDER
# Builds and runs the programs of consumer/ against bobbin, taken in the way that CASE names. It installs nothing
# outside SCRATCH_FOLDER, which it removes unless the test fails.
set -euo pipefail
build=$2
scratch=$3
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../../scripts/lib/common.sh"
consumer=$PWD/tests/package/consumer
launcher=()

# install_and_move BUILD_FOLDER
# Installs into $scratch/moved by way of another folder: a package must not remember where it was installed.
install_and_move() {
  cmake --install "$1" --prefix "$scratch/installed" >/dev/null
  mv "$scratch/installed" "$scratch/moved"
}

# expect_failure PATTERN COMMAND [ARGUMENT...]
expect_failure() {
  local output
  ! output=$("${@:2}" 2>&1) || die "$2 should have failed"
  [[ $(tr -s '\n ' ' ' <<<"$output") =~ $1 ]] || die "$2 did not say '$1', but: $output"
}

overflow='stack overflow in virtual thread #[0-9]+ "large"'

# run_by_cmake CMAKE_OPTION...
run_by_cmake() {
  cmake -S "$consumer" -B "$scratch/build" "$@"
  cmake --build "$scratch/build" --parallel 2
  "$scratch/build/consumer"
  "$scratch/build/hooked_consumer"
  "$scratch/build/secure_consumer"
  "$scratch/build/served_consumer"
  [[ $(ldd "$scratch/build/"{,hooked_}consumer) != *libssl* ]] || die "OpenSSL has reached a program without TLS"
  expect_failure "$overflow" "$scratch/build/large_frame"
}

# run_by_pkg_config PACKAGE SOURCE [FLAG...]
# Takes PACKAGE from $scratch/moved, and links it both with and without --static.
run_by_pkg_config() {
  local package=$1 source=$2 flags mode
  local -x PKG_CONFIG_PATH
  PKG_CONFIG_PATH=$(dirname "$(find "$scratch/moved" -name "$package.pc")")
  read -ra flags < <(pkg-config --cflags "$package")
  "$CXX" -std=c++20 "${flags[@]}" "${@:3}" -c "$consumer/$source" -o "$scratch/program.o" || return
  for mode in "" --static; do
    read -ra flags < <(pkg-config --libs ${mode:+"$mode"} "$package")
    "$CXX" "$scratch/program.o" -Wl,--as-needed "${flags[@]}" "${@:3}" -o "$scratch/program" || return
    LD_LIBRARY_PATH=$(pkg-config --variable=libdir "$package") "${launcher[@]}" "$scratch/program" || return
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
  run_by_cmake -DCMAKE_PREFIX_PATH="$scratch/moved" -DCOMPONENTS="tls;http"

  local without_openssl=(cmake -S "$consumer" -B "$scratch/bare" -DCMAKE_PREFIX_PATH="$scratch/moved"
    -DCMAKE_DISABLE_FIND_PACKAGE_OpenSSL=ON)
  "${without_openssl[@]}"
  [[ ! $(find "$scratch/moved" -name libbobbin.a) ]] || expect_failure 'need OpenSSL' "${without_openssl[@]}" -DCOMPONENTS=http
}

test_pkg_config() {
  install_and_move "$build"
  run_by_pkg_config bobbin main.cpp
  run_by_pkg_config bobbin-hooks hooked.cpp
  run_by_pkg_config bobbin-tls secure.cpp
  run_by_pkg_config bobbin-http served.cpp
  expect_failure "$overflow" run_by_pkg_config bobbin large_frame.cpp
}

# Without address randomisation, since older TSan runtimes refuse the range that newer kernels use.
test_thread_sanitizer() {
  install_and_move "$build"
  local advice='fsanitize=thread.*-DBOBBIN_SANITIZE=thread'
  launcher=(setarch --addr-no-randomize)
  expect_failure "$advice" run_by_pkg_config bobbin main.cpp -fsanitize=thread
  expect_failure "$advice" run_by_pkg_config bobbin-hooks hooked.cpp -fsanitize=thread
}

test_refused() {
  local configure=(cmake -S . -B "$scratch/build" -DBUILD_TESTING=OFF)
  # What libc++'s <cstdlib> amounts to here: the C library's declarations, and no sign of libstdc++.
  mkdir "$scratch/other_library"
  echo '#include <features.h>' >"$scratch/other_library/cstdlib"
  expect_failure 'needs libstdc.., and cannot use libc' "${configure[@]}" -DCMAKE_CXX_FLAGS="-I$scratch/other_library"
  rm -r "$scratch/build"
  printf '#define __GLIBC__ 2\n#define __GLIBC_MINOR__ 31\n' >"$scratch/other_library/cstdlib"
  expect_failure 'needs glibc 2.34 or later' "${configure[@]}" -DCMAKE_CXX_FLAGS="-I$scratch/other_library"
}

# As a subproject of one that has the hardening flags of Debian and of Fedora, and a canary in every function.
test_hardened() {
  local flags=(
    -O2 -g1 -fstack-protector-all -fexceptions -fasynchronous-unwind-tables -fno-omit-frame-pointer -fno-plt
    -Wformat -Werror=format-security -Wdate-time -D_FORTIFY_SOURCE=2 "-Wp,-U_FORTIFY_SOURCE,-D_FORTIFY_SOURCE=3"
    "-Wp,-D_GLIBCXX_ASSERTIONS" -D_FILE_OFFSET_BITS=64 -D_TIME_BITS=64
  )
  if [[ $(uname -m) == x86_64 ]]; then flags+=(-fcf-protection); else flags+=(-mbranch-protection=standard); fi
  run_by_cmake -DSUBDIRECTORY="$PWD" -DCMAKE_UNITY_BUILD=ON -DCMAKE_CXX_FLAGS="${flags[*]}" \
    -DCMAKE_EXE_LINKER_FLAGS="-Wl,-z,relro,-z,now,--as-needed,--fatal-warnings"
  local notes
  notes=$(readelf --notes "$(find "$scratch/build" -name switch.cpp.o)")
  [[ $notes =~ IBT|BTI && ! $notes =~ SHSTK|GCS ]] || die "the switch must claim landing pads and no shadow stack: $notes"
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
  run_by_pkg_config bobbin-tls secure.cpp
  run_by_pkg_config bobbin-http served.cpp
}

test_deb() {
  cpack --config "$build/CPackConfig.cmake" -B "$scratch"
  local deb=("$scratch"/bobbin_*.deb) usr=$scratch/root/usr library
  dpkg-deb --field "${deb[0]}"
  dpkg-deb --extract "${deb[0]}" "$scratch/root"
  [[ $("$usr/bin/bobbin" --version) == "bobbin $(dpkg-deb --field "${deb[0]}" Version)" ]] || die "the versions differ"

  local needed
  needed=$(readelf --dynamic "$usr/bin/bobbin" | grep -oP '\(NEEDED\).*\[\K(?!libbobbin)[^]]+')
  if [[ $(find "$usr" -name libbobbin.a) ]]; then needed+=" libbz2.so libdw.so libfmt.so libssl.so"; fi
  for library in $needed; do expect_dependency "${deb[0]}" "$library"; done

  run_by_cmake -DCMAKE_PREFIX_PATH="$usr"
}

rm -rf "$scratch"
mkdir -p "$scratch"
"test_$1"
rm -rf "$scratch"
