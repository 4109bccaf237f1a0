"""Checks the includes of the library's code. Usage: includes.py ROOT"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)[>"]')
STANDARD_HEADER = re.compile(r"[a-z_]+")

# The only files that stand above every layer.
UMBRELLA = Path("include/bobbin/bobbin.hpp")
WIRING = Path("src/wiring.cpp")

# The one public header that may include Boost's.
ASIO_ADAPTER = Path("include/bobbin/asio.hpp")


def read_layers(root: Path) -> list[str]:
    lines = (root / "cmake/layers.txt").read_text().splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def check_include(layers: list[str], rank: int, public: bool, quoted: bool, header: str) -> str | None:
    """Says what is wrong with one include in a file of the layer `rank`, if anything."""
    parts = header.split("/")
    if ".." in parts:
        return "is a relative path: name the header by its layer"
    if parts[0] == "bobbin":
        parts = parts[1:]
    elif public and (quoted or not STANDARD_HEADER.fullmatch(header)):
        return "is in a public header, which may include only the standard library and <bobbin/...>"
    elif not quoted and not (parts[0] in layers and header.endswith(".hpp")):
        return None  # The system's or a dependency's. <net/if.h> is one, although it starts like a layer.

    if rank == len(layers):
        return None
    if parts[0] not in layers:
        return "is not in a layer: include LAYER/name.hpp"
    if layers.index(parts[0]) > rank:
        return f"points up, from {layers[rank]} to {parts[0]}"
    return None


def check_file(root: Path, path: Path, layers: list[str]) -> Iterator[str]:
    public = path.parts[0] == "include"
    folder = path.relative_to("include/bobbin" if path.is_relative_to("include/bobbin") else path.parts[0]).parts[0]
    if public and len(path.parts) == 3:
        folder = "net" if path == ASIO_ADAPTER else path.stem  # <bobbin/tls.hpp> belongs to the layer tls
    if path in (UMBRELLA, WIRING):
        rank = len(layers)
    elif folder in layers:
        rank = layers.index(folder)
    else:
        yield f"{path}: is in none of the layers of cmake/layers.txt"
        return

    for number, line in enumerate((root / path).read_text().splitlines(), start=1):
        if include := INCLUDE.match(line):
            if path == ASIO_ADAPTER and include[2].startswith("boost/"):
                continue
            if problem := check_include(layers, rank, public, quoted=include[1] == '"', header=include[2]):
                yield f"{path}:{number}: {include[2]} {problem}"


def main(root: Path) -> int:
    layers = read_layers(root)
    files = sorted(path.relative_to(root) for top in ("include", "src") for path in (root / top).rglob("*.[ch]pp"))
    problems = [problem for path in files for problem in check_file(root, path, layers)]
    print(*problems, f"includes: {len(files)} files, {len(problems)} problems", sep="\n")
    return 1 if problems or not files else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
