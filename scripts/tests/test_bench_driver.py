import socket
import sys
import tempfile
import threading
import unittest
from contextlib import closing
from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

from driver import chart, report, results
from driver.goals import GoalResult, goal_results
from driver.instructions import Instructions, read_total
from driver.latency import TIME, TimerLateness, percentiles, ping
from driver.load import parse_wrk
from driver.methods import (FULL, QUICK, CpuTime, FirstRun, Method, ParkedMemoryWithKernel, Pending, Sample, Timed,
                            wait_while_falling)
from driver.process import Command, Failure, Unavailable
from driver.programs import Candidate
from driver.rows import BOBBIN, GO, JDK, ROWS, SIZES, Goal, Row
from driver.runner import Notes, Outcome, run_row

TIMED = Timed("ms", 1e6, checksum=7)
WRK_OUTPUT = """\
  Latency Distribution
     90%  700.00us
     99%    1.25s
  200000 requests in 5.00s, 7.63MB read
{errors}Requests/sec:  40000.00
"""


def first_sample(program: str, method: Method = TIMED, size: int = 0) -> Sample:
    with closing(method.samples(Command([sys.executable, "-u", "-c", program], size=size), QUICK)) as samples:
        return next(samples)


def outcome_of(row: Row, values: dict[Candidate, float]) -> Outcome:
    return Outcome(row, {each: [{"ms": value}] for each, value in values.items()})


def row_named(workload: str) -> Row:
    return next(row for row in ROWS if row.workload == workload)


def goal_cells(goal: Goal, values: dict[Candidate, float]) -> list[str]:
    return report.goal_line(GoalResult(outcome_of(Row("work", TIMED, list(values)), values), goal))[3:5]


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

    def test_a_failed_build_fails_the_rows_that_need_it(self) -> None:
        builds = {"bobbin": Notes(["FAILED: bobbin does not build"], failed=True)}
        with mock.patch("sys.stderr"):
            outcome = run_row(row_named("yield"), builds, FULL)
        self.assertEqual((outcome.samples, outcome.notes), ({}, builds["bobbin"]))


class MethodTest(unittest.TestCase):
    def test_a_first_run_has_no_warm_up(self) -> None:
        program = "print('ready')\ninput()\nprint(9_000_000, 7)\nwhile input(): print(1_000_000, 7)"
        self.assertEqual(first_sample(program, FirstRun("ms", 1e6, checksum=7)), {"ms": 9})

    def test_cpu_time_is_of_one_run_and_for_each_call(self) -> None:
        with mock.patch("driver.process.Process.cpu_seconds", side_effect=[3, 5]):
            sample = first_sample("print('ready')\nwhile input(): print(1, 1000)", CpuTime(1000))
        self.assertEqual(sample, {"CPU µs/call": 2000})

    def test_the_kernels_memory_is_added_to_that_of_the_process(self) -> None:
        with mock.patch("driver.process.Process.memory_bytes", side_effect=[500, 800]), \
                mock.patch("driver.methods.kernel_bytes", side_effect=[1000, 3000]), \
                mock.patch("driver.methods.wait_while_falling"):
            sample = first_sample("print('ready')\nwhile input(): print(1, 100)", ParkedMemoryWithKernel(100))
        self.assertEqual(sample, {"bytes/thread": 23})


class SettlingTest(unittest.TestCase):
    def seconds_waited(self, falls_from: float, falls_until: float) -> float:
        """For a reading that falls by a fifth each second between those times."""
        clock = [0.0]
        with mock.patch("time.monotonic", lambda: clock[-1]), \
                mock.patch("time.sleep", lambda seconds: clock.append(clock[-1] + seconds)):
            wait_while_falling(lambda: int(1e12 * 0.8 ** min(max(clock[-1], falls_from), falls_until)),
                               quiet_seconds=2, max_seconds=30)
        return clock[-1]

    def test_it_outlasts_a_fall_that_starts_late(self) -> None:
        self.assertAlmostEqual(self.seconds_waited(1.5, 10), 12, delta=0.25)

    def test_it_is_bounded(self) -> None:
        self.assertAlmostEqual(self.seconds_waited(0, 1000), 30, delta=0.25)


