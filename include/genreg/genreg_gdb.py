"""GDB pretty-printers for genreg. In GDB, or in .gdbinit: source include/genreg/genreg_gdb.py"""

import re

import gdb
import gdb.printing


def widths(layout):
    """Slot and generation bits. They are read from the name, as a compiler may leave template arguments out."""
    layout = layout.strip_typedefs()
    found = re.match(r"genreg::handle_layout<(\d+)\D+(\d+)", layout.name)
    if found:
        return int(found[1]), int(found[2])
    return next(filter(None, (widths(each.type) for each in layout.fields() if each.is_base_class)), None)


def parts(handle):
    slot_bits, generation_bits = widths(handle.type.strip_typedefs().template_argument(1))
    bits = int(handle["bits_"])
    generation = bits & ((1 << generation_bits) - 1)
    slot = (bits >> generation_bits) & ((1 << slot_bits) - 1)
    return f"slot {slot}, generation {generation}, epoch {bits >> (generation_bits + slot_bits)}"


def plain(value):
    """A member's value, which a concurrent registry keeps inside an atomic."""
    while value.type.strip_typedefs().code == gdb.TYPE_CODE_STRUCT:
        value = value[next(each for each in value.type.strip_typedefs().fields() if hasattr(each, "bitpos"))]
    return value


def total(lanes, count):
    return sum(int(each[count]) for each in lanes)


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
        lanes, taken = self.value["pipeline_"]["lanes_"], int(plain(self.value["table_"]["count_"]))
        if any(each.name == "dying_" for each in lanes.type.strip_typedefs().fields()):  # a concurrent registry
            used, lists = [lanes["lanes_"][index] for index in range(int(plain(lanes["used_"])))], lanes["dying_"]
            taken -= total(used, "new_end") - total(used, "new_first")
            dying = total(used, "ended_count")
        else:
            used, lists, dying = [lanes], lanes, 0
        dying += int(lists["newest_end_"] - lists["oldest_"])
        live, waiting = total(used, "objects") % 2**32, (total(used, "waiting") + dying) % 2**32
        frame = int(plain(self.value["clock_"]["frame"]))
        return f"registry in frame {frame}: {live} live, {waiting} waiting, {taken} slots"


printers = gdb.printing.RegexpCollectionPrettyPrinter("genreg")
printers.add_printer("lease", r"^genreg::lease<.*>$", LeasePrinter)
printers.add_printer("frame_handle", r"^genreg::frame_handle<.*>$", FrameHandlePrinter)
printers.add_printer("resolve_result", r"^genreg::(resolve_result|pinned)<.*>$", ResultPrinter)
printers.add_printer("registry", r"^genreg::generational_registry<.*>$", RegistryPrinter)
gdb.printing.register_pretty_printer(gdb.current_objfile(), printers, replace=True)
