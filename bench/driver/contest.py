"""Takes the samples of a row, one from each entrant in turn, so that a noisy minute falls on all of them."""

import statistics
import sys
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field

from .methods import Effort, Sample, Samples
from .process import Failure, Unavailable
from .programs import Entrant, build
from .rows import Row


@dataclass
class Outcome:
    row: Row
    samples: dict[Entrant, list[Sample]]

    def units(self) -> list[str]:
        return next((list(samples[0]) for samples in self.samples.values()), [])

    def values(self, entrant: Entrant, unit: str) -> list[float]:
        return [sample[unit] for sample in self.samples[entrant]]

    def median(self, entrant: Entrant, unit: str) -> float:
        return statistics.median(self.values(entrant, unit))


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


def build_programs(programs: Collection[str], notes: Notes) -> set[str]:
    """Returns those that were built. All building comes before any measuring."""
    built = set()
    for program in sorted(programs):
        with notes.noting(program):
            build(program)
            built.add(program)
    return built


def run_row(row: Row, programs: Collection[str], effort: Effort, notes: Notes) -> Outcome:
    print(f"Measuring {row.workload}", file=sys.stderr)
    samples: dict[Entrant, list[Sample]] = {entrant: [] for entrant in row.entrants if entrant.program in programs}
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
    return Outcome(row, {entrant: taken for entrant, taken in samples.items() if len(taken) == effort.samples})
