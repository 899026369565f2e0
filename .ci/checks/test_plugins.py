"""Registries across the boundary of a plugin that is loaded, unloaded and loaded again."""

import re

from support import COMPILERS, PROGRAMS, Check


class Plugins(Check):
    def plugin(self, compiler, source, *flags):
        return self.build(compiler, PROGRAMS / source, "-shared", "-fPIC", *flags).rename(self.scratch / "plugin.so")

    def test_a_host_and_a_plugin_share_registries_and_never_an_identity(self):
        for compiler, flags in [("g++", ["-fsanitize=address"]), ("g++", ["-O2", "-rdynamic"]), (COMPILERS[1], ["-fvisibility=hidden"])]:
            with self.subTest(compiler=compiler, flags=flags):
                plugin = self.plugin(compiler, "plugin.cpp", *flags)
                self.assertIn("all held", self.output_of(self.build(compiler, PROGRAMS / "plugin_host.cpp", *flags), plugin))

    def test_no_header_brings_a_gnu_unique_symbol(self):
        for level in ["-O0", "-O2"]:
            symbols = self.output_of("nm", "-DC", self.plugin("g++", "whole_layer.cpp", level))
            self.assertIn("genreg::", symbols)
            self.assertEqual(re.findall(r"^\w+ u .*", symbols, flags=re.M), [])

    def test_linked_modules_share_the_open_pass(self):
        plugin = self.plugin("g++", "plugin.cpp")
        host = self.build("g++", PROGRAMS / "plugin_host.cpp", "-DLINKED", "-Wl,--no-as-needed", plugin)
        self.assertIn("all held", self.output_of(host, plugin))
