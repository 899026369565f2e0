"""What the checks share: a scratch folder, and ways to run programs."""

import pathlib
import subprocess
import tempfile
import unittest

ROOT = pathlib.Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / ".ci/checks/programs"
CORE = ROOT / "include/genreg/generational_registry.hpp"
COMPILERS = ["g++", "clang++-19"]
STRICT = "-Wall -Wextra -Wpedantic -Wconversion -Wsign-conversion -Wshadow -Wold-style-cast -Wundef -Werror".split()


def attempt(*command, **options):
    """Runs a command, and gives its status and its output, both streams together."""
    return subprocess.run(
        [str(part) for part in command],
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=300, check=False, **options)


def tool(name):
    """What .ci/run has installed from conda-forge."""
    path = ROOT / "build/tools" / name
    if not path.is_dir():
        raise unittest.SkipTest(f"{path} is missing; .ci/run installs it with micromamba")
    return path


class Check(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="genreg check ")
        self.addCleanup(folder.cleanup)
        self.scratch = pathlib.Path(folder.name)

    def output_of(self, *command, **options):
        result = attempt(*command, **options)
        self.assertEqual(result.returncode, 0, result.stdout)
        return result.stdout

    def build(self, compiler, source, *flags, include=ROOT / "include"):
        program = self.scratch / "program"
        self.output_of(compiler, "-std=c++20", f"-I{include}", *flags, source, "-o", program)
        return program

    def write(self, name, text):
        path = self.scratch / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path
