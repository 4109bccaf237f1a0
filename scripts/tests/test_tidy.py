import json
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]

CLEAN = "namespace bobbin {\nstruct Thing {};\n}  // namespace bobbin\n"
DIVIDES_BY_ZERO = """\
struct Divider {
  int divide(int value);
};
int Divider::divide(int value) {
  if (value != 0) return 0;
  return 1 / value;
}
"""


def lint(files: dict[str, str]) -> subprocess.CompletedProcess[str]:
    """Lints a tree of these files, all in one target, with the project's configuration."""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        commands = [{"file": f"{root}/{name}", "command": f"c++ -std=c++20 -Wall -o all.dir/{name}.o -c {name}"}
                    for name in files if name.endswith(".cpp")]
        for name, text in {**files, "build/compile_commands.json": json.dumps(commands)}.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        for config in (".clang-tidy", "src/.clang-tidy"):
            (root / config).parent.mkdir(exist_ok=True)
            shutil.copy(TOP / config, root / config)
        shutil.copy(TOP / "build/lint/libtidy_plugin.so", root / "build")
        return subprocess.run([sys.executable, TOP / "scripts/lib/tidy.py", "build", *files],
                              cwd=root, capture_output=True, text=True, check=False)


class TidyTest(unittest.TestCase):
    def assert_finds(self, files: dict[str, str], finding: str) -> None:
        result = lint({"src/base/a.cpp": CLEAN, **files})
        self.assertEqual(result.returncode, 1, result.stderr)
        self.assertRegex(result.stdout, finding)

    def test_files_of_one_batch_may_include_the_same_header(self) -> None:
        result = lint({"src/base/a.cpp": "#include <cstddef>\n", "src/base/b.cpp": "#include <cstddef>\n"})
        self.assertEqual(result.returncode, 0, result.stdout)
        self.assertIn("src/base/a.cpp and 1 more", result.stdout)

    def test_the_analyzer_follows_paths_in_a_later_file_of_a_batch(self) -> None:
        self.assert_finds({"src/base/b.cpp": DIVIDES_BY_ZERO}, r"src/base/b.cpp:6:12: .*clang-analyzer-core.DivideZero")

    def test_the_analyzer_leaves_tests_alone(self) -> None:
        result = lint({"tests/base/a_test.cpp": DIVIDES_BY_ZERO})
        self.assertEqual(result.returncode, 0, result.stdout)

    def test_checks_of_the_main_file_see_a_batch(self) -> None:
        self.assert_finds({"src/base/b.cpp": "using bobbin::Thing;\n"}, r"b.cpp:1:\d+: .*misc-unused-using-decls")

    def test_a_compiler_warning_fails(self) -> None:
        self.assert_finds({"src/base/b.cpp": "int main() { int unused; }\n"}, r"b.cpp:1:\d+: .*unused-variable")

    def test_tests_follow_the_naming_rules(self) -> None:
        self.assert_finds({"tests/base/a_test.cpp": "struct lower {};\n"}, r"a_test.cpp:1:8: .*identifier-naming")

    def test_checks_see_into_the_system_headers_that_own_code_uses(self) -> None:
        moved = "#include <string>\nauto twice(std::string a) { auto b = std::move(a); return a + b; }\n"
        self.assert_finds({"tests/base/a_test.cpp": moved}, r"a_test.cpp:2:\d+: .*bugprone-use-after-move")

    def test_what_a_system_macro_declares_is_checked(self) -> None:
        test = "#include <gtest/gtest.h>\nTEST(A, B) { [[maybe_unused]] int Upper = 0; }\n"
        self.assert_finds({"tests/base/a_test.cpp": test}, r"a_test.cpp:2:\d+: .*identifier-naming")

    def test_a_header_that_nothing_includes_is_checked(self) -> None:
        self.assert_finds({"include/bobbin/base/a.hpp": "void Upper();\n"}, r"a.hpp:1:6: .*identifier-naming")

    def test_a_header_of_the_tests_is_checked_in_its_folders_batch(self) -> None:
        self.assert_finds({"tests/base/a.hpp": "void Upper();\n", "tests/base/b_test.cpp": CLEAN},
                          r"(?s)a.hpp:1:6: .*identifier-naming.*b_test.cpp and 1 more")
