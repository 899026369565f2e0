"""GDB pretty-printers for genreg. In GDB, or in .gdbinit: source include/genreg/genreg_gdb.py"""

import gdb
import gdb.printing


def parts(handle):
    layout = handle.type.strip_typedefs().template_argument(1).strip_typedefs()
    # The name is there even where the compiler left the layout's template arguments out.
    widths = layout.name[layout.name.index("<") + 1 : layout.name.rindex(">")].split(",")
    slot_bits, generation_bits, _ = (int(width.strip().rstrip("uU")) for width in widths)
    bits = int(handle["bits_"])
    generation = bits & ((1 << generation_bits) - 1)
    slot = (bits >> generation_bits) & ((1 << slot_bits) - 1)
    return f"slot {slot}, generation {generation}, epoch {bits >> (generation_bits + slot_bits)}"


def plain(value):
    """A member's value, which a concurrent registry keeps inside an atomic."""
    kind = value.type.strip_typedefs()
    if kind.code != gdb.TYPE_CODE_STRUCT:
        return value
    return value.address.cast(kind.template_argument(0).pointer()).dereference()


class Printer:
    def __init__(self, value):
        self.value = value


class LeasePrinter(Printer):
    def to_string(self):
        return f"lease({parts(self.value)})" if int(self.value["bits_"]) else "lease(null)"


class FrameHandlePrinter(Printer):
    def to_string(self):
        if not int(self.value["bits_"]):
            return "frame_handle(null)"
        frame, owns_slot = divmod(int(self.value["stamp_"]), 2)
        return f"frame_handle(frame {frame}, {parts(self.value)}){'' if owns_slot else ', a view of a lease'}"


class ResultPrinter(Printer):
    def to_string(self):
        return str(self.value["status_"]).split("::")[-1]

    def children(self):
        if int(self.value["object_"]):
            yield "object", self.value["object_"].dereference()


class RegistryPrinter(Printer):
    def to_string(self):
        registry, lists = self.value, self.value["lists_"]
        slots = int(plain(registry["states_"]["count_"]))
        free, dying = int(lists["end_"] - lists["top_"]), int(lists["newest_end_"] - lists["oldest_"])
        others = sum(int(registry[name]) for name in ["retired_", "hollow_live_", "constructing_", "destroying_"])
        live = slots - free - dying - others + int(registry["emplacing_"])
        waiting = dying - int(registry["hollow_dying_"])
        return f"registry in frame {int(plain(registry['frame_']))}: {live} live, {waiting} waiting, {slots} slots"


printers = gdb.printing.RegexpCollectionPrettyPrinter("genreg")
printers.add_printer("lease", r"^genreg::lease<.*>$", LeasePrinter)
printers.add_printer("frame_handle", r"^genreg::frame_handle<.*>$", FrameHandlePrinter)
printers.add_printer("resolve_result", r"^genreg::resolve_result<.*>$", ResultPrinter)
printers.add_printer("registry", r"^genreg::generational_registry<(?!.*>::lease_range).*>$", RegistryPrinter)
gdb.printing.register_pretty_printer(gdb.current_objfile(), printers, replace=True)
