# shellcheck shell=bash
# Usage: bash hello_server_test.sh PROGRAM
# Asks the README's server one question, and ends it as a user would.
set -euo pipefail
program=$1
# shellcheck source=scripts/lib/services.sh
source "$(dirname "$0")/../../scripts/lib/services.sh"

mkfifo "$scratch/greeting"
"$program" >"$scratch/greeting" &
read -r -t 30 url <"$scratch/greeting"
reply=$(curl -fsS --noproxy '*' "$url/world")
[[ $reply == "hello from /world" ]] || die "it replied: $reply"

# A signal that came before the program waited for one would end it at once.
until (((0x$(awk '$1 == "SigCgt:" { print $2 }' "/proc/$!/status") >> 14) & 1)); do sleep 0.01; done
kill -TERM $!
wait $! || die "it ended with status $?"
