"""The Conan 2 recipe: conan create cmake/conan -s compiler.cppstd=20"""

import os
import re

from conan import ConanFile
from conan.tools.build import check_min_cppstd
from conan.tools.files import copy, load


class Genreg(ConanFile):
    name = "genreg"
    description = "Frame handles and leases for render engines"
    license = "MIT"
    package_type = "header-library"
    settings = "os", "arch", "compiler", "build_type"
    no_copy_source = True

    def _checkout(self, *parts):
        return os.path.join(self.recipe_folder, "..", "..", *parts)

    def set_version(self):
        header = load(self, self._checkout("include", "genreg", "generational_registry.hpp"))
        self.version = re.search(r'string_view version = "(.*)"', header)[1]

    def export_sources(self):
        for pattern in ["include/*", "LICENSE"]:
            copy(self, pattern, self._checkout(), self.export_sources_folder, excludes=["build/*", "*.pyc"])

    def validate(self):
        check_min_cppstd(self, 20)

    def package_id(self):
        self.info.clear()

    def package(self):
        copy(self, "include/*", self.source_folder, self.package_folder)
        copy(self, "LICENSE", self.source_folder, os.path.join(self.package_folder, "licenses"))

    def package_info(self):
        self.cpp_info.bindirs = []
        self.cpp_info.libdirs = []
