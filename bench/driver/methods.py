"""The ways in which a workload is measured."""

import statistics
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from .process import Command, Process, launch, sum_of_fields

Sample = dict[str, float]  # a value for each unit
Samples = Generator[Sample, None, None]


@dataclass(frozen=True)
class Settings:
    samples: int
    warm_up_seconds: float
    jit_warm_up_runs: int
    jit_warm_up_seconds: float  # long enough for the JDK to compile its hot code
    sample_seconds: float
    idle_seconds: float
    load_share: float  # of the time for which a row asks to run wrk


FULL = Settings(samples=5, warm_up_seconds=0.5, jit_warm_up_runs=2, jit_warm_up_seconds=3, sample_seconds=0.3,
                idle_seconds=2, load_share=1)
QUICK = Settings(samples=3, warm_up_seconds=0.1, jit_warm_up_runs=1, jit_warm_up_seconds=0.5, sample_seconds=0,
                 idle_seconds=1, load_share=0.4)


class Method(Protocol):
    def samples(self, command: Command, settings: Settings) -> Samples:
        """Yields samples without end, and uses no CPU in between. Closing it ends what it started."""


@dataclass(frozen=True)
class Timed:
    """Nanoseconds over `divisor`, in a warm process. A sample repeats a short run and takes the median."""

    unit: str
    divisor: float
    checksum: int

    def samples(self, command: Command, settings: Settings) -> Samples:
        def repeat(runs: int, seconds: float) -> list[int]:
            times: list[int] = []
            with process.resumed():
                while len(times) < runs or sum(times) < seconds * 1e9:
                    times.append(process.run(self.checksum))
            return times

        with launch(command) as process:
            if command.has_jit:
                repeat(settings.jit_warm_up_runs, settings.jit_warm_up_seconds)
            else:
                repeat(1, settings.warm_up_seconds)
            while True:
                yield {self.unit: statistics.median(repeat(1, settings.sample_seconds)) / self.divisor}


@dataclass(frozen=True)
class FirstRun:
    """Nanoseconds over `divisor` for the first run of a new process, whose stacks and heap are all cold."""

    unit: str
    divisor: float
    checksum: int

    def samples(self, command: Command, settings: Settings) -> Samples:
        while True:
            with launch(command) as process:
                nanoseconds = process.run(self.checksum)
            yield {self.unit: nanoseconds / self.divisor}


@dataclass(frozen=True)
class CpuTime:
    """The CPU time of a warm process for each of a run's `calls`. The checksum is how many succeeded."""

    calls: int

    def samples(self, command: Command, settings: Settings) -> Samples:
        with launch(command) as process:
            process.run(self.calls)
            while True:
                before = process.cpu_seconds()
                process.run(self.calls)
                yield {"CPU µs/call": (process.cpu_seconds() - before) * 1e6 / self.calls}


@dataclass(frozen=True)
class Counted:
    """What a run itself counts, and gives in place of a checksum."""

    unit: str

    def samples(self, command: Command, settings: Settings) -> Samples:
        with launch(command) as process:
            while True:
                process.ask()
                yield {self.unit: process.answer(None).checksum}


@dataclass(frozen=True)
class PeakMemory:
    """The most that a new process holds in the course of one run."""

    checksum: int

    def samples(self, command: Command, settings: Settings) -> Samples:
        while True:
            with launch(command) as process:
                process.run(self.checksum)
                peak = process.memory_bytes("VmHWM")
            yield {"peak MiB": peak / 2**20}


@dataclass(frozen=True)
class ParkedMemory:
    """What each thread that a run leaves asleep adds to a new process, page tables included."""

    threads: int

    def samples(self, command: Command, settings: Settings) -> Samples:
        while True:
            with launch(command) as process:
                before = self.read(process)
                process.run(self.threads)
                self.settle(process)
                added = self.read(process) - before
            yield {"bytes/thread": added / self.threads}

    def read(self, process: Process) -> int:
        return process.memory_bytes("VmRSS", "VmPTE")

    def settle(self, process: Process) -> None:
        time.sleep(0.3)


class SettledMemory(ParkedMemory):
    """The same, once the runtime has stopped giving memory back."""

    def settle(self, process: Process) -> None:
        wait_while_falling(lambda: self.read(process))


class ParkedMemoryWithKernel(ParkedMemory):
    """ParkedMemory, plus the kernel's stacks and objects, which are most of what a pthread takes.

    The kernel counts those only for the whole machine, and frees an ended process's some time after it has ended.
    """

    def read(self, process: Process) -> int:
        wait_while_falling(kernel_bytes, quiet_seconds=1)
        return super().read(process) + kernel_bytes()


def kernel_bytes() -> int:
    return sum_of_fields(Path("/proc/meminfo"), "KernelStack", "SUnreclaim")


def wait_while_falling(read: Callable[[], int], quiet_seconds: float = 2.5, max_seconds: float = 40) -> None:
    """Returns when the reading has not fallen by a hundredth in `quiet_seconds`, or else after `max_seconds`."""
    start = last_fall = time.monotonic()
    level = read()
    while time.monotonic() < min(last_fall + quiet_seconds, start + max_seconds):
        time.sleep(0.1)
        if (reading := read()) < 0.99 * level:
            level, last_fall = reading, time.monotonic()


@dataclass(frozen=True)
class Pending:
    """What it costs to make many of something, hold them all at once, and then finish them.

    Each sample has a new process, so that every size pays for the memory that it touches.
    """

    thing: str
    warm_up_size: int = 100  # enough to start the runtime's threads and load its code

    def samples(self, command: Command, settings: Settings) -> Samples:
        while True:
            with launch(command) as process:
                process.run(self.warm_up_size, size=self.warm_up_size)
                process.run(self.warm_up_size)
                before = process.memory_bytes("VmRSS", "VmPTE")
                nanoseconds = process.run(command.size, size=command.size)
                added = process.memory_bytes("VmRSS", "VmPTE") - before
                nanoseconds += process.run(command.size)
            yield {f"ns/{self.thing}": nanoseconds / command.size, f"bytes/{self.thing}": added / command.size}


@dataclass(frozen=True)
class IdleCpu:
    """The share of a core that a process goes on using after a run."""

    checksum: int

    def samples(self, command: Command, settings: Settings) -> Samples:
        while True:
            with launch(command) as process:
                process.run(self.checksum)
                before = process.cpu_seconds()
                time.sleep(settings.idle_seconds)
                used = process.cpu_seconds() - before
            yield {"idle CPU %": 100 * used / settings.idle_seconds}
