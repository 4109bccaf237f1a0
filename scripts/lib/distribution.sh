# shellcheck shell=bash
# Where the names of packages differ between Debian's and Ubuntu's releases.

# release_of OS_RELEASE_FILE
# Prints its ID and VERSION_ID, as in "debian-13" or "ubuntu-24.04".
release_of() {
  local ID=unknown VERSION_ID=rolling
  [[ ! -r $1 ]] || eval "$(grep -E '^(ID|VERSION_ID)=' "$1")"
  echo "$ID-$VERSION_ID"
}

# boost_package RELEASE [LIBRARY]
# Prints the package with the headers, or with one compiled library, of a Boost that is 1.81 or later.
boost_package() {
  local version=
  [[ $1 != debian-12 ]] || version=1.81 # its default is 1.74
  echo "libboost${2:+-$2}$version-dev"
}

# is_too_old RELEASE
# Whether its own g++, CMake and Boost are older than bobbin needs.
is_too_old() {
  [[ $1 =~ ^(debian-(9|10|11)|ubuntu-(1[0-9]|2[0-3])\..*)$ ]]
}
