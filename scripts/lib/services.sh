# shellcheck shell=bash
# Builds and starts the example's services, and reads wrk's output.
# Whatever it starts ends with the script that sources it.

# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

scratch=$(mktemp -d)

clean_up() {
  local job
  for job in $(jobs -p); do kill -KILL "$job" 2>/dev/null || true; done
  wait 2>/dev/null
  rm -rf "$scratch"
}
trap clean_up EXIT

# start_server PROGRAM [FLAG...]
# Sets server_id and server_port.
start_server() {
  local word
  rm -f "$scratch/greeting"
  mkfifo "$scratch/greeting"
  "$@" >"$scratch/greeting" &
  # shellcheck disable=SC2034
  server_id=$!
  # shellcheck disable=SC2034
  if ! read -r -t 30 word server_port <"$scratch/greeting" || [[ $word != ready ]]; then
    die "${1##*/} did not start"
  fi
}

# Builds both in build/demo.
build_services() {
  require_build_packages
  configure demo -DCMAKE_BUILD_TYPE=Release >/dev/null
  build demo order_service inventory_service
}

# Each counts those in a file of wrk's output.
socket_errors_in() { awk '/Socket errors:/ { n = $4 + $6 + $8 + $10 } END { print n + 0 }' "$1"; }
bad_replies_in() { awk '/Non-2xx/ { n = $NF } END { print n + 0 }' "$1"; }
