# shellcheck shell=bash
# Building for AArch64 and running the result, on another processor. Nothing here changes the system's own set-up.

readonly SYSROOT=$PWD/build/aarch64-root

# Unpacks the arm64 builds of the libraries that the tree needs.
require_sysroot() {
  [[ ! -e $SYSROOT/complete || $(<"$SYSROOT/complete") != "${BUILD_PACKAGES[*]}" ]] || return 0
  local package libraries=(libstdc++6) link suite
  for package in "${BUILD_PACKAGES[@]}"; do
    [[ $package != *-dev ]] || libraries+=("$package")
  done
  suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release) # the cross compiler is this release's too
  rm -rf "$SYSROOT"
  mkdir -p "$SYSROOT"
  mmdebstrap --quiet --mode=chrootless --skip=check/chrootless --variant=extract --architectures=arm64 \
    --include="${libraries[*]}" "$suite" "$SYSROOT"
  while read -r link; do
    ln -sfnr "$SYSROOT$(readlink "$link")" "$link"
  done < <(find "$SYSROOT" -lname '/*')
  # qemu looks here first for every file that a program opens.
  rm -rf "${SYSROOT:?}"/{bin,dev,etc,proc,run,sbin,sys,tmp,usr/bin,usr/sbin,var}
  echo "${BUILD_PACKAGES[*]}" >"$SYSROOT/complete"
}

# emulating COMMAND [ARGUMENT...]
# Runs it where the kernel hands every AArch64 program to qemu-user, since tests start programs of their own. The rule
# lives in a user namespace, which takes Linux 6.7. A second one inside it makes the user other than root.
emulating() {
  local magic='\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xb7\x00'
  local mask='\xff\xff\xff\xff\xff\xff\xff\x00\xff\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff'
  # It has pointer authentication, by an algorithm that is cheap to emulate, and no vector extensions, which are not.
  local cpu=max,pauth-impdef=on,sve=off,sme=off
  # shellcheck disable=SC2016
  QEMU_LD_PREFIX=$SYSROOT QEMU_CPU=$cpu unshare --user --map-root-user --mount bash -ec '
    mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
    printf %s "$0" >/proc/sys/fs/binfmt_misc/register
    exec unshare --map-user=nobody --map-group=nogroup "$@"
  ' ":aarch64:M::$magic:$mask:$(command -v qemu-aarch64):" "$@"
}
