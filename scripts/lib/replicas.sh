# shellcheck shell=bash
# Runs order services behind an nginx of its own, under wrk.

# shellcheck source=scripts/lib/services.sh
source "$(dirname "${BASH_SOURCE[0]}")/services.sh"

declare -a replica_ids replica_ports
declare -A figures load_ids
PATH+=:/usr/sbin

# Sets free_port to one that nothing uses. The kernel hands out none so low, so it stays free during a restart.
find_free_port() {
  while free_port=$((20000 + RANDOM % 12000)) && [[ $(ss -Htan sport = ":$free_port") ]]; do :; done
}

# start_replica NUMBER COMMAND [FLAG...]
# A replica that is restarted keeps its port.
start_replica() {
  if [[ ! ${replica_ports[$1]-} ]]; then
    find_free_port
    replica_ports[$1]=$free_port
  fi
  start_server "${@:2}" --port "${replica_ports[$1]}"
  replica_ids[$1]=$server_id
}

# Runs the example's configuration, with other ports. nginx is one process here, so that killing it leaves no workers.
start_nginx() {
  find_free_port
  proxy_port=$free_port
  sed -e "s/:8080;/:$proxy_port;/" -e "s/:9011 /:${replica_ports[1]} /" -e "s/:9012 /:${replica_ports[2]} /" \
    -e "s/:9013 /:${replica_ports[3]} /" examples/order_service/nginx.conf >"$scratch/orders.conf"
  cat >"$scratch/nginx.conf" <<'END'
daemon off;
master_process off;
pid nginx.pid;
error_log stderr crit;
events { worker_connections 4096; }
http {
    client_body_temp_path temp;
    fastcgi_temp_path temp;
    proxy_temp_path temp;
    scgi_temp_path temp;
    uwsgi_temp_path temp;
    log_format tries '$msec|$status|$request_time|$upstream_bytes_sent|$upstream_bytes_received';
    access_log access.log tries;
    # The service takes only GET. As a POST, a request is one that nginx does not repeat once it has sent it.
    proxy_method GET;
    include orders.conf;
}
END
  nginx -p "$scratch" -c "$scratch/nginx.conf" &
  nginx_id=$!
  until [[ -s $scratch/nginx.pid ]]; do # which it writes once it has the port
    kill -0 $nginx_id 2>/dev/null || die "nginx did not start"
    sleep 0.05
  done
}

# start_load METHOD CONNECTIONS
start_load() {
  echo "wrk.method = '$1'" >"$scratch/$1.lua"
  wrk -t1 -c"$2" -d60s --timeout 30s -s "$scratch/$1.lua" "http://127.0.0.1:$proxy_port/orders/42" &>"$scratch/$1.wrk" &
  load_ids[$1]=$!
}

# Ends the loads, and fills in `figures`:
#   METHOD_done, METHOD_lost   as wrk counts them
#   redirected                 tries that found no replica listening, so that nothing was sent
#   repeated                   tries that sent the request to a replica, and were followed by another
#   slowest                    in ms, of all requests, those that were still waiting included
#   given_up                   replies of 504 that came from a replica, not from nginx
# nginx's log of those requests is left in $scratch/requests.
stop_loads() {
  local method
  kill -INT "${load_ids[@]}"
  for method in "${!load_ids[@]}"; do
    wait "${load_ids[$method]}" || die "wrk failed: $(<"$scratch/$method.wrk")"
    figures[${method}_done]=$(awk '/ requests in / { print $1 }' "$scratch/$method.wrk")
    figures[${method}_lost]=$(($(socket_errors_in "$scratch/$method.wrk") + $(bad_replies_in "$scratch/$method.wrk")))
    ((${figures[${method}_done]:-0} > 0)) || die "no request was answered: $(<"$scratch/$method.wrk")"
  done
  load_ids=()

  sleep 0.2 # for nginx to log the requests that wrk has left
  cp "$scratch/access.log" "$scratch/requests"
  : >"$scratch/access.log"
  read -r 'figures[redirected]' 'figures[repeated]' 'figures[slowest]' 'figures[given_up]' < <(awk -F '|' '
    { tries = split($4, sent, ", "); for (try = 1; try < tries; try++) if (sent[try] > 0) repeated++; else redirected++ }
    $3 > slowest { slowest = $3 }
    $2 == 504 && $5 !~ /(^| )0$/ { given_up++ }
    END { printf "%d %d %d %d\n", redirected, repeated, slowest * 1000, given_up }' "$scratch/requests")
}

# times_of STATUS SINCE
# How many ms after the epoch time SINCE each later reply with STATUS came. nginx's clock may lag a little.
times_of() {
  awk -F '|' -v status="$1" -v since="$2" '$2 == status && $1 > since - 0.01 { print int(($1 - since) * 1000) }' \
    "$scratch/requests"
}

largest() { printf '%s\n' "$@" | sort -n | tail -n 1; }

# max_of MEASURE
# The largest that the function MEASURE prints for a replica's number.
max_of() {
  local number
  for number in "${!replica_ids[@]}"; do "$1" "$number"; done | sort -n | tail -n 1
}

descriptors() { find "/proc/${replica_ids[$1]}/fd" -mindepth 1 -printf . 2>/dev/null | awk '{ print length }'; }
peak_kib() { awk '$1 == "VmHWM:" { print $2 }' "/proc/${replica_ids[$1]}/status"; }
backlog() { ss -Hltn sport = ":${replica_ports[$1]}" | awk '{ print $2 }'; }
virtual_threads() {
  curl -fsS --noproxy '*' --max-time 5 "http://127.0.0.1:${replica_ports[$1]}/metrics" |
    awk '/^bobbin_scheduler_threads\{/ { n += $2 } END { print n }'
}
