import argparse
import signal
import sys
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from . import chart, report, results
from .goals import goal_results
from .methods import FULL, QUICK
from .programs import OURS, PEERS
from .rows import GROUPS, ROWS, Row
from .runner import Outcome, build_programs, run_row


def rows_named(pattern: str) -> list[Row]:
    return [row for group in GROUPS for row in group.rows
            if pattern == group.name or fnmatchcase(row.workload, pattern)]


def parse_arguments() -> argparse.Namespace:
    workloads = list(dict.fromkeys(row.workload for row in ROWS))
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description="Runs bobbin and its peers alternately and prints Markdown tables. A crash, a wrong checksum or a "
        "socket error fails the run; a missed goal does not.",
        epilog=f"Groups: {', '.join(group.name for group in GROUPS)}. Workloads: {', '.join(workloads)}.")
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD",
                        help="a workload, a group, or a pattern such as 'sleepers_*' (default: all, unless --load)")
    parser.add_argument("--peers", default=",".join(PEERS), metavar="A,B",
                        help="the peers to run, or 'none' (default: %(default)s)")
    parser.add_argument("--quick", action="store_true", help="three samples after a short warm-up: a rough look")
    parser.add_argument("--save", type=Path, metavar="FILE", help="keep the results, after each row, for --load")
    parser.add_argument("--load", type=Path, action="append", default=[], metavar="FILE",
                        help="include saved results; may be repeated, and a later row replaces an earlier one")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the rows that have a goal, as SVG")
    arguments = parser.parse_intermixed_args()

    arguments.peers = set(arguments.peers.split(",")) - {"none"}
    for peer in arguments.peers - set(PEERS):
        parser.error(f"unknown peer {peer!r}: choose from {', '.join(PEERS)}")
    for pattern in arguments.workloads:
        if not rows_named(pattern):
            parser.error(f"unknown workload {pattern!r}: choose from {', '.join(workloads)}")
    for output in (arguments.save, arguments.chart):
        if output and (output.is_dir() or not output.parent.is_dir()):
            parser.error(f"cannot write {output}: it is a folder, or in none")
    arguments.loaded = []
    for path in arguments.load:
        try:
            arguments.loaded += results.load(path)
        except (OSError, ValueError) as error:
            parser.error(f"cannot load {path}: {error}")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    # Exit by an exception, so that unwinding kills the programs that are running or suspended.
    for stop_signal in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop_signal, lambda number, _: sys.exit(128 + number))

    patterns = arguments.workloads or ([] if arguments.load else ["*"])
    rows = [row for row in ROWS if any(row in rows_named(pattern) for pattern in patterns)]
    programs = {candidate.program for row in rows for candidate in row.candidates}
    builds = build_programs(programs & {*OURS, *arguments.peers})

    outcomes: list[Outcome] = []

    def keep(more: Iterable[Outcome]) -> None:
        outcomes[:] = results.combine([*outcomes, *more])
        if arguments.save:
            results.save(outcomes, arguments.save)

    if arguments.loaded:
        keep(arguments.loaded)
    for row in rows:
        keep([run_row(row, builds, QUICK if arguments.quick else FULL)])

    print(report.render(outcomes), end="")
    if arguments.chart:
        arguments.chart.write_text(chart.draw(goal_results(outcomes)), encoding="utf-8")
    return 1 if any(outcome.notes.failed for outcome in outcomes) else 0


if __name__ == "__main__":
    sys.exit(main())
