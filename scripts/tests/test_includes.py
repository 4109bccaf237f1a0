import contextlib
import io
import tempfile
import unittest
from pathlib import Path

import includes


def check(path: str, text: str) -> tuple[int, str]:
    """Checks a tree that has one file, and the layers base, park and net."""
    with tempfile.TemporaryDirectory() as root, contextlib.redirect_stdout(io.StringIO()) as output:
        for name, content in {"cmake/layers.txt": "# Lowest first.\nbase\npark\nnet\n", path: text}.items():
            Path(root, name).parent.mkdir(parents=True)
            Path(root, name).write_text(content)
        return includes.main(Path(root)), output.getvalue()


class IncludesTest(unittest.TestCase):
    def test_includes_that_point_down_pass(self) -> None:
        for path, header in [
            ("include/bobbin/park/a.hpp", "<bobbin/base/detail/b.hpp>"),
            ("include/bobbin/park/detail/a.hpp", "<string_view>"),
            ("include/bobbin/bobbin.hpp", "<bobbin/net/b.hpp>"),
            ("src/park/a.cpp", '"park/b.hpp"'),
            ("src/park/a.cpp", "<fmt/format.h>"),
            ("src/base/a.cpp", "<net/if.h>"),
            ("src/wiring.cpp", '"net/b.hpp"'),
        ]:
            with self.subTest(path=path, header=header):
                self.assertEqual(check(path, f"#include {header}\n"), (0, "includes: 1 files, 0 problems\n"))

    def test_each_kind_of_bad_include_fails_with_its_place(self) -> None:
        for path, header, reason in [
            ("src/base/a.cpp", '"park/b.hpp"', "points up, from base to park"),
            ("src/base/a.hpp", "<park/b.hpp>", "points up"),
            ("include/bobbin/park/detail/a.hpp", "<bobbin/net/b.hpp>", "points up"),
            ("src/base/a.cpp", '"../net/b.hpp"', "relative path"),
            ("src/base/a.cpp", '"b.hpp"', "not in a layer"),
            ("src/net/a.cpp", "<bobbin/bobbin.hpp>", "not in a layer"),
            ("include/bobbin/net/a.hpp", "<unistd.h>", "public header"),
            ("include/bobbin/net/a.hpp", "<fmt/format.h>", "public header"),
            ("include/bobbin/net/a.hpp", '"base/b.hpp"', "public header"),
        ]:
            with self.subTest(path=path, header=header):
                status, output = check(path, f"// A comment.\n#  include {header}\n")
                self.assertEqual(status, 1)
                self.assertRegex(output, f"^{path}:2: .*{reason}")

    def test_a_file_outside_the_layers_fails(self) -> None:
        for path in ("src/misc/a.cpp", "src/a.cpp", "include/bobbin/a.hpp"):
            with self.subTest(path=path):
                status, output = check(path, "")
                self.assertEqual(status, 1)
                self.assertIn("is in none of the layers", output)
