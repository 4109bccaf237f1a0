"""The names of packages on each release, by scripts/lib/distribution.sh."""

import pathlib
import subprocess
import tempfile
import unittest

LIBRARY = pathlib.Path(__file__).resolve().parent.parent / "lib" / "distribution.sh"


def on_system(os_release: str, commands: str) -> list[str]:
    with tempfile.NamedTemporaryFile("w") as file:
        file.write(os_release)
        file.flush()
        script = f'source "$0"; release=$(release_of "$1"); {commands}'
        command = ["bash", "-euc", script, str(LIBRARY), file.name]
        result = subprocess.run(command, capture_output=True, text=True, check=True)
    return result.stdout.split()


class DistributionTest(unittest.TestCase):
    def test_boost_has_a_version_in_its_name_only_on_debian_12(self) -> None:
        commands = "boost_package $release; boost_package $release fiber"
        self.assertEqual(on_system('VERSION_ID="12"\nID=debian\n', commands),
                         ["libboost1.81-dev", "libboost-fiber1.81-dev"])
        for os_release in ['VERSION_ID="13"\nID=debian\n', "ID=debian\n",
                           'VERSION_ID="24.04"\nID=ubuntu\nID_LIKE=debian\n']:
            self.assertEqual(on_system(os_release, commands), ["libboost-dev", "libboost-fiber-dev"])

    def test_a_release_with_too_old_a_compiler_is_told_apart(self) -> None:
        ages = {("debian", "11"): "old", ("debian", "12"): "new", ("ubuntu", "22.04"): "old",
                ("ubuntu", "24.04"): "new", ("ubuntu", "26.04"): "new"}
        for (name, version), age in ages.items():
            self.assertEqual(
                on_system(f'ID={name}\nVERSION_ID="{version}"\n', "is_too_old $release && echo old || echo new"),
                [age], f"{name} {version}")
