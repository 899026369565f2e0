"""An outside project, built against each way of getting the library."""

import os
import re
import shlex
import shutil

from support import ROOT, Check, tool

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

    def test_a_parent_that_exports_a_static_library_installs_genreg_beside_its_own_licence(self):
        self.write("engine/LICENSE", "the engine's licence")
        build = self.build_engine(f"""include(GNUInstallDirs)
            install(FILES LICENSE TYPE DOC)
            add_subdirectory("{ROOT}" genreg)
            add_library(core STATIC "{QUICK_START}")
            target_link_libraries(core PUBLIC genreg::genreg)
            target_link_libraries(engine PRIVATE genreg::genreg)
            install(TARGETS core EXPORT engine)
            install(EXPORT engine DESTINATION lib/cmake/engine)""", "-DGENREG_INSTALL=ON")
        self.output_of("cmake", "--install", build, "--prefix", self.scratch / "installed")
        self.assertEqual((self.scratch / "installed/share/doc/engine/LICENSE").read_text(), "the engine's licence")
        self.assertIn("MIT", (self.scratch / "installed/share/doc/genreg/LICENSE").read_text())

    def test_conan_create_and_a_consumer(self):
        conan, environment = tool("conan") / "bin/conan", {**os.environ, "CONAN_HOME": str(self.scratch / "conan")}
        self.output_of(conan, "profile", "detect", env=environment)
        output = self.output_of(conan, "create", ROOT / "cmake/conan", "--no-remote", "-s", "compiler.cppstd=20",
                                "-c", f"tools.cmake.cmake_layout:test_folder={self.scratch}/consumer", env=environment)
        self.assertIn(f"genreg/{VERSION}: Package", output)
        self.assertIn("wrong_frame", output)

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
