# shellcheck shell=bash
# Runs the order service under wrk, and checks the run.

# shellcheck source=scripts/lib/services.sh
source "$(dirname "${BASH_SOURCE[0]}")/services.sh"

declare -A figures

# start_services PROGRAM_FOLDER INVENTORY_DELAY_MS [ORDER_SERVICE_FLAG...]
start_services() {
  start_server "$1/inventory_service" --delay-ms "$2"
  inventory_id=$server_id
  start_server "$1/order_service" --inventory-port "$server_port" "${@:3}"
  orders_id=$server_id orders_port=$server_port
}

# The inventory stops first, so that requests that are still queued in a pool fail at once instead of each waiting.
stop_services() {
  local id
  for id in "$inventory_id" "$orders_id"; do
    kill -TERM "$id"
    wait "$id" || die "a service ended with status $?"
  done
}

# drive PATH CONNECTIONS SECONDS TIMEOUT_SECONDS
# Fills in `figures`. wrk says nothing of a connection that never gets a reply, so the kernel is asked which have had
# one. That has to happen under load, so wrk is given time to spare and then interrupted.
drive() {
  wrk -t1 -c"$2" -d"$((${3%.*} + 20))s" --timeout "$4s" --latency "http://127.0.0.1:$orders_port$1" \
    >"$scratch/wrk" 2>&1 &
  local wrk_id=$! answered
  sleep "$3"
  [[ -e /proc/$orders_id/fd/0 ]] || die "the order service has ended"
  figures[threads]=$(awk '$1 == "Threads:" { print $2 }' "/proc/$orders_id/status")
  figures[memory]=$(awk '$1 == "VmHWM:" { print int($2 / 1024) }' "/proc/$orders_id/status")
  answered=$(ss -Htni state established dst "127.0.0.1:$orders_port" | awk '/bytes_received:/ { n++ } END { print n + 0 }')
  if ! kill -INT "$wrk_id" || ! wait "$wrk_id"; then die "wrk failed: $(<"$scratch/wrk")"; fi

  figures[unanswered]=$(($2 - answered))
  figures[rate]=$(awk '$1 == "Requests/sec:" { print int($2) }' "$scratch/wrk")
  figures[p99]=$(awk '$1 == "99%" { print $2 }' "$scratch/wrk")
  figures[socket_errors]=$(socket_errors_in "$scratch/wrk")
  figures[bad_replies]=$(bad_replies_in "$scratch/wrk")
  [[ ${figures[rate]} ]] || die "wrk printed no result: $(<"$scratch/wrk")"
}

# Fails, and says why, unless the last call of drive had no errors.
check_run() {
  ((figures[socket_errors] || figures[bad_replies] || figures[unanswered])) || return 0
  cat "$scratch/wrk" >&2
  echo "FAILED: ${figures[socket_errors]} socket errors, ${figures[bad_replies]} replies other than 2xx," \
    "${figures[unanswered]} connections never answered" >&2
  return 1
}
