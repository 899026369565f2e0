"""An outside project, built against each way of getting the library."""

import os
import re
import shlex
import shutil

from support import ROOT, Check

QUICK_START = ROOT / "examples/quick_start.cpp"
VERSION = re.search(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text(), flags=re.M)[1]
FIND_PACKAGE = f"find_package(genreg {VERSION} EXACT REQUIRED)\ntarget_link_libraries(engine PRIVATE genreg::genreg)"

NOTHING_ELSE = """
get_directory_property(targets DIRECTORY "${genreg_SOURCE_DIR}" BUILDSYSTEM_TARGETS)
get_directory_property(folders DIRECTORY "${genreg_SOURCE_DIR}" SUBDIRECTORIES)
get_target_property(options genreg::genreg INTERFACE_COMPILE_OPTIONS)
if(NOT targets STREQUAL "genreg" OR folders OR options OR EXISTS "${CMAKE_BINARY_DIR}/CPackConfig.cmake")
  message(FATAL_ERROR "the parent got more than one target: ${targets} ${folders} ${options}")
endif()
"""


class Packaging(Check):
    def build_engine(self, cmake_lines, *options):
        self.write("engine/CMakeLists.txt", "cmake_minimum_required(VERSION 3.21)\nproject(engine CXX)\n"
                   f'add_executable(engine "{QUICK_START}")\n{cmake_lines}\n')
        build = self.scratch / "engine/build"
        self.output_of("cmake", "-S", self.scratch / "engine", "-B", build, *options)
        self.output_of("cmake", "--build", build)
        self.assertIn("wrong_frame", self.output_of(build / "engine"))
        return build

    def configure(self):
        """With nothing asked for, so it must need no dependency."""
        build = self.scratch / "build"
        self.output_of("cmake", "-S", ROOT, "-B", build, "-DCMAKE_DISABLE_FIND_PACKAGE_Catch2=ON",
                       "-DCMAKE_DISABLE_FIND_PACKAGE_benchmark=ON", "-DFETCHCONTENT_FULLY_DISCONNECTED=ON")
        return build

    def install_and_move(self):
        self.output_of("cmake", "--install", self.configure(), "--prefix", self.scratch / "installed")
        shutil.rmtree(self.scratch / "build")
        return (self.scratch / "installed").rename(self.scratch / "moved")

    def test_add_subdirectory_gives_one_target_and_installs_nothing(self):
        build = self.build_engine(f'add_subdirectory("{ROOT}" genreg)\n'
                                  "target_link_libraries(engine PRIVATE genreg::genreg)" + NOTHING_ELSE)
        self.output_of("cmake", "--install", build, "--prefix", self.scratch / "installed")
        self.assertFalse((self.scratch / "installed").exists())

    def test_the_readmes_fetchcontent_block(self):
        origin = self.scratch / "origin"
        shutil.copytree(ROOT, origin, ignore=shutil.ignore_patterns(".git", "build"))
        identity = ["-c", "user.name=check", "-c", "user.email=check@example.invalid"]
        for command in [["init", "-b", "main"], ["add", "."], [*identity, "commit", "-m", "All"]]:
            self.output_of("git", *command, cwd=origin)
        block = re.search(r"```cmake\n(.*?)```", (ROOT / "README.md").read_text(), flags=re.S)[1]
        self.build_engine(block + NOTHING_ELSE, f"-DGENREG_URL={origin.as_uri()}")

    def test_find_package_in_a_moved_tree(self):
        prefix = self.install_and_move()
        self.build_engine(FIND_PACKAGE, f"-DCMAKE_PREFIX_PATH={prefix}")
        self.assertTrue((prefix / "include/genreg/genreg_gdb.py").exists())
        self.build("g++", ROOT / "examples/find_stale_handle.cpp", include=prefix / "include")

    def test_pkg_config_in_a_moved_tree(self):
        environment = {**os.environ, "PKG_CONFIG_PATH": str(self.install_and_move() / "share/pkgconfig")}
        self.assertEqual(self.output_of("pkg-config", "--modversion", "genreg", env=environment).strip(), VERSION)
        flags = shlex.split(self.output_of("pkg-config", "--cflags", "genreg", env=environment))
        self.assertIn("wrong_frame", self.output_of(self.build("g++", QUICK_START, *flags, include=self.scratch)))

    def test_a_cpack_archive(self):
        build = self.configure()
        self.output_of("cpack", cwd=build)
        shutil.unpack_archive(build / f"genreg-{VERSION}.tar.gz", self.scratch)
        self.build_engine(FIND_PACKAGE, f"-DCMAKE_PREFIX_PATH={self.scratch}/genreg-{VERSION}")
