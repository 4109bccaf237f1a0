import contextlib
import io
import tempfile
import unittest
from pathlib import Path

import manual

PROGRAM = "int main() {\n  first();\n  second();  // why\n  third();\n}\n"
SOUND_TREE = {
    "README.md": "| [Settings](docs/settings.md) |\n| [Command](docs/command.md) |\n| [Help](CONTRIBUTING.md) |\n",
    "CONTRIBUTING.md": "",
    "docs/settings.md": "## The `main` table\n| `BOBBIN_SIZE` |\n```sh\n# comment\n```\n",
    "docs/command.md": "| `bobbin ps` |\n",
    "src/base/settings.cpp": 'read("BOBBIN_SIZE");\n',
    "src/base/program.cpp": PROGRAM,
    "tools/main.cpp": 'app.add_subcommand("ps", "List");\n',
    "examples/program.cpp": PROGRAM,
}


def check(path: str, text: str) -> tuple[int, str]:
    """Checks the sound tree with one file added or replaced."""
    with tempfile.TemporaryDirectory() as root, contextlib.redirect_stdout(io.StringIO()) as output:
        for name, content in {**SOUND_TREE, path: text}.items():
            Path(root, name).parent.mkdir(parents=True, exist_ok=True)
            Path(root, name).write_text(content)
        return manual.main(Path(root)), output.getvalue()


def sample(source: str, code: str) -> str:
    return f"From [here]({source}):\n```cpp\n{code}\n```\n"


class ManualTest(unittest.TestCase):
    def test_an_excerpt_and_sound_links_pass(self) -> None:
        for text in [
            sample("examples/program.cpp", "first();\n\nthird();"),
            sample("examples/program.cpp", "second(); // why"),
            "[a](docs/settings.md#the-main-table) [b](examples) [c](https://example.org/a#b)\n# Top\n[d](#top)",
            "```sh\n[not](a-link)\n```\n",
        ]:
            with self.subTest(text=text):
                self.assertEqual(check("CONTRIBUTING.md", text), (0, "manual: 0 problems\n"))

    def test_each_kind_of_fault_fails_with_its_place(self) -> None:
        for path, text, report in [
            ("CONTRIBUTING.md", sample("examples/program.cpp", "fourth();"), r"CONTRIBUTING.md:2: .*lacks.*fourth"),
            ("CONTRIBUTING.md", sample("examples/program.cpp", "third();\nfirst();"), "out of order: first"),
            ("CONTRIBUTING.md", sample("src/base/program.cpp", "first();"), "needs a link"),
            ("CONTRIBUTING.md", "```cpp\nfirst();\n```\n[below](examples/program.cpp)", "needs a link"),
            ("CONTRIBUTING.md", "\n[a](docs/gone.md)", "CONTRIBUTING.md:2: there is no docs/gone.md"),
            ("CONTRIBUTING.md", "[a](docs/settings.md#comment)", "docs/settings.md has no heading for #comment"),
            ("docs/new.md", "", "the index lacks docs/new.md"),
            ("src/net/new.cpp", 'read("BOBBIN_NEW");', "docs/settings.md: has no row for BOBBIN_NEW"),
            ("src/base/settings.cpp", "", "has a row for BOBBIN_SIZE"),
            ("tools/new.cpp", 'app.add_subcommand("new", "");', "docs/command.md: has no row for new"),
        ]:
            with self.subTest(path=path, text=text):
                status, output = check(path, text)
                self.assertEqual(status, 1)
                self.assertRegex(output, report)
