import sys
import unittest
from contextlib import closing

from driver import report
from driver.contest import Outcome
from driver.load import parse_wrk
from driver.methods import QUICK, Sample, Timed
from driver.process import Command, Failure, Unavailable
from driver.programs import Entrant
from driver.rows import BOBBIN, GO, JDK, Goal, Row

TIMED = Timed("ms", 1e6, checksum=7)
WRK_OUTPUT = """\
  Latency Distribution
     90%  700.00us
     99%    1.25s
  200000 requests in 5.00s, 7.63MB read
{errors}Requests/sec:  40000.00
"""


def first_sample(program: str) -> Sample:
    with closing(TIMED.samples(Command([sys.executable, "-u", "-c", program]), QUICK)) as samples:
        return next(samples)


def verdict(goal: Goal, values: dict[Entrant, float]) -> list[str]:
    outcome = Outcome(Row("work", TIMED, list(values)), {each: [{"ms": value}] for each, value in values.items()})
    return report.judge(outcome, goal, "ms")[1:]


class ProgramTest(unittest.TestCase):
    def test_a_run_is_reported_in_the_unit_of_its_row(self) -> None:
        self.assertEqual(first_sample("print('ready')\nwhile input(): print(250_000_000, 7)"), {"ms": 250})

    def test_a_wrong_checksum_fails(self) -> None:
        with self.assertRaisesRegex(Failure, "the checksum is 7"):
            first_sample("print('ready')\nwhile input(): print(250_000_000, 8)")

    def test_a_crash_fails(self) -> None:
        with self.assertRaisesRegex(Failure, "status 3"):
            first_sample("print('ready')\nraise SystemExit(3)")

    def test_a_missing_workload_is_no_failure(self) -> None:
        with self.assertRaises(Unavailable):
            first_sample("import os\nraise SystemExit(os.EX_UNAVAILABLE)")


class WrkTest(unittest.TestCase):
    def test_figures_are_converted(self) -> None:
        self.assertEqual(parse_wrk(WRK_OUTPUT.format(errors=""), cpu_seconds=2),
                         {"CPU µs/request": 10, "p99 ms": 1250, "requests/s": 40000})

    def test_errors_fail(self) -> None:
        for line in ("Socket errors: connect 0, read 1, write 0, timeout 0", "Non-2xx or 3xx responses: 1"):
            with self.subTest(line), self.assertRaisesRegex(Failure, line):
                parse_wrk(WRK_OUTPUT.format(errors=f"  {line}\n"), cpu_seconds=2)

    def test_a_run_without_requests_fails(self) -> None:
        with self.assertRaisesRegex(Failure, "no request"):
            parse_wrk(WRK_OUTPUT.format(errors="").replace("200000", "0"), cpu_seconds=2)


class GoalTest(unittest.TestCase):
    def test_the_best_peer_sets_the_goal(self) -> None:
        self.assertEqual(verdict(Goal(0.5, [GO, JDK]), {BOBBIN: 6, GO: 40, JDK: 10}), ["0.60 × JDK", "no"])
        self.assertEqual(verdict(Goal(0.5, [GO, JDK]), {BOBBIN: 5, GO: 40, JDK: 10}), ["0.50 × JDK", "yes"])

    def test_a_missing_peer_does_not_grant_a_goal(self) -> None:
        self.assertEqual(verdict(Goal(0.5, [GO, JDK]), {BOBBIN: 6, GO: 40}), ["0.15 × Go", "yes, of those run"])
        self.assertEqual(verdict(Goal(0.5, [JDK]), {BOBBIN: 6, GO: 40}), ["", "unknown"])

    def test_a_goal_without_peers_is_a_limit(self) -> None:
        self.assertEqual(verdict(Goal(5300), {BOBBIN: 5301}), ["", "no"])
