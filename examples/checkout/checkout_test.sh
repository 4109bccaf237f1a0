# shellcheck shell=bash
# Usage: scripts/with-server postgres bash checkout_test.sh CHECKOUT INVENTORY_SERVICE [SANITIZER]
# Under wrk, restarts PostgreSQL and hangs the inventory. No reply may be wrong, memory has to stay bounded, and the
# service has to recover by itself.
set -euo pipefail
checkout=$1 inventory=$2 sanitizer=${3-}
here=$(realpath "$(dirname "$0")")
# shellcheck source=scripts/lib/services.sh
source "$here/../../scripts/lib/services.sh"

connections=64
[[ ! $sanitizer ]] || connections=8 # each of a request's three threads is a real one there

fetch() { curl -sS --noproxy '*' --cacert "$TLS_CERTIFICATE" "${@:2}" "https://127.0.0.1:$port$1"; }

# metric SERIES
metric() { fetch /metrics | awk -v series="bobbin_$1" '$1 == series { print int($2) }'; }

# await WHAT COMMAND [ARGUMENT...]
await() {
  local give_up=$((SECONDS + 40))
  until "${@:2}"; do
    ((SECONDS < give_up)) || die "gave up waiting for $1:"$'\n'"$(tail -n 5 "$scratch/log")"
    sleep 0.05
  done
}

has_reached() { (($(metric "$1") >= $2)); }

# await_more SERIES COUNT
await_more() { await "$2 more of $1" has_reached "$1" $(($(metric "$1") + $2)); }

quotes_right() { [[ $(fetch /quotes/142) == '{"product":142,"cents":994,"in_stock":42}' ]]; }

await_recovery() {
  await "a right quote" quotes_right
  await_more 'circuit_breaker_successes_total{name="inventory"}' $((10 * connections))
}

restart_postgres() {
  local failures='resource_pool_make_failures_total{name="database"}' before
  before=$(metric "$failures")
  "$RESTART_SERVER"
  await "a refused connection" has_reached "$failures" $((before + 1))
  await_recovery
}

# It lasts long enough for a trial to fail too.
hang_inventory() {
  kill -STOP "$inventory_id"
  await_more 'circuit_breaker_openings_total{name="inventory"}' 1
  await_more 'circuit_breaker_rejected_total{name="inventory"}' $((10 * connections))
  sleep 2.5
  (($(metric 'circuit_breaker_open{name="inventory"}') == 1)) || die "the breaker closed while the inventory hung"
  kill -CONT "$inventory_id"
  await_recovery
}

peak_kib() { awk '$1 == "VmHWM:" { print $2 }' "/proc/$checkout_id/status"; }

psql --quiet --no-psqlrc --command "create table prices as select product, 7 * product as cents
  from generate_series(1, 10000) as product; alter table prices add primary key (product)"
start_server "$inventory" --delay-ms 1
inventory_id=$server_id
start_server "$checkout" "$TLS_CERTIFICATE" "$TLS_KEY" "$server_port" 2>"$scratch/log"
checkout_id=$server_id port=$server_port

await "a right quote" quotes_right
id=$(fetch /quotes/10001 --dump-header - | tr -d '\r' | awk '$1 == "X-Request-Id:" { print $2 }')
grep -qx "request $id: product 10001: 404" "$scratch/log" || die "the log lacks request $id"

wrk -t1 -c$connections -d110s --timeout 60s -s "$here/quotes.lua" "https://127.0.0.1:$port/" &>"$scratch/wrk" &
wrk_id=$!
await_recovery
restart_postgres
hang_inventory
first_peak=$(peak_kib)
restart_postgres
hang_inventory
growth=$(($(peak_kib) - first_peak))
kill -INT $wrk_id
wait $wrk_id

read -r right failed wrong < <(awk '$1 == "quotes" { print $2, $3, $4 }' "$scratch/wrk")
echo "$right right, $failed failed, $wrong wrong; the peak was $first_peak KiB, and grew by $growth in the second round"
((right > 0 && failed > 0 && wrong == 0 && $(socket_errors_in "$scratch/wrk") == 0)) || die "$(<"$scratch/wrk")"
# A sanitizer keeps freed memory back.
[[ $sanitizer ]] || ((growth < 8192)) || die "memory grew"
grep -q '^request [0-9]*: the CircuitBreaker "inventory" is open$' "$scratch/log" || die "the log lacks the breaker"
! grep -m 5 uncaught "$scratch/log" || die "a failure reached the uncaught handler"

kill -TERM "$checkout_id"
wait "$checkout_id" || die "it ended with status $?:"$'\n'"$(tail -n 40 "$scratch/log")"