class PendingTest(unittest.TestCase):
    PROGRAM = """
print('ready')
while size := int(input()):
    held = b'x' * (size * 1000)
    print(size * 30, size)
    input()
    del held
    print(size * 12, size - {lost})
"""

    def test_time_is_of_both_halves_and_memory_is_read_between_them(self) -> None:
        sample = first_sample(self.PROGRAM.format(lost=0), Pending("task"), size=20_000)
        self.assertEqual(sample["ns/task"], 42)
        self.assertAlmostEqual(sample["bytes/task"], 1000, delta=200)

    def test_one_that_does_not_end_fails(self) -> None:
        with self.assertRaisesRegex(Failure, "checksum"):
            first_sample(self.PROGRAM.format(lost=1), Pending("task"), size=1000)


class LatencyTest(unittest.TestCase):
    def test_percentiles_are_by_rank(self) -> None:
        self.assertEqual(percentiles("timer", range(2_000_000, 0, -1000)),
                         {"timer p50 µs": 1000, "timer p99 µs": 1980, "timer p99.9 µs": 1998})

    def test_timers_are_reported_from_the_figures_of_a_run(self) -> None:
        sample = first_sample("print('ready')\nwhile input(): print(1, 3, 9000, 2000, 4000)", TimerLateness(3))
        self.assertEqual(sample, {"timer p50 µs": 4, "timer p99 µs": 9, "timer p99.9 µs": 9})

    def test_a_timer_that_is_not_reported_fails(self) -> None:
        with self.assertRaisesRegex(Failure, "reported 2 of 3 sleeps"):
            first_sample("print('ready')\nwhile input(): print(1, 3, 9000, 2000)", TimerLateness(3))

    def test_no_ping_waits_for_an_answer(self) -> None:
        def answer_after_the_last() -> None:
            server.recv(3 * TIME.size, socket.MSG_WAITALL)
            server.sendall(b"".join(map(TIME.pack, (7, 8, 9))))

        client, server = socket.socketpair()
        with client, server:
            client.settimeout(60)
            threading.Thread(target=answer_after_the_last, daemon=True).start()
            self.assertEqual(ping([client], rounds=3, seconds=0), [7, 8, 9])


