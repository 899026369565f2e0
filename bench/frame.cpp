// A whole frame: create the transients, resolve each three times, begin the next frame.
#include "support/contenders.hpp"
#include "support/harness.hpp"

namespace bench {
namespace {

template <class Map> auto whole_frame(std::size_t transients) {
    return [transients](stopwatch& watch) {
        Map map(transients);
        std::vector<decltype(map.create(0U))> handles(transients);
        std::uint64_t frame = 0;
        while (watch.wants_more(4 * mebi)) {
            const auto [sum, expired] =
                watch.time(transients, [&map, first = handles.data(), count = transients, id = ++frame] {
                    for (std::size_t index = 0; index != count; ++index) first[index] = map.create(index);
                    std::uint64_t total = 0;
                    for (int pass = 0; pass != 3; ++pass) {
                        for (std::size_t index = 0; index != count; ++index)
                            if (const auto found = map.resolve(first[index])) total += found->value();
                        benchmark::ClobberMemory();
                    }
                    return std::pair(total, map.begin_frame(id));
                });
            expect(sum == 3 * transients * (transients - 1) / 2 && expired == transients, "a frame's objects");
        }
    };
}

template <class Object> void add_object() {
    for (const std::size_t transients :
         chosen().other_inputs ? std::array<std::size_t, 2>{60, 30000} : std::array<std::size_t, 2>{256, 4096}) {
        const std::string name = Object::name() + ", " + count_name(transients) + " transients";
        add("whole frame", name, "genreg", whole_frame<reserved_genreg<Object>>(transients));
        add("whole frame", name, "flat map", whole_frame<flat_slot_map<Object>>(transients));
    }
}

} // namespace

void add_frame() {
    add_object<plain_object<64>>();
    add_object<owning_object<64>>();
}

} // namespace bench
