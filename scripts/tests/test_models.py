import contextlib
import io
import shutil
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import models

FAULTS = Path(__file__).parents[2] / "models/lib/faults.pml"

# Two threads take a lock, and whoever is first does a job.
ONCE = """
// WITHOUT_LOCK    done_twice  nobody waits for the lock
// WITHOUT_UNLOCK  hang        the lock is kept
#include "lib/faults.pml"
bool held, is_done;
active [2] proctype thread() {
#ifndef WITHOUT_LOCK
  atomic { !held -> held = true }
#endif
  if :: !is_done -> check(done_twice, !is_done); is_done = true :: else fi;
#ifndef WITHOUT_UNLOCK
  held = false
#endif
}
"""


def check(text: str, *names: str) -> tuple[int, str]:
    with tempfile.TemporaryDirectory() as root, contextlib.redirect_stdout(io.StringIO()) as output:
        folder = Path(root, "models")
        (folder / "lib").mkdir(parents=True)
        shutil.copy(FAULTS, folder / "lib")
        (folder / "once.pml").write_text(text)
        return models.main(folder, Path(root, "work"), list(names)), output.getvalue()


class ModelsTest(unittest.TestCase):
    def assert_fails(self, text: str, pattern: str) -> None:
        status, output = check(text)
        self.assertRegex(output, f"FAILED {pattern}")
        self.assertEqual(status, 1)

    def test_a_sound_model_whose_weakenings_show_their_faults_passes(self) -> None:
        status, output = check(ONCE)
        self.assertRegex(output, r"1 models of [1-9]\d* states, 2 weakenings, 0 problems")
        self.assertEqual(status, 0)

    def test_a_fault_in_the_model_itself_fails(self) -> None:
        self.assert_fails(ONCE.replace("!held -> ", ""), "once .* done_twice")

    def test_a_weakening_that_does_no_harm_fails(self) -> None:
        self.assert_fails("// WITHOUT_EFFECT  hang  nothing\n" + ONCE, " +WITHOUT_EFFECT .* no fault")

    def test_a_weakening_that_shows_another_fault_fails(self) -> None:
        self.assert_fails(ONCE.replace("done_twice  nobody", "hang  nobody"), " +WITHOUT_LOCK .* done_twice")

    def test_an_assertion_without_a_name_is_not_the_fault(self) -> None:
        self.assert_fails(ONCE.replace("check(done_twice, ", "assert("), " +WITHOUT_LOCK .* an error in the model")

    def test_a_search_that_reaches_the_depth_limit_fails(self) -> None:
        with mock.patch.object(models, "MAX_STEPS", 100):
            self.assert_fails(ONCE + "init { byte n; do :: n++ od }", "once .* an incomplete search")

    def test_a_search_that_reaches_the_memory_limit_fails(self) -> None:
        wide = "byte n[200]; active [3] proctype count() { do :: n[_pid] < 200 -> n[_pid]++ :: else -> break od }"
        with mock.patch.object(models, "MAX_MEGABYTES", 64):
            self.assert_fails(ONCE + wide, r"once +[1-9][\d,]* states .* an incomplete search")

    def test_a_model_that_spin_refuses_fails(self) -> None:
        self.assert_fails(ONCE + "}", "once .* an error from spin")

    def test_a_model_needs_a_weakening(self) -> None:
        self.assert_fails("init { skip }", ".*once.pml has no weakening")

    def test_a_weakening_has_to_be_listed(self) -> None:
        self.assert_fails(ONCE.replace("// WITHOUT_UNLOCK", "//"), ".*WITHOUT_UNLOCK, which no model lists")

    def test_an_unknown_model_fails(self) -> None:
        status, output = check(ONCE, "twice")
        self.assertIn("no such model", output)
        self.assertEqual(status, 1)
