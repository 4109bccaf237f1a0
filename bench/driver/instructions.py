"""Counts instructions under callgrind.

The count is of all threads, in user space. Nothing is taken off for idleness: a worker that spins or searches while
another does the operation is part of what the operation costs. But valgrind runs one thread at a time and slowly, so a
spin with a time limit makes fewer iterations than it would, and whatever runs on a timer, such as the watchdog,
runs more often for each operation. The counts show how cost grows with the workers, and do not predict time.
"""

import re
import shutil
import tempfile
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from .methods import Settings, Samples
from .process import Command, Failure, Unavailable, launch

# The harness calls print_answer after each run, so each dump has one run.
CALLGRIND = ["valgrind", "--tool=callgrind", "--fair-sched=yes", "--vgdb=no", "--dump-before=*print_answer*"]


def read_total(dump: Path) -> int:
    total = dump.exists() and re.search(r"^totals: (\d+)", dump.read_text(), re.MULTILINE)
    if not total:
        raise Failure("left no count of its instructions")
    return int(total[1])


@dataclass(frozen=True)
class Instructions:
    """The difference between a long run and a short one, which cancels what it costs to start and end a run."""

    operation: str
    size: int  # of the short run; the long one is four times that

    def samples(self, command: Command, settings: Settings) -> Samples:
        def instructions(size: int) -> int:
            process.run(size, size)
            return read_total(Path(folder, f"dump.{next(dumps)}"))

        if not shutil.which("valgrind"):
            raise Unavailable("the PATH has no valgrind")
        dumps = count(1)
        with tempfile.TemporaryDirectory() as folder:
            # The log would show a warning for each system call that is newer than valgrind. The library falls back.
            words = [*CALLGRIND, f"--log-file={folder}/log", f"--callgrind-out-file={folder}/dump", *command.words]
            # Under valgrind bobbin would otherwise fall back to a pthread for each virtual thread.
            environment = command.environment | {"BOBBIN_CONTEXT": "switched"}
            with launch(replace(command, words=words, environment=environment)) as process:
                instructions(2 * self.size)  # The warm-up.
                while True:
                    with process.resumed():
                        added = instructions(4 * self.size) - instructions(self.size)
                    yield {f"instructions/{self.operation}": added / (3 * self.size)}
