// Single resolves as a debug build runs them. This file is compiled with -O0.
#include "support/contenders.hpp"
#include "support/handle_stream.hpp"

namespace bench {
namespace {

// A type of this file's own, so that the linker cannot swap in an optimised copy of any template.
struct debug_object : plain_object<64> {
    using plain_object::plain_object;
};

template <class Map, handle_kind Kind> auto single(cell shape) {
    return [shape](stopwatch& watch) {
        handle_stream<Map, Kind> stream(shape);
        time_resolves(stream, watch, stream_length);
    };
}

template <handle_kind Kind> void add_kind(const std::string& kind) {
    for (const cell shape : cells()) {
        add("resolve at -O0", shape.name(kind), "genreg", single<reserved_genreg<debug_object>, Kind>(shape));
        add("resolve at -O0", shape.name(kind), "flat map", single<flat_slot_map<debug_object>, Kind>(shape));
    }
}

} // namespace

void add_unoptimised_resolve() {
    add_kind<handle_kind::lease>("lease");
    add_kind<handle_kind::transient>("frame handle");
}

} // namespace bench
