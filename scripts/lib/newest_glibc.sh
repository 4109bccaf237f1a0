# shellcheck shell=bash
# Running programs under the glibc of Debian's newest release, as users do who build once and deploy on newer systems.

readonly NEWEST_GLIBC=$PWD/build/newest-glibc

# Unpacks it again each time, since updates change it.
require_newest_glibc() {
  rm -rf "$NEWEST_GLIBC"
  mkdir -p "$NEWEST_GLIBC"
  mmdebstrap --quiet --mode=chrootless --skip=check/chrootless --variant=extract --include=libc6 stable "$NEWEST_GLIBC"
}

# with_newest_glibc COMMAND [ARGUMENT...]
# The loader and libc have to match, so in a mount namespace of the command's own, one overlay replaces both at once.
with_newest_glibc() {
  local folder
  folder=/usr/lib/$(uname -m)-linux-gnu
  # shellcheck disable=SC2016
  unshare --map-root-user --mount bash -ec '
    mount -t overlay overlay -o "lowerdir=$0$1:$1" "$1"
    getconf GNU_LIBC_VERSION
    exec unshare --map-user=nobody --map-group=nogroup "${@:2}"
  ' "$NEWEST_GLIBC" "$folder" "$@"
}
