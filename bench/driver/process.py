"""One running benchmark program, and the protocol that all of them speak.

    PROGRAM WORKLOAD [VARIANT]

The program sets up and prints "ready", or "ready PORT" if it is a server. Each line of input is a size, which only some
workloads use. The program answers it with one run, printed as "NANOSECONDS CHECKSUM [FIGURE...]". It exits with
EX_UNAVAILABLE if it has no such workload. Warming up, statistics and the reading of memory and CPU time are the
driver's, so that they are the same for everyone.
"""

import ctypes
import os
import select
import signal
import subprocess
import textwrap
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

TIMEOUT_SECONDS = 120


class Failure(Exception):
    """A program crashed, hung or gave a wrong answer."""


class Unavailable(Exception):
    """Something cannot be measured here. That is reported, and is no failure."""


@dataclass(frozen=True)
class Command:
    words: list[str]
    environment: dict[str, str] = field(default_factory=dict)
    size: int = 0  # for a method whose candidates differ in that
    has_jit: bool = False


@dataclass(frozen=True)
class Answer:
    nanoseconds: int
    checksum: int
    figures: list[int]


def sum_of_fields(path: Path, *fields: str) -> int:
    """In bytes, from a file of /proc whose lines are "Name: 123 kB". Raises KeyError if one is missing."""
    values = dict(line.split(":", 1) for line in path.read_text().splitlines())
    return sum(int(values[name].split()[0]) for name in fields) * 1024


class Process:
    def __init__(self, child: subprocess.Popen[bytes]) -> None:
        self._child = child
        self.ready_line = self._read_line()
        if self.ready_line[:1] != ["ready"]:
            raise Failure(f"greeted with {self.ready_line}")

    def run(self, expected_checksum: int, size: int = 0) -> int:
        """Asks for one run and returns its nanoseconds."""
        self.ask(size)
        return self.answer(expected_checksum).nanoseconds

    def ask(self, size: int = 0) -> None:
        assert self._child.stdin
        with suppress(BrokenPipeError):  # The next read reports how it ended.
            os.write(self._child.stdin.fileno(), b"%d\n" % size)

    def answer(self, expected_checksum: int | None) -> Answer:
        words = self._read_line()
        if len(words) < 2 or not all(word.isdecimal() for word in words):
            raise Failure(f"answered {textwrap.shorten(' '.join(words), 80)!r}")
        nanoseconds, checksum, *figures = map(int, words)
        if expected_checksum not in (checksum, None):
            raise Failure(f"answered {checksum}, where the checksum is {expected_checksum}")
        return Answer(nanoseconds, checksum, figures)

    def memory_bytes(self, *fields: str) -> int:
        """The sum of these fields of /proc/PID/status."""
        try:
            return sum_of_fields(Path(f"/proc/{self._child.pid}/status"), *fields)
        except KeyError as error:
            raise Failure("ended before its memory was read") from error

    def cpu_seconds(self) -> float:
        """User and system time, of all its threads."""
        clock = ctypes.c_int()
        if ctypes.CDLL(None).clock_getcpuclockid(self._child.pid, ctypes.byref(clock)) != 0:
            raise Failure("ended before its CPU time was read")
        return time.clock_gettime(clock.value)

    @contextmanager
    def resumed(self) -> Iterator[None]:
        """Lets the program run, then suspends it, or its spinning workers and collectors would slow the next."""
        self._child.send_signal(signal.SIGCONT)
        yield
        self._child.send_signal(signal.SIGSTOP)

    def _read_line(self) -> list[str]:
        assert self._child.stdout
        if not select.select([self._child.stdout], [], [], TIMEOUT_SECONDS)[0]:
            raise Failure(f"gave no answer in {TIMEOUT_SECONDS} s")
        if line := self._child.stdout.readline():
            return line.decode(errors="replace").split()
        status = self._child.wait()
        if status == os.EX_UNAVAILABLE:
            raise Unavailable("it does not have this workload")
        raise Failure(f"was killed by signal {-status}" if status < 0 else f"exited with status {status}")


@contextmanager
def launch(command: Command) -> Iterator[Process]:
    with subprocess.Popen(command.words, env=os.environ | command.environment,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        try:
            yield Process(child)
        finally:
            child.kill()
