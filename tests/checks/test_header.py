"""The headers by themselves, and what must not compile."""

import re
import shutil
import signal

from support import CORE, COMPILERS, PROGRAMS, ROOT, STRICT, Check, attempt

MACROS = [f"#define {name} @" for name in ["min(a, b)", "max(a, b)", "check", "near", "far"]]

MISUSE = {
    "plain.collect(1);": "fenced_registry",
    "plain.collect_all();": "fenced_registry",
    "fenced.begin_frame();": "begin_frame",
    "(void)fenced.pin({});": "pin",
    "(void)plain.resolve(genreg::lease<float>{});": "resolve",
    "plain.release(genreg::frame_handle<float>{});": "release",
    "(void)plain.import(plain.create(1));": "frame_handle",
    "genreg::lease<int> kept = plain.create(1);": "frame_handle",
    "genreg::lease<int> other{genreg::lease<float>{}};": "lease<float",
    "genreg::frame_handle<int> view = plain.acquire(1);": "lease",
    "(void)(genreg::lease<int>{} == genreg::lease<float>{});": "lease<float",
    "(void)plain.resolve(genreg::lease<int, genreg::handle_layout<16, 16, 0>>{});": "resolve",
    "*std::as_const(plain).resolve(plain.acquire(1)) = 2;": "const",
    "auto moved = std::move(plain);": "deleted",
    "genreg::lease<int, genreg::handle_layout<0, 16, 0>> bad;": "SlotBits must be",
    "genreg::lease<int, genreg::handle_layout<16, 0, 0>> bad;": "GenerationBits must be",
    "genreg::lease<int, genreg::handle_layout<32, 32, 1>> bad;": "at most 64 bits",
}


class Header(Check):
    def test_the_core_works_copied_alone_without_exceptions_or_rtti(self):
        (self.scratch / "genreg").mkdir()
        shutil.copy(CORE, self.scratch / "genreg")
        for compiler in COMPILERS:
            for level in ["-O0", "-Os", "-O3"]:
                with self.subTest(compiler=compiler, level=level):
                    program = self.build(compiler, PROGRAMS / "whole_interface.cpp", level, *STRICT,
                                         "-fno-exceptions", "-fno-rtti", include=self.scratch)
                    self.output_of(program)
            for mistake, message in [("frame", "genreg: frame id 3 is not above the current frame, 7"),
                                     ("full", "genreg: the registry is full: all 8 slots are taken")]:
                result = attempt(program, mistake)
                self.assertEqual(result.returncode, -signal.SIGABRT)
                self.assertIn(message, result.stdout)

    def test_the_headers_survive_common_macros(self):
        headers = list((ROOT / "include").rglob("*.hpp"))
        standard = {line for each in headers for line in re.findall(r"^#include <(?!format).*", each.read_text(), flags=re.M)}
        own = [f'#include "{each}"' for each in [*headers, PROGRAMS / "whole_interface.cpp"]]
        source = self.write("macros.cpp", "\n".join([*standard, *MACROS, *own]))
        for compiler in COMPILERS:
            self.build(compiler, source, "-fsyntax-only")

    def test_the_core_brings_in_no_threading_and_leaves_no_macros(self):
        for compiler in COMPILERS:
            headers = self.output_of(compiler, "-std=c++20", "-M", "-x", "c++", CORE)
            self.assertNotRegex(headers, r"/(mutex|thread)\s")
            macros = self.output_of(compiler, "-std=c++20", "-E", "-dM", "-x", "c++", CORE)
            self.assertEqual([word for word in macros.split() if word.startswith("GENREG")],
                             ["GENREG_GENERATIONAL_REGISTRY_HPP"])

    def test_every_header_compiles_by_itself(self):
        for header in (ROOT / "include").rglob("*.hpp"):
            source = self.write("one.cpp", f'#include "{header}"\n')
            self.build("g++", source, "-fsyntax-only", "-fno-exceptions", "-fno-rtti", *STRICT)

    def test_misuse_does_not_compile(self):
        def compile_with(compiler, statement):
            source = self.write("misuse.cpp", f"""#include "{CORE}"
                void f(genreg::generational_registry<int>& plain, genreg::fenced_registry<int>& fenced) {{
                    {statement}
                }}""")
            no_echo = "-fno-diagnostics-show-caret" if compiler == "g++" else "-fno-caret-diagnostics"
            return attempt(compiler, "-std=c++20", "-fsyntax-only", no_echo, source)

        for compiler in COMPILERS:
            self.assertEqual(compile_with(compiler, "fenced.collect(1); plain.begin_frame();").returncode, 0)
            for statement, message in MISUSE.items():
                with self.subTest(compiler=compiler, statement=statement):
                    result = compile_with(compiler, statement)
                    self.assertNotEqual(result.returncode, 0)
                    self.assertIn(message, result.stdout)
