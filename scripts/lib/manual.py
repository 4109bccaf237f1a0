"""Checks the manual against the tree. Usage: manual.py ROOT

A sample is not compiled here. It has to be an excerpt of a program that the tests compile and run, which costs nothing.
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

BLOCK = re.compile(r"^ *```(\S*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!\w+://)([^)#\s]*)(?:#([^)\s]*))?\)")
HEADING = re.compile(r"^#+ (.*)", re.MULTILINE)
RUN_BY_THE_TESTS = ("examples", "tests")


@dataclass(frozen=True)
class Page:
    path: Path
    text: str

    def prose(self) -> str:
        """The text with its blocks of code blanked out, so that offsets still hold."""
        return BLOCK.sub(lambda block: " " * len(block[0]), self.text)

    def anchors(self) -> set[str]:
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in HEADING.findall(self.prose())}

    def target(self, link: re.Match[str]) -> Path:
        return (self.path.parent / link[1]).resolve() if link[1] else self.path

    def place(self, offset: int) -> str:
        line = self.text.count("\n", 0, offset) + 1
        return f"{self.path}:{line}"


def read_page(path: Path) -> Page:
    return Page(path, path.read_text())


def lines_of(code: str) -> list[str]:
    return [" ".join(line.split()) for line in code.splitlines() if line.strip()]


def check_samples(root: Path, page: Page) -> Iterator[str]:
    """Each line of a C++ block is, in order, in the last C++ file that the page links above it."""
    for block in BLOCK.finditer(page.text):
        if block[1] not in ("cpp", "c++"):
            continue
        links = [link for link in LINK.finditer(page.prose(), 0, block.start()) if link[1].endswith(".cpp")]
        source = page.target(links[-1]) if links else root
        if not source.is_file() or not any(source.is_relative_to(root / top) for top in RUN_BY_THE_TESTS):
            yield f"{page.place(block.start())}: a sample needs a link above it to the example or test that runs it"
            continue
        rest = iter(lines_of(source.read_text()))
        if stray := next((line for line in lines_of(block[2]) if line not in rest), None):
            yield f"{page.place(block.start())}: {source} lacks this line, or has it out of order: {stray}"


def check_links(page: Page) -> Iterator[str]:
    for link in LINK.finditer(page.prose()):
        target = page.target(link)
        if not target.exists():
            yield f"{page.place(link.start())}: there is no {link[1]}"
        elif link[2] and target.suffix == ".md" and link[2] not in read_page(target).anchors():
            yield f"{page.place(link.start())}: {target} has no heading for #{link[2]}"


def check_index(readme: Page, pages: list[Page]) -> Iterator[str]:
    rows = [row for row in readme.prose().splitlines() if row.startswith("| [")]
    listed = {readme.target(link) for row in rows if (link := LINK.search(row))}
    for page in pages:
        if page.path not in listed:
            yield f"{readme.path}: the index lacks {page.path}"


def check_table(page: Path, row_pattern: str, sources: list[Path], source_pattern: str) -> Iterator[str]:
    """The rows of the page name what the sources name, no more and no less."""
    rows = set(re.findall(row_pattern, page.read_text(), re.MULTILINE))
    names = {name for source in sources for name in re.findall(source_pattern, source.read_text())}
    yield from (f"{page}: has no row for {name}" for name in sorted(names - rows))
    yield from (f"{page}: has a row for {name}, which the code does not know" for name in sorted(rows - names))


def find_problems(root: Path) -> Iterator[str]:
    readme = read_page(root / "README.md")
    pages = [read_page(path) for path in (root / "CONTRIBUTING.md", *sorted(root.glob("docs/*.md")))]
    for page in (readme, *pages):
        yield from check_samples(root, page)
        yield from check_links(page)
    yield from check_index(readme, pages)

    sources = [path for top in ("include", "src", "tools") for path in (root / top).rglob("*.[ch]pp")]
    yield from check_table(root / "docs/settings.md", r"^\| `(BOBBIN_\w+)", sources, r'"(BOBBIN_\w+)"')
    yield from check_table(root / "docs/command.md", r"^\| `bobbin (\w+)", sources, r'add_subcommand\("(\w+)"')


def main(root: Path) -> int:
    root = root.resolve()
    problems = [problem.replace(f"{root}/", "") for problem in find_problems(root)]
    print(*problems, f"manual: {len(problems)} problems", sep="\n")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
