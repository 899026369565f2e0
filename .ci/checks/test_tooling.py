"""AddressSanitizer, the debugger views, and the cost of features that are off."""

import os
import re
import xml.etree.ElementTree

from support import CORE, COMPILERS, PROGRAMS, ROOT, Check, attempt, tool

SHOWN = {
    "transient": "frame_handle(frame 41, slot 0, generation 1, epoch 5)",
    "kept": "lease(slot 1, generation 1, epoch 5)",
    "view": "frame_handle(frame 41, slot 1, generation 1, epoch 5), a view of a lease",
    "narrow": "lease(slot 300, generation 2, epoch 0)",
    "null": "lease(null)",
    "found": "resolved = {object = 42}",
    "refused": "invalid_slot",
    "numbers": "registry in frame 41: 2 live, 0 waiting, 2 slots",
    "shared": "registry in frame 9: 1 live, 1 waiting, 2 slots",
    "$copy": "registry in frame 9: 1 live, 1 waiting, 2 slots",  # a value with no address
    "derived": "lease(slot 300, generation 2, epoch 3)",
    "held": "resolved = {object = 8}",
}


def without_hooks(header):
    """The core as it would be had observers and locks never existed."""
    header = re.sub(r"(self\.)?observer_\.(on|note)_\w+\([^;]*\);", "{}", header)
    header = re.sub(r"lane\.unlocked\((.*)\);", r"\1();", header)
    return re.sub(r"GENREG_MAY_BE_EMPTY mutable (typename Traits::observer observer_;)", r"static inline \1", header)


class Tooling(Check):
    def test_asan_reports_a_pointer_kept_past_destruction(self):
        for compiler in COMPILERS:
            program = self.build(compiler, PROGRAMS / "kept_pointer.cpp", "-fsanitize=address")
            self.output_of(program, "nothing")
            for way in ["release", "begin_frame", "begin_epoch", "collect"]:
                with self.subTest(compiler=compiler, way=way):
                    self.assertIn("use-after-poison", attempt(program, way).stdout)

    def test_gdb_shows_handles_results_and_registries(self):
        commands = [f"source {ROOT}/include/genreg/genreg_gdb.py", "break stop_here", "run", "up", "set $copy = shared"]
        commands += [f"print {name}" for name in SHOWN]
        for compiler in COMPILERS:
            program = self.build(compiler, PROGRAMS / "debugged.cpp", "-g")
            output = self.output_of("gdb", "-nx", "-batch", *(f"-ex={each}" for each in commands), program)
            self.assertEqual(re.findall(r"^\$\d+ = (.*)", output, flags=re.M), list(SHOWN.values()), output)

    def test_the_natvis_file_names_members_that_the_compiler_sees(self):
        program = self.build("g++", PROGRAMS / "debugged.cpp", "-g")
        examples = {"lease": ["kept"], "frame_handle": ["transient"], "resolve_result": ["found", "held"],
                    "generational_registry": ["numbers", "shared"], "published_value": ["shared.clock_.frame"]}
        paths = []
        for view in xml.etree.ElementTree.parse(ROOT / "include/genreg/genreg.natvis").getroot():
            text = " ".join(part for each in view.iter() for part in [each.text or "", each.get("Condition", ""), each.get("Expression", "")])
            self.assertNotRegex(text, r"count_ *[-+*]|[-+*] *[\w.]*count_")  # a class, in a concurrent registry
            members = set(re.findall(r"\b[a-z]+_\b(?:\.\w+)*", text))
            paths += [f"{value}.{member}" for value in examples[re.search(r"(\w+)<", view.get("Name"))[1]] for member in members]
        commands = ["break stop_here", "run", "up", *(f"print sizeof({each})" for each in paths)]
        output = self.output_of("gdb", "-nx", "-batch", *(f"-ex={each}" for each in commands), program)
        self.assertGreater(len(paths), 15)
        self.assertEqual(len(re.findall(r"^\$\d+ = ", output, flags=re.M)), len(paths), output)

    def test_correct_code_is_silent_when_only_some_files_use_asan(self):
        for compiler in COMPILERS:
            other = self.scratch / "other.o"
            self.output_of(compiler, "-std=c++20", "-O2", f"-I{ROOT}/include", "-c", PROGRAMS / "partly_sanitized.cpp", "-o", other)
            program = self.build(compiler, PROGRAMS / "partly_sanitized.cpp", "-DSANITIZED", "-fsanitize=address", other)
            self.output_of(program)
            self.assertIn("use-after-poison", attempt(program, "keep a pointer").stdout)

    def test_diagnostics_and_threads_cost_nothing_when_off(self):
        stripped = without_hooks(CORE.read_text())
        self.assertNotRegex(stripped, r"observer_\.(on|note)_|lane\.unlocked|mutable typename Traits::observer")
        self.assertGreater(len(CORE.read_text()) - len(stripped), 500)
        self.write("genreg/" + CORE.name, stripped)

        def code(compiler, include):
            listing = self.build(compiler, PROGRAMS / "hot_paths.cpp", "-O2", "-S", include=include).read_text()
            sizes = re.search(r"^size_of:.*?\$(\d+)", listing, flags=re.S | re.M)[1]
            return sizes, re.findall(r"^\t([a-z]\w*)", listing, flags=re.M)

        for compiler in COMPILERS:
            sizes, instructions = code(compiler, ROOT / "include")
            bare_sizes, bare_instructions = code(compiler, self.scratch)
            print(f"\n{compiler}: {len(instructions)} instructions, {len(bare_instructions)} without the hooks; "
                  f"sizeof {sizes[-3:]} plain and {sizes[:-3]} fenced")
            self.assertEqual(sizes, bare_sizes)
            self.assertLessEqual(len(instructions), len(bare_instructions))  # register allocation may save one or two
            self.assertEqual(instructions.count("lock"), bare_instructions.count("lock"))

    def test_the_manual_shows_what_the_example_prints(self):
        program = self.build("g++", ROOT / "examples/find_stale_handle.cpp", f"-fmacro-prefix-map={ROOT}/=")
        picture = self.scratch / "lifetimes.svg"
        self.assertIn(f"```text\n{self.output_of(program, picture)}```", (ROOT / "docs/diagnostics.md").read_text())
        xml.etree.ElementTree.parse(picture)
        drawn, shown = (re.sub(r"epoch \d+", "", each.read_text()) for each in [picture, ROOT / "docs/images/lifetimes.svg"])
        self.assertEqual(drawn, shown)

    def test_the_tracy_recipe_runs_against_the_real_client(self):
        tracy = tool("tracy")
        recipe = re.search(r"snippet: tracy -->\n```cpp\n(.*?)```", (ROOT / "docs/diagnostics.md").read_text(), flags=re.S)[1]
        self.write("tracy.inc", recipe)
        program = self.build("g++", ROOT / "tests/manual/tracy.cpp", "-DTRACY_ENABLE", f"-I{self.scratch}", "-isystem", tracy / "include/tracy",
                             "-Wl,--no-as-needed", f"-L{tracy}/lib", f"-Wl,-rpath,{tracy}/lib", "-lTracyClient")
        environment = {**os.environ, "TRACY_NO_INVARIANT_CHECK": "1", "TRACY_NO_SYS_TRACE": "1"}
        no_network = ["unshare", "--map-root-user", "--net"]  # the client would announce itself by broadcast
        self.assertIn("Tracy is running", self.output_of(*no_network, program, env=environment))
