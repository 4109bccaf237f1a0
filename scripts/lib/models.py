"""Checks Promela models, and their weakenings, with Spin. Usage: models.py FOLDER WORK_FOLDER [MODEL...]

A model lists each weakening in a comment, as `// WITHOUT_NAME  fault  what is left out`. Unchanged, it has to pass a
complete search. With the macro WITHOUT_NAME defined, it has to show that fault, and no other.
"""

import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

LISTED = re.compile(r"^// (WITHOUT_\w+) +(\w+)", re.MULTILINE)
TESTED = re.compile(r"^#ifn?def (WITHOUT_\w+)", re.MULTILINE)
STATES = re.compile(r"(\S+) states, stored")
ERROR = re.compile(r"^pan:1: (.*) \(at depth", re.MULTILINE)
FAILED_CHECK = re.compile(r"assertion violated +\((\w+)\|\|")  # as check() of lib/faults.pml expands
CUT_SHORT = re.compile(r"Search not completed|max search depth too small")

NO_FAULT = "no fault"
MAX_STEPS = 100_000
MAX_MEGABYTES = 1024


@dataclass(frozen=True)
class Search:
    model: Path
    weakening: str | None = None
    expected: str = NO_FAULT

    @property
    def name(self) -> str:
        return f"{self.model.stem}-{self.weakening}" if self.weakening else self.model.stem


@dataclass(frozen=True)
class Result:
    outcome: str
    states: int
    seconds: float


def weakenings_of(model: Path) -> list[Search]:
    return [Search(model, name, fault) for name, fault in LISTED.findall(model.read_text())]


def find_gaps(folder: Path) -> Iterator[str]:
    listed = set()
    for model in sorted(folder.glob("*.pml")):
        weakenings = weakenings_of(model)
        listed |= {search.weakening for search in weakenings}
        if not weakenings:
            yield f"{model} has no weakening, so nothing shows that it can fail"
    for file in sorted(folder.rglob("*.pml")):
        for name in sorted(set(TESTED.findall(file.read_text())) - listed):
            yield f"{file} has {name}, which no model lists"


def run_verifier(search: Search, folder: Path) -> str:
    """Builds and runs Spin's verifier, and returns what it printed. Raises CalledProcessError."""
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(search.model.parent, folder)  # a trail is written beside its model
    defines = [f"-D{search.weakening}"] if search.weakening else []
    # Most searches take less time than gcc would take to compile them.
    for command in (
        ["spin", *defines, "-a", search.model.name],
        ["tcc", "-w", "-DSAFETY", "-DNOFAIR", f"-DMEMLIM={MAX_MEGABYTES}", "-o", "pan", "pan.c"],
        ["./pan", f"-m{MAX_STEPS}", "-w22"],
    ):
        output = subprocess.check_output(command, cwd=folder, stderr=subprocess.STDOUT, text=True)
    (folder / "pan.log").write_text(output)
    return output


def outcome_of(output: str) -> str:
    """The name of the fault that the verifier found, or NO_FAULT, or else what went wrong."""
    if error := ERROR.search(output):
        if check := FAILED_CHECK.match(error[1]):
            return check[1]
        return "hang" if error[1] == "invalid end state" else f"an error in the model: {error[1]}"
    return "an incomplete search" if CUT_SHORT.search(output) or "errors: 0" not in output else NO_FAULT


def run(search: Search, work: Path) -> Result:
    start = time.monotonic()
    try:
        output = run_verifier(search, work / search.name)
    except subprocess.CalledProcessError as error:
        return Result(f"an error from {error.cmd[0]}:\n{error.output}", 0, time.monotonic() - start)
    states = STATES.search(output)
    return Result(outcome_of(output), int(float(states[1])) if states else 0, time.monotonic() - start)


def report(search: Search, result: Result, work: Path) -> str:
    title = f"  {search.weakening}" if search.weakening else search.name
    line = f"{title:<32} {result.states:>9,} states {result.seconds:5.1f} s  {result.outcome}"
    if result.outcome == search.expected:
        return f"ok     {line}"
    return f"FAILED {line}\n       expected {search.expected}; see {work / search.name}"


def main(folder: Path, work: Path, names: list[str]) -> int:
    start = time.monotonic()
    models = [folder / f"{Path(name).stem}.pml" for name in names] or sorted(folder.glob("*.pml"))
    if not models or not all(model.is_file() for model in models):
        print(f"models: no such model in {folder}")
        return 1
    searches = [search for model in models for search in (Search(model), *weakenings_of(model))]
    problems = states = 0
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for search, result in zip(searches, pool.map(lambda each: run(each, work), searches)):
            print(report(search, result, work), flush=True)
            problems += result.outcome != search.expected
            states += 0 if search.weakening else result.states
    for gap in find_gaps(folder):
        print(f"FAILED {gap}")
        problems += 1
    print(f"models: {len(models)} models of {states:,} states, {len(searches) - len(models)} weakenings, "
          f"{problems} problems, {time.monotonic() - start:.0f} s")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]))
