"""Takes the samples of a row, one from each entrant in turn, so that a noisy minute falls on all of them."""

import statistics
import sys
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field

from .methods import FULL, Effort, Sample, Samples
from .process import Failure, Unavailable
from .programs import Entrant, build
from .rows import Row


@dataclass
class Notes:
    """Who is missing from the results, and why."""

    lines: list[str] = field(default_factory=list)
    failed: bool = False

    @contextmanager
    def noting(self, who: str) -> Iterator[None]:
        """Turns a failure or an absence into a note, so that the others carry on."""
        try:
            yield
        except Unavailable as reason:
            self.lines.append(f"Skipped {who}: {reason}")
        except Failure as reason:
            self.lines.append(f"FAILED: {who} {reason}")
            self.failed = True


@dataclass
class Outcome:
    row: Row
    samples: dict[Entrant, list[Sample]]
    notes: Notes = field(default_factory=Notes)
    seconds: float = 0  # that it took to measure

    def units(self) -> list[str]:
        return next((list(samples[0]) for samples in self.samples.values()), [])

    def values(self, entrant: Entrant, unit: str) -> list[float]:
        return [sample[unit] for sample in self.samples[entrant]]

    def median(self, entrant: Entrant, unit: str) -> float:
        return statistics.median(self.values(entrant, unit))


def build_programs(programs: Collection[str]) -> dict[str, Notes]:
    """Returns why each could not be built, if it could not. All building comes before any measuring."""
    builds = {program: Notes() for program in sorted(programs)}
    for program, notes in builds.items():
        with notes.noting(program):
            build(program)
    return builds


def run_row(row: Row, builds: Mapping[str, Notes], effort: Effort) -> Outcome:
    print(f"Measuring {row.workload}", file=sys.stderr)
    start = time.monotonic()
    notes = Notes([] if effort == FULL else ["Measured with `--quick`, in whole or in part"])
    wanted = {entrant.program for entrant in row.entrants}
    for program, build_notes in builds.items():
        if program in wanted:
            notes.lines += build_notes.lines
            notes.failed |= build_notes.failed
    built = {program for program, build_notes in builds.items() if not build_notes.lines}
    samples: dict[Entrant, list[Sample]] = {entrant: [] for entrant in row.entrants if entrant.program in built}
    with ExitStack() as running:
        sources: dict[Entrant, Samples] = {
            entrant: running.enter_context(
                closing(row.method.samples(entrant.command(row.workload, row.server), effort)))
            for entrant in samples
        }
        for turn in range(effort.samples):
            for entrant, taken in samples.items():
                if len(taken) == turn:  # It has not dropped out.
                    with notes.noting(f"{entrant.name} in {row.workload}"):
                        taken.append(next(sources[entrant]))
    complete = {entrant: taken for entrant, taken in samples.items() if len(taken) == effort.samples}
    return Outcome(row, complete, notes, time.monotonic() - start)