class InstructionsTest(unittest.TestCase):
    PROGRAM = "print('ready')\nwhile size := input(): print(0, size)"

    def test_what_a_run_costs_besides_its_operations_is_cancelled(self) -> None:
        totals = [9_000_000, 5000 + 400 * 25, 5000 + 100 * 25]
        with mock.patch("driver.instructions.CALLGRIND", ["sh", "-c", 'shift; exec "$@"']), \
                mock.patch("shutil.which"), mock.patch("driver.instructions.read_total", side_effect=totals):
            self.assertEqual(first_sample(self.PROGRAM, Instructions("yield", 100)), {"instructions/yield": 25})

    def test_it_counts_switched_threads(self) -> None:
        program = "import os\nassert os.environ['BOBBIN_CONTEXT'] == 'switched'\n" + self.PROGRAM
        with mock.patch("driver.instructions.CALLGRIND", ["sh", "-c", 'shift; exec "$@"']), \
                mock.patch.dict("os.environ", BOBBIN_CONTEXT="pthread"), \
                mock.patch("shutil.which"), mock.patch("driver.instructions.read_total", side_effect=[0, 300, 0]):
            self.assertEqual(first_sample(program, Instructions("yield", 100)), {"instructions/yield": 1})

    def test_it_is_skipped_by_name_without_valgrind(self) -> None:
        with mock.patch("shutil.which", return_value=None), self.assertRaisesRegex(Unavailable, "valgrind"):
            first_sample(self.PROGRAM, Instructions("yield", 100))

    def test_a_dump_has_to_have_a_total(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            dump = Path(folder, "dump.1")
            with self.assertRaises(Failure):
                read_total(dump)
            dump.write_text("events: Ir\nsummary: 5\n\nfn=(1) main\n0 1234\n\ntotals: 1234\n")
            self.assertEqual(read_total(dump), 1234)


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
        self.assertEqual(goal_cells(Goal(0.5, [GO, JDK]), {BOBBIN: 6, GO: 40, JDK: 10}), ["0.60 × JDK", "no"])
        self.assertEqual(goal_cells(Goal(0.5, [GO, JDK]), {BOBBIN: 5, GO: 40, JDK: 10}), ["0.50 × JDK", "yes"])

    def test_a_missing_peer_does_not_grant_a_goal(self) -> None:
        self.assertEqual(goal_cells(Goal(0.5, [GO, JDK]), {BOBBIN: 6, GO: 40}), ["0.15 × Go", "yes, of those run"])
        self.assertEqual(goal_cells(Goal(0.5, [JDK]), {BOBBIN: 6, GO: 40}), ["", "unknown"])

    def test_every_goal_is_between_candidates_of_its_row(self) -> None:
        for row in ROWS:
            for goal in row.goals:
                with self.subTest(row.key):
                    self.assertLessEqual({goal.candidate, *goal.peers}, set(row.candidates))

    def test_a_goal_without_peers_is_a_limit(self) -> None:
        self.assertEqual(goal_cells(Goal(5300), {BOBBIN: 5301}), ["5,301", "no"])


class ResultsTest(unittest.TestCase):
    def setUp(self) -> None:
        self.path = Path(self.enterContext(tempfile.TemporaryDirectory()), "results.json")

    def test_every_row_survives_saving(self) -> None:
        outcomes = [Outcome(row, {each: [{"µs": index}] for index, each in enumerate(row.candidates)},
                            Notes(["FAILED: somehow"], failed=True), seconds=3) for row in ROWS]
        results.save(outcomes, self.path)
        self.assertEqual(results.load(self.path), outcomes)

    def test_a_later_row_replaces_an_earlier_one_with_its_peers(self) -> None:
        earlier = outcome_of(row_named("yield"), {BOBBIN: 1, GO: 2})
        later = outcome_of(row_named("yield"), {BOBBIN: 3})
        other = outcome_of(row_named("mutex"), {BOBBIN: 4})
        self.assertEqual(results.combine([other, earlier, later]), [later, other])

    def test_a_foreign_file_is_refused(self) -> None:
        for content in ("", "[]", '{"no such row": {}}', '{"yield Timed": 1}'):
            self.path.write_text(content)
            with self.subTest(content), self.assertRaises(ValueError):
                results.load(self.path)


class ReportTest(unittest.TestCase):
    def test_peers_share_a_cell(self) -> None:
        self.assertIn("| `yield` | ms | 30.0 ±0% | Go 150 ±0%; JDK 1,200 ±0% |\n",
                      report.render([outcome_of(row_named("yield"), {BOBBIN: 30, GO: 150, JDK: 1200})]))

    def test_a_candidate_that_dropped_out_keeps_its_column(self) -> None:
        text = report.render([outcome_of(row_named("pending_tasks"), {SIZES[0]: 1, SIZES[2]: 3})])
        self.assertIn("| Workload | Unit | 10,000 | 100,000 | 1,000,000 |\n", text)
        self.assertIn("| `pending_tasks` | ms | 1.00 ±0% |  | 3.00 ±0% |\n", text)


class ChartTest(unittest.TestCase):
    def bars(self, goal: Goal, values: dict[Candidate, float]) -> list[tuple[str, str]]:
        """The colour and the outline of each."""
        svg = chart.draw(goal_results([outcome_of(Row("a<b", TIMED, list(values), [goal]), values)]))
        return [(shape.attrib["fill"], shape.attrib["d"]) for shape in ElementTree.fromstring(svg)
                if {"fill", "d"} <= set(shape.attrib)]

    def test_a_bar_has_the_length_of_its_ratio_and_the_colour_of_its_result(self) -> None:
        halfway = f"H{(chart.ZERO + chart.ONE) // 2}v"
        for goal, colour in ((Goal(0.6, [GO]), chart.MET), (Goal(0.4, [GO]), chart.MISSED), (Goal(20), chart.MET)):
            with self.subTest(goal):
                [(fill, outline)] = self.bars(goal, {BOBBIN: 10, GO: 20})
                self.assertEqual(fill, colour)
                self.assertIn(halfway, outline)

    def test_a_goal_that_gives_no_ratio_has_no_bar(self) -> None:
        self.assertEqual(self.bars(Goal(0.5, [GO]), {BOBBIN: 10}), [])
        self.assertEqual(self.bars(Goal(0), {BOBBIN: 0}), [])
