"""One running benchmark program, and the protocol that all of them speak.

    PROGRAM WORKLOAD [VARIANT]

The program sets up and prints "ready", or "ready PORT" if it is a server. It answers each line of input with one run,
printed as "NANOSECONDS CHECKSUM". It exits with EX_UNAVAILABLE if it has no such workload. Warming up, statistics and
the reading of memory and CPU time are the driver's, so that they are the same for everyone.
"""

import os
import select
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

PATIENCE_SECONDS = 120


class Failure(Exception):
    """A program crashed, hung or gave a wrong answer."""


class Unavailable(Exception):
    """Something cannot be measured here. That is reported, and is no failure."""


@dataclass(frozen=True)
class Command:
    words: list[str]
    environment: dict[str, str] = field(default_factory=dict)


class Process:
    def __init__(self, child: subprocess.Popen[bytes]) -> None:
        self._child = child
        self.greeting = self._read_line()
        if self.greeting[:1] != ["ready"]:
            raise Failure(f"greeted with {self.greeting}")

    def run(self, expected_checksum: int) -> int:
        """Asks for one run and returns its nanoseconds."""
        nanoseconds, checksum = self.run_unchecked()
        if checksum != expected_checksum:
            raise Failure(f"answered {checksum}, where the checksum is {expected_checksum}")
        return nanoseconds

    def run_unchecked(self) -> tuple[int, int]:
        """Asks for one run and returns its nanoseconds and its checksum."""
        assert self._child.stdin
        with suppress(BrokenPipeError):  # The read says how it ended.
            self._child.stdin.write(b"run\n")
        answer = self._read_line()
        if len(answer) != 2 or not all(word.isdecimal() for word in answer):
            raise Failure(f"answered {answer}")
        return int(answer[0]), int(answer[1])

    def memory_bytes(self, *fields: str) -> int:
        """The sum of these fields of /proc/PID/status."""
        lines = (line.split() for line in Path(f"/proc/{self._child.pid}/status").read_text().splitlines())
        kibibytes = [int(words[1]) for words in lines if words[0].rstrip(":") in fields]
        if len(kibibytes) != len(fields):
            raise Failure("ended before its memory was read")
        return sum(kibibytes) * 1024

    def cpu_seconds(self) -> float:
        after_name = Path(f"/proc/{self._child.pid}/stat").read_text().rpartition(")")[2].split()
        user, system = after_name[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Lets the program run, then freezes it: spinning workers and collectors must not slow the next one's turn."""
        self._child.send_signal(signal.SIGCONT)
        yield
        self._child.send_signal(signal.SIGSTOP)

    def _read_line(self) -> list[str]:
        assert self._child.stdout
        if not select.select([self._child.stdout], [], [], PATIENCE_SECONDS)[0]:
            raise Failure(f"gave no answer in {PATIENCE_SECONDS} s")
        if line := self._child.stdout.readline():
            return line.decode(errors="replace").split()
        status = self._child.wait()
        if status == os.EX_UNAVAILABLE:
            raise Unavailable("it does not have this workload")
        raise Failure(f"was killed by signal {-status}" if status < 0 else f"exited with status {status}")


@contextmanager
def launch(command: Command) -> Iterator[Process]:
    with subprocess.Popen(command.words, env=os.environ | command.environment, bufsize=0,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        try:
            yield Process(child)
        finally:
            child.kill()
