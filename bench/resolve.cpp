// Single resolves of either kind of handle, and a draw list through resolve_each.
#include "support/contenders.hpp"
#include "support/handle_stream.hpp"

namespace bench {
namespace {

template <class Map, handle_kind Kind> auto single(cell shape) {
    return [shape](stopwatch& watch) {
        handle_stream<Map, Kind> stream(shape);
        time_resolves(stream, watch, 2 * mebi);
    };
}

template <class Map, class Object> auto draw_list(cell shape, std::size_t list_length = SIZE_MAX) {
    struct draw {
        typename Map::handle material;
        std::uint64_t mesh;
    };
    return [shape, list_length](stopwatch& watch) {
        handle_stream<Map> stream(shape);
        std::vector<std::vector<draw>> lists(1);
        for (const auto handle : stream.handles) {
            if (lists.back().size() == list_length) lists.emplace_back();
            lists.back().push_back({handle, 7});
        }
        const std::size_t count = stream.handles.size();
        std::uint64_t expected = 0;
        for (const std::uint64_t value : stream.values) expected += sort_key(Object(value), 7);

        while (watch.wants_more(mebi)) {
            const auto [keys, rejected] = watch.time(count, [&] {
                std::uint64_t total = 0;
                const auto visit = [&total](const draw& item, const Object& object) {
                    total += sort_key(object, item.mesh);
                };
                std::size_t skipped = 0;
                for (const auto& draws : lists) skipped += stream.map.resolve_each(draws, visit, &draw::material);
                return std::pair(total, skipped);
            });
            expect(keys == expected && rejected == count - stream.values.size(), "the draw list's keys");
        }
    };
}

template <handle_kind Kind> void add_single(const char* workload) {
    for_each_cell([&]<class Object>(std::type_identity<Object>, cell shape, const std::string& name) {
        add(workload, name, "genreg", single<reserved_genreg<Object>, Kind>(shape));
        add(workload, name, "genreg grown", single<grown_genreg<Object>, Kind>(shape));
        for_each_checked_peer<Object>([&]<class Map>(std::type_identity<Map>, const char* peer) {
            add(workload, name, peer, single<Map, Kind>(shape));
        });
        if (shape.stale_percent == 0) add(workload, name, "(raw array)", single<raw_array<Object>, Kind>(shape));
    });
}

} // namespace

void add_resolve() {
    for_each_cell([]<class Object>(std::type_identity<Object>, cell shape, const std::string& name) {
        const auto add_map = [&]<class Map>(std::type_identity<Map>, const char* contender) {
            add("resolve_each", name, contender, draw_list<Map, Object>(shape));
            if (chosen().other_inputs)
                add("resolve_each, lists of 40", name, contender, draw_list<Map, Object>(shape, 40));
        };
        add_map(std::type_identity<reserved_genreg<Object>>{}, "genreg");
        for_each_checked_peer<Object>(add_map);
        for_each_prefetching_peer<Object>(add_map);
        if (shape.stale_percent == 0) add_map(std::type_identity<raw_array<Object>>{}, "(raw array)");
    });
    add_single<handle_kind::lease>("resolve a lease");
    add_single<handle_kind::transient>("resolve a frame handle");

    using object = plain_object<64>;
    for (const std::size_t live : {kibi, mebi, 10 * mebi}) {
        if (chosen().check_only && live != kibi) continue;
        add("scaling", count_name(live), "genreg", single<reserved_genreg<object>, handle_kind::lease>({live, 0}));
        add("scaling", count_name(live), "(raw array)", single<raw_array<object>, handle_kind::lease>({live, 0}));
    }
}

} // namespace bench
