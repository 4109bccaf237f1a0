"""Tests the fault build. Usage: check.py FOLDER_OF_PROGRAMS SECONDS

The runs with a planted flaw mostly sleep, so they run in parallel with the mixed load.
"""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

FAILED_CHECK = re.compile(r"^(jobs lost|hangs|wrong outcomes|growth of [\w ]+): [1-9]", re.MULTILINE)
INJECTED = re.compile(r"^injected ([\w ]+): (\d+)", re.MULTILINE)

# Each flaw, and exactly the checks that it has to fail.
FLAWS = {
    "nothing": [],
    "leaked-byte": ["growth of heap bytes"],
    "leaked-block": ["growth of heap bytes"],
    "leaked-page": ["growth of mapped bytes"],
    "leaked-descriptor": ["growth of descriptors"],
    "dropped-job": ["jobs lost"],
    "forgotten-job": ["jobs lost"],
    "repeated-job": ["wrong outcomes"],
    "unexplained-failure": ["wrong outcomes"],
    "hang": ["hangs"],
}


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)


def check_load(folder: Path, seconds: str) -> bool:
    result = run(folder / "soak", seconds)
    print(f"{result.stdout}the load ended with status {result.returncode}")
    counts = [int(count) for _, count in INJECTED.findall(result.stdout)]
    is_complete = min(counts, default=0) > 0
    if not is_complete:
        print("not every kind of fault was injected")
    return result.returncode == 0 and is_complete


def check_flaw(folder: Path, flaw: str) -> bool:
    result = run(folder / "soak", "2", flaw)
    is_right = FAILED_CHECK.findall(result.stdout) == FLAWS[flaw] and result.returncode == (1 if FLAWS[flaw] else 0)
    print(f"planted {flaw}: " + ("judged rightly" if is_right else f"MISJUDGED\n{result.stdout}"))
    return is_right


def check_regressions(folder: Path) -> bool:
    result = run("timeout", "120", folder / "regression_test")
    print(result.stdout.splitlines()[-1] if result.returncode == 0 else result.stdout)
    return result.returncode == 0


def main(folder: Path, seconds: str) -> int:
    with ThreadPoolExecutor(len(FLAWS) + 2) as pool:
        checks = [pool.submit(check_load, folder, seconds), pool.submit(check_regressions, folder)]
        checks += [pool.submit(check_flaw, folder, flaw) for flaw in FLAWS]
    return 0 if all(check.result() for check in checks) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2]))
