"""The headers by themselves, and what must not compile."""

import os
import re
import shutil
import signal

from support import CORE, COMPILERS, PROGRAMS, ROOT, STRICT, Check, attempt

HEADERS = sorted((ROOT / "include").rglob("*.hpp"))

# What <windows.h>, Qt, X11 and common engines define.
MACROS = [f"#define {name} @" for name in """
    min(a,b) max(a,b) malloc(a) free(a) near far small hyper interface pascal cdecl IN OUT OPTIONAL ERROR DELETE Yield()
    signals emit foreach forever
    None Status Bool True False Success Always Above Below Complex Convex
    check verify ensure""".split()] + ["#define slots"]

# Each must fail for its own reason, which g++ and clang put in different words.
NO_OVERLOAD = r"no matching (member )?function for call to '[^\n]*"
MISUSE = {
    "plain.collect(1);": "only_on_a_fenced_registry",
    "plain.collect_all();": "only_on_a_fenced_registry",
    "(void)plain.pin({});": "only_on_a_fenced_registry",
    "fenced.begin_frame();": NO_OVERLOAD + "begin_frame",
    "(void)plain.resolve(genreg::lease<float>{});": NO_OVERLOAD + "resolve",
    "(void)fenced.pin(genreg::frame_handle<float>{});": NO_OVERLOAD + "pin",
    "plain.release(genreg::frame_handle<float>{});": NO_OVERLOAD + "release",
    "(void)plain.import(plain.create(1));": r"(cannot convert|no viable conversion from) '[^\n]*frame_handle",
    "genreg::lease<int> kept = plain.create(1);": r"conversion from '[^\n]*frame_handle[^\n]* to [^\n]*lease",
    "genreg::lease<int> other{genreg::lease<float>{}};": r"no matching (function for call to|constructor for initialization of) 'genreg::lease<int",
    "genreg::frame_handle<int> view = plain.acquire(1);": r"conversion from '[^\n]*lease[^\n]* to [^\n]*frame_handle",
    "(void)(genreg::lease<int>{} == genreg::lease<float>{});": "no match for 'operator=='|invalid operands to binary expression",
    "(void)plain.resolve(genreg::lease<int, genreg::handle_layout<16, 16, 0>>{});": NO_OVERLOAD + "resolve",
    "*std::as_const(plain).resolve(plain.acquire(1)) = 2;": "assignment of read-only location|cannot assign to return value",
    "auto moved = std::move(plain);": "use of deleted function|call to deleted constructor",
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
                self.assertRegex(result.stdout, message)

    def test_the_headers_survive_common_macros_and_an_engines_names(self):
        standard = {line for each in HEADERS for line in re.findall(r"^#include <(?!format)[^>]*>", each.read_text(), flags=re.M)}
        source = self.write("macros.cpp", "\n".join([*standard, "#include <sstream>", *MACROS, f'#include "{PROGRAMS}/whole_layer.cpp"']))
        for compiler in COMPILERS:
            self.output_of(self.build(compiler, source, "-fno-exceptions", "-fno-rtti", *STRICT))

    def test_cpp17_gives_one_error_that_says_cpp20(self):
        for compiler in COMPILERS:
            for header in HEADERS:
                with self.subTest(compiler=compiler, header=header.name):
                    source = self.write("old.cpp", f'#include "{header}"\ngenreg::lease<int> used;\n')
                    errors = re.findall(r"error: .*", attempt(compiler, "-std=c++17", "-fsyntax-only", source).stdout)
                    self.assertEqual(len(errors), 1, errors)
                    self.assertIn("needs C++20", errors[0])

    def test_a_holder_works_where_the_type_is_only_declared(self):
        for compiler in COMPILERS:
            declared = self.scratch / "declared.o"
            self.output_of(compiler, "-std=c++20", f"-I{ROOT}/include", "-c", PROGRAMS / "only_declared.cpp", "-o", declared)
            self.output_of(self.build(compiler, PROGRAMS / "only_declared.cpp", "-DWITH_THE_DEFINITION", declared))

    def test_the_core_brings_in_no_threading_and_leaves_no_macros(self):
        for compiler in COMPILERS:
            headers = self.output_of(compiler, "-std=c++20", "-M", "-x", "c++", CORE)
            self.assertNotRegex(headers, r"/(mutex|thread)\s")
            macros = self.output_of(compiler, "-std=c++20", "-E", "-dM", "-x", "c++", CORE)
            self.assertEqual([word for word in macros.split() if word.startswith("GENREG")],
                             ["GENREG_GENERATIONAL_REGISTRY_HPP"])

    def test_every_header_compiles_by_itself(self):
        for header in HEADERS:
            source = self.write("one.cpp", f'#include "{header}"\n')
            self.build("g++", source, "-fsyntax-only", "-fno-exceptions", "-fno-rtti", *STRICT)

    def test_misuse_does_not_compile(self):
        def compile_with(compiler, statement):
            source = self.write("misuse.cpp", f"""#include "{CORE.with_name('pinned.hpp')}"
                void f(genreg::generational_registry<int>& plain, genreg::fenced_registry<int>& fenced) {{
                    {statement}
                }}""")
            no_echo = "-fno-diagnostics-show-caret" if compiler == "g++" else "-fno-caret-diagnostics"
            return attempt(compiler, "-std=c++20", "-fsyntax-only", no_echo, source, env={**os.environ, "LC_ALL": "C"})

        for compiler in COMPILERS:
            self.assertEqual(compile_with(compiler, "fenced.collect(1); plain.begin_frame(); (void)fenced.pin({});").returncode, 0)
            for statement, message in MISUSE.items():
                with self.subTest(compiler=compiler, statement=statement):
                    result = compile_with(compiler, statement)
                    self.assertNotEqual(result.returncode, 0)
                    self.assertRegex(result.stdout, message)
