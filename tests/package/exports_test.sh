# shellcheck shell=bash
# Usage: bash exports_test.sh SHARED_LIBRARY ARCHIVE VERSION OBJECT...
# The shared library, which has the archive's code, exports what the public headers and the objects need, and no more.
set -euo pipefail
shared=$1
archive=$2
version=$3
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../../scripts/lib/common.sh"

# symbols TYPES NM_ARGUMENT...
symbols() { nm --demangle "${@:2}" | grep -oP "^[0-9a-f ]{16} [$1] \K.*" | sort -u; }

# The class or function of bobbin::detail that each symbol belongs to.
detail_names() { grep -oP '^([a-z -]+ (for|to) )?bobbin::detail::\K\w+' | sort -u; }

# expect_none COMPLAINT LINES
expect_none() { [[ ! $2 ]] || die "$1; see cmake/BobbinExports.cmake:"$'\n'"$2"; }

# A class that a header only declares, such as the one behind a pointer, does not count.
is_in_headers() { grep -rqP "(class|struct) (\S+ )?$1\b[^;]*\{|^[^ /].*\b$1\(|^  friend .*\b$1\(" include; }

exported=$(symbols A-Za-z --dynamic --defined-only "$shared" | grep -v '^BOBBIN_')
grep -qxF "bobbin::now()@@$version" <<<"$exported" || die "bobbin::now() is not exported as $version"
expect_none "exported without a version" "$(grep -v "@@\($version\|BOBBIN_PRIVATE\)$" <<<"$exported")"
expect_none "exported, but not bobbin's" "$(grep -v 'bobbin::\|^bobbin_' <<<"$exported")"
public=$(sed -n "s/@@$version$//p" <<<"$exported" | sort -u)
private=$(sed -n 's/@@BOBBIN_PRIVATE$//p' <<<"$exported" | sort -u)

defined=$(symbols TDBR "$archive")
expect_none "public, but not exported" "$(comm -23 <(grep -P '^bobbin::(?!detail::)' <<<"$defined") - <<<"$public")"

in_headers=$(for name in $(detail_names <<<"$defined"); do ! is_in_headers "$name" || echo "$name"; done)
expect_none "in the headers, but not exported" "$(comm -23 - <(detail_names <<<"$public") <<<"$in_headers")"
for name in $(detail_names <<<"$public"); do
  is_in_headers "$name" || expect_none "exported, but in no public header" "$name"
done

# The objects need what they call, and any inline variable that both sides have and that is not a constant.
variables() { symbols uV "$@" | grep -P '^bobbin::detail::(?!k[A-Z])'; }
needed=$(comm -12 <(symbols U "${@:4}") - <<<"$defined" && comm -12 <(variables "${@:4}") <(variables "$archive"))
expect_none "needed by the other libraries or the command, but not exported" \
  "$(comm -23 <(sort -u <<<"$needed") <(sort -u <<<"$public"$'\n'"$private"))"
expect_none "exported for the other libraries and the command, which do not need it" \
  "$(comm -23 <(detail_names <<<"$private") <(detail_names <<<"$needed"))"
