"""Finds each program's toolchain, builds the program, and says how to start it."""

import functools
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from .process import Command, Failure, Unavailable

BUILD = Path("build/bench").resolve()
OURS = ("bobbin", "hooked", "jemalloc", "headers")
PEERS = ("go", "jdk", "tokio", "pthreads", "fiber", "tbb", "asio", "glibc", "std")
COMPILED = {"headers": "bench/build_time/bobbin.cpp", "std": "bench/build_time/standard.cpp"}


@dataclass(frozen=True)
class Candidate:
    """A program in one configuration: one line of a row."""

    name: str
    program: str
    variant: str = ""
    carriers: int = 2
    size: int = 0

    def command(self, workload: str, server: str | None = None) -> Command:
        words = [*build(self.program)]
        if self.program == "jdk":
            for setting in ("parallelism", "maxPoolSize"):
                words.insert(1, f"-Djdk.virtualThreadScheduler.{setting}={self.carriers}")
        words += [workload, self.variant] if self.variant else [workload]
        if server:
            words = ["scripts/with-server", server, *words]
        workers = dict.fromkeys(("BOBBIN_CARRIERS", "GOMAXPROCS", "TOKIO_WORKER_THREADS"), str(self.carriers))
        return Command(words, workers, size=self.size, has_jit=self.program == "jdk")


@dataclass(frozen=True)
class Toolchain:
    tool: str
    version_option: str
    oldest: tuple[int, ...]
    conda_package: str

    def find(self) -> Path:
        """The tool from the PATH if it is new enough, or else from conda-forge."""
        prefix = BUILD / "toolchains" / self.tool
        installed = prefix / "bin" / self.tool
        for path in (shutil.which(self.tool), shutil.which(str(installed))):
            if path and self._version(path) >= self.oldest:
                return Path(path).resolve()

        wanted = f"{self.tool} {'.'.join(map(str, self.oldest))} or later"
        if not shutil.which("micromamba"):
            raise Unavailable(f"the PATH has neither {wanted} nor micromamba to install it with")
        print(f"Installing {self.conda_package} from conda-forge in {prefix}", file=sys.stderr)
        if not succeeds("micromamba", "create", "--yes", "--quiet", "--root-prefix", BUILD / "micromamba",
                        "--prefix", prefix, "--override-channels", "--channel", "conda-forge", self.conda_package):
            raise Unavailable(f"the PATH has no {wanted}, and micromamba could not install it")
        return installed.resolve()

    def _version(self, tool: str) -> tuple[int, ...]:
        output = subprocess.run([tool, self.version_option], capture_output=True, text=True, check=False).stdout
        version = re.search(r"\d+(\.\d+)*", output)
        return tuple(map(int, version[0].split("."))) if version else ()


GO = Toolchain("go", "version", (1, 22), "go-nocgo")
JDK = Toolchain("javac", "--version", (25,), "openjdk=25")


def succeeds(*words: str | Path, folder: Path | None = None) -> bool:
    environment = os.environ | {"CGO_ENABLED": "0", "GOTOOLCHAIN": "local"}
    return subprocess.run(words, cwd=folder, env=environment, stdout=sys.stderr, check=False).returncode == 0


@functools.cache
def build(program: str) -> tuple[str, ...]:
    """Builds the program, once, and returns the start of its command line."""
    start: list[str | Path]
    if program == "go":
        start = [BUILD / "go_bench"]
        built = succeeds(GO.find(), "build", "-C", "bench/peers/go", "-buildvcs=false", "-o", start[0])
    elif program == "jdk":
        javac = JDK.find()
        start = [javac.with_name("java"), "-cp", BUILD / "java", "Main"]
        built = succeeds(javac, "-d", BUILD / "java", *Path("bench/peers/java").glob("*.java"))
    elif program == "tokio":
        if not shutil.which("cargo") or not any(Path("/usr/share/cargo/registry").glob("tokio-1.*")):
            raise Unavailable("it needs cargo, and the package librust-tokio-dev")
        start = [BUILD / "rust" / "release" / "tokio_bench"]
        built = succeeds("cargo", "build", "--release", "--offline", folder=Path("bench/peers/rust"))
    elif program in COMPILED:
        start = ["g++", "-std=c++20", "-O2", "-Iinclude", "-c", COMPILED[program], "-o", BUILD / f"{program}.o"]
        built = succeeds(*start)
    else:
        start = [BUILD / "bench" / f"{program}_bench"]
        built = succeeds("cmake", "--build", BUILD, "--target", f"{program}_bench")
    if not built:
        raise Failure("does not build")
    return tuple(map(str, start))
