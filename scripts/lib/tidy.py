"""Runs clang-tidy on batches of files. Usage, from the top of the tree: tidy.py BUILD_DIR FILE|FOLDER...

Much of clang-tidy's time goes into the standard library's and GoogleTest's headers, so files that share a folder and
a target are checked together. A batch is their text pasted into one file, not a list of #include lines, because the
analyzer and several checks look only at the main file. Locations are mapped back before they are printed.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

PLUGIN = "libtidy_plugin.so"
NOISE = re.compile(r"^\d+ warnings? (generated\.|treated as errors?)\n", re.MULTILINE)


@dataclass(frozen=True)
class Command:
    target: str
    flags: tuple[str, ...]


@dataclass(frozen=True)
class Batch:
    files: list[Path]
    flags: tuple[str, ...]

    def pieces(self) -> list[str]:
        """Each file's share of the batch. The #undef resets readability-duplicate-include."""
        return [
            f'#include "{file}"\n' if file.suffix == ".hpp" else file.read_text() + "\n#undef BOBBIN_NEXT_FILE\n"
            for file in self.files
        ]

    def locate(self, line: int) -> str:
        """Turns a line of the batch into FILE:LINE."""
        for file, piece in zip(self.files, self.pieces()):
            if line <= piece.count("\n"):
                break
            line -= piece.count("\n")
        return f"{file}:{line}"


def read_commands(build: Path) -> dict[Path, Command]:
    commands = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        output = words.index("-o")
        target = words[output + 1].partition(".dir/")[0]
        commands[Path(entry["file"]).resolve()] = Command(target, tuple(words[1:output]))
    return commands


def borrow_flags(file: Path, commands: dict[Path, Command]) -> tuple[str, ...]:
    """The flags for a header, or a program that a test builds by itself: those of the nearest file that has some."""
    nearest = max(commands, key=lambda other: len(Path(os.path.commonpath([file, other])).parts))
    return commands[nearest].flags


def make_batches(files: list[Path], commands: dict[Path, Command]) -> list[Batch]:
    """One for each folder and target, and one for the library's headers. Any other header joins its folder's batch.

    A layer of the library counts as one folder with its subfolders, except for glibc/, whose headers' macros clash.
    """
    groups: dict[tuple[Path, Command], list[Path]] = defaultdict(list)
    library = Path("src").resolve()
    for file in sorted(files, key=lambda file: file.suffix):
        if file.suffix == ".cpp":
            is_in_layer = file.parent.parent.parent == library and file.parent.name != "glibc"
            folder = file.parent.parent if is_in_layer else file.parent
            key = folder, commands.get(file) or Command(str(file), borrow_flags(file, commands))
        elif file.is_relative_to(library) or file.is_relative_to(Path("include").resolve()):
            key = library, Command("headers", borrow_flags(library, commands))
        else:
            alone = file.parent, Command("headers", borrow_flags(file, commands))
            key = next((other for other in groups if other[0] == file.parent), alone)
        groups[key].append(file)
    return [Batch(group, command.flags) for (_, command), group in groups.items()]


def check(batch: Batch, build: Path) -> bool:
    start = time.monotonic()
    first = batch.files[0]
    config = next(folder / ".clang-tidy" for folder in first.parents if (folder / ".clang-tidy").exists())
    # The batch lies inside the tree, so that a folder's .clang-tidy finds the top one to inherit from.
    with tempfile.NamedTemporaryFile("w", suffix=".cpp", dir=build) as source:
        source.write("".join(batch.pieces()))
        source.flush()
        tidy = ["clang-tidy-19", "--quiet", f"--load={build / PLUGIN}", f"--config-file={config}", source.name]
        result = subprocess.run([*tidy, "--", *batch.flags, f"-iquote{first.parent}"],
                                stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    findings = re.sub(re.escape(source.name) + r":(\d+)", lambda at: batch.locate(int(at[1])), result.stdout)
    more = f" and {len(batch.files) - 1} more" if len(batch.files) > 1 else ""
    outcome = "ok" if result.returncode == 0 else "FAILED"
    print(f"{NOISE.sub('', findings)}{outcome:6} {time.monotonic() - start:4.0f} s  {os.path.relpath(first)}{more}",
          flush=True)
    return result.returncode == 0


def main(build: Path, paths: list[Path]) -> int:
    files = sorted({file for path in paths for file in (path.rglob("*.[ch]pp") if path.is_dir() else [path])})
    if others := [str(file) for file in files if file.suffix not in (".cpp", ".hpp")]:
        sys.exit(f"not C++: {', '.join(others)}")
    if not files:
        sys.exit("no C++ file to check")

    # Longest first, so that no core is left alone with a long batch at the end.
    batches = sorted(make_batches(files, read_commands(build)), key=lambda batch: -len("".join(batch.pieces())))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(lambda batch: check(batch, build), batches))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), [Path(path).resolve() for path in sys.argv[2:]]))
