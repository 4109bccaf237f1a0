"""Takes the samples of a row, one from each candidate in turn, so that a noisy period affects them all alike."""

import statistics
import sys
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field

from .methods import FULL, Settings, Sample, Samples
from .process import Failure, Unavailable
from .programs import Candidate, build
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
    samples: dict[Candidate, list[Sample]]
    notes: Notes = field(default_factory=Notes)
    seconds: float = 0  # how long it took to measure

    def units(self) -> list[str]:
        return next((list(samples[0]) for samples in self.samples.values()), [])

    def values(self, candidate: Candidate, unit: str) -> list[float]:
        return [sample[unit] for sample in self.samples[candidate]]

    def median(self, candidate: Candidate, unit: str) -> float:
        return statistics.median(self.values(candidate, unit))


def build_programs(programs: Collection[str]) -> dict[str, Notes]:
    """Returns why each could not be built, if it could not. All building comes before any measuring."""
    builds = {program: Notes() for program in sorted(programs)}
    for program, notes in builds.items():
        with notes.noting(program):
            build(program)
    return builds


def run_row(row: Row, builds: Mapping[str, Notes], settings: Settings) -> Outcome:
    print(f"Measuring {row.workload}", file=sys.stderr)
    start = time.monotonic()
    notes = Notes([] if settings == FULL else ["Measured with `--quick`, in whole or in part"])
    wanted = {candidate.program for candidate in row.candidates}
    for program, build_notes in builds.items():
        if program in wanted:
            notes.lines += build_notes.lines
            notes.failed |= build_notes.failed
    built = {program for program, build_notes in builds.items() if not build_notes.lines}
    samples: dict[Candidate, list[Sample]] = {each: [] for each in row.candidates if each.program in built}
    with ExitStack() as running:
        sources: dict[Candidate, Samples] = {
            candidate: running.enter_context(
                closing(row.method.samples(candidate.command(row.workload, row.server), settings)))
            for candidate in samples
        }
        for index in range(settings.samples):
            for candidate, taken in samples.items():
                if len(taken) == index:  # None of its samples has failed.
                    with notes.noting(f"{candidate.name} in {row.workload}"):
                        taken.append(next(sources[candidate]))
    complete = {candidate: taken for candidate, taken in samples.items() if len(taken) == settings.samples}
    return Outcome(row, complete, notes, time.monotonic() - start)
