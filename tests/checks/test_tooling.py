"""AddressSanitizer, the debugger views, and the cost of features that are off."""

import re
import xml.etree.ElementTree

from support import CORE, COMPILERS, PROGRAMS, ROOT, Check, attempt

SHOWN = {
    "transient": "frame_handle(frame 41, slot 0, generation 1, epoch 5)",
    "kept": "lease(slot 1, generation 1, epoch 5)",
    "view": "frame_handle(frame 41, slot 1, generation 1, epoch 5), a view of a lease",
    "narrow": "lease(slot 300, generation 2, epoch 0)",
    "null": "lease(null)",
    "found": "resolved = {object = 42}",
    "refused": "invalid_slot",
    "numbers": "registry in frame 41: 2 live, 0 waiting, 2 slots",
    "shared": "registry in frame 9: 0 live, 1 waiting, 1 slots",
}


def without_hooks(header):
    """The core as it would be had diagnostics and threads never existed."""
    header = re.sub(r"observer_\.on_destroy\(slot, \[&\] (\{.*?\})\);", r"\1", header, flags=re.S)
    header = re.sub(r"observer_\.on_\w+\([^;]*\);", "{}", header)
    header = re.sub(r"guard_\.(lock|unlock|watch_other_threads)\(\w*\);", "{}", header)
    header = re.sub(r"guard_\.(pinned|note_release|released_by_others)\(\w*\)", "0", header)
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
        commands = [f"source {ROOT}/include/genreg/genreg_gdb.py", "break stop_here", "run", "up"]
        commands += [f"print {name}" for name in SHOWN]
        for compiler in COMPILERS:
            program = self.build(compiler, PROGRAMS / "debugged.cpp", "-g")
            output = self.output_of("gdb", "-nx", "-batch", *(f"-ex={each}" for each in commands), program)
            self.assertEqual(re.findall(r"^\$\d+ = (.*)", output, flags=re.M), list(SHOWN.values()), output)

    def test_the_natvis_file_is_xml_and_names_real_members(self):
        natvis = ROOT / "include/genreg/genreg.natvis"
        xml.etree.ElementTree.parse(natvis)
        members = set(re.findall(r"\b[a-z_]+_\b", natvis.read_text()))
        self.assertTrue(members)
        self.assertLessEqual(members, set(re.findall(r"\w+", CORE.read_text())))

    def test_diagnostics_and_threads_cost_nothing_when_off(self):
        stripped = without_hooks(CORE.read_text())
        self.assertNotIn("observer_.on_", stripped)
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
            self.assertNotIn("lock", instructions)

    def test_the_manual_shows_what_the_example_prints(self):
        program = self.build("g++", ROOT / "examples/find_stale_handle.cpp", f"-fmacro-prefix-map={ROOT}/=")
        self.assertIn(f"```text\n{self.output_of(program)}```", (ROOT / "docs/diagnostics.md").read_text())
