# shellcheck shell=bash
# Usage: bash demo_test.sh PROGRAM_FOLDER CASE
# Shows that the demo's check passes a sound service, and fails for each of the three faults.
set -euo pipefail
programs=$1
# shellcheck source=scripts/lib/demo.sh
source "$(dirname "$0")/../../../scripts/lib/demo.sh"

expect_failure() {
  if check_run 2>"$scratch/errors"; then die "the run passed"; fi
  grep "$1" "$scratch/errors" || die "the run failed for another reason: $(<"$scratch/errors")"
}

case $2 in
  passes)
    start_services "$programs" 10
    drive /orders/7 20 1 10
    check_run
    ((figures[rate] > 0 && figures[threads] > 0 && figures[memory] > 0)) || die "a figure is missing"
    [[ ${figures[p99]} == [0-9]*s ]] || die "there is no p99"
    ;;
  fails_on_bad_replies)
    start_services "$programs" 10
    drive /nothing 20 1 10
    expect_failure "[1-9][0-9]* replies other than 2xx"
    ;;
  fails_on_socket_errors)
    start_services "$programs" 1200 # wrk counts a reply that is later than its timeout as one
    drive /orders/7 20 4 1
    expect_failure "[1-9][0-9]* socket errors"
    ;;
  fails_on_silence)
    start_services "$programs" 10
    kill -STOP "$orders_id"
    drive /orders/7 20 0.5 10
    kill -CONT "$orders_id"
    expect_failure "20 connections never answered"
    ;;
  *) die "unknown case '$2'" ;;
esac
stop_services
