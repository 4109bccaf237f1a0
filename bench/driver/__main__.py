import argparse
import signal
import sys
from fnmatch import fnmatchcase

from . import report
from .contest import Notes, build_programs, run_row
from .methods import FULL, QUICK
from .programs import OURS, PEERS
from .rows import ROWS


def parse_arguments() -> argparse.Namespace:
    workloads = list(dict.fromkeys(row.workload for row in ROWS))
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description="Runs bobbin and its peers turn about and prints Markdown tables. A crash, a wrong checksum or a "
        "socket error fails the run; a missed goal does not.",
        epilog=f"Workloads: {', '.join(workloads)}.")
    parser.add_argument("workloads", nargs="*", default=["*"], metavar="WORKLOAD",
                        help="a name, or a pattern such as 'sleepers_*' (default: all)")
    parser.add_argument("--peers", default=",".join(PEERS), metavar="A,B",
                        help="the peers to run, or 'none' (default: %(default)s)")
    parser.add_argument("--quick", action="store_true", help="three samples after a short warm-up: a rough look")
    arguments = parser.parse_args()

    arguments.peers = set(arguments.peers.split(",")) - {"none"}
    for peer in arguments.peers - set(PEERS):
        parser.error(f"unknown peer {peer!r}: choose from {', '.join(PEERS)}")
    for pattern in arguments.workloads:
        if not any(fnmatchcase(workload, pattern) for workload in workloads):
            parser.error(f"unknown workload {pattern!r}: choose from {', '.join(workloads)}")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    # Leave by an exception, which ends the programs that are running or frozen.
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))

    rows = [row for row in ROWS if any(fnmatchcase(row.workload, pattern) for pattern in arguments.workloads)]
    wanted = {entrant.program for row in rows for entrant in row.entrants} & {*OURS, *arguments.peers}
    notes = Notes()
    programs = build_programs(wanted, notes)
    outcomes = [run_row(row, programs, QUICK if arguments.quick else FULL, notes) for row in rows]

    print(report.results_table(outcomes), report.threads_table(outcomes), report.carriers_table(outcomes),
          *(f"- {line}\n" for line in notes.lines), sep="", end="")
    return 1 if notes.failed else 0


if __name__ == "__main__":
    sys.exit(main())
