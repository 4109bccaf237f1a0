"""Times the compiler on a user's file."""

import os
import resource
import subprocess
from dataclasses import dataclass

from .methods import Settings, Samples
from .process import Command, Failure


def cpu_seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@dataclass(frozen=True)
class BuildTime:
    """The CPU time of a command that compiles, with ccache turned off."""

    def samples(self, command: Command, settings: Settings) -> Samples:
        *words, _workload = command.words
        while True:
            before = cpu_seconds_of_children()
            if subprocess.run(words, env=os.environ | {"CCACHE_DISABLE": "1"}, check=False).returncode != 0:
                raise Failure("does not compile")
            yield {"CPU s": cpu_seconds_of_children() - before}
