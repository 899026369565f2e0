// A filled pool and a long random stream of handles into it, with the answers that it must give.
#pragma once

#include "harness.hpp"

#include <algorithm>

namespace bench {

enum class handle_kind { lease, transient };

template <class Map, handle_kind Kind = handle_kind::lease> struct handle_stream {
    static auto make(Map& into, std::uint64_t value) {
        if constexpr (Kind == handle_kind::lease) return into.acquire(value);
        else return into.create(value);
    }
    using handle = decltype(make(std::declval<Map&>(), 0));

    /// Object `i` holds the value `i`. Its stale handle names an earlier occupant of the same slot.
    explicit handle_stream(cell shape) : map(shape.live) {
        std::vector<handle> good, stale;
        for (std::size_t index = 0; index != shape.live; ++index) {
            if (shape.stale_percent != 0) {
                stale.push_back(make(map, index));
                if constexpr (requires { stale.back().named; }) map.release(stale.back().named);
                else map.release(stale.back());
            }
            good.push_back(make(map, index));
        }
        std::mt19937_64 random(shape.live);
        for (std::size_t left = std::clamp(shape.live, stream_length, mebi); left != 0; --left) {
            const std::size_t index = random() % shape.live;
            const bool is_stale = shape.draw_stale(random);
            handles.push_back(is_stale ? stale[index] : good[index]);
            if (!is_stale) values.push_back(index);
        }
    }

    Map map;
    std::vector<handle> handles;
    std::vector<std::uint64_t> values; // of the objects that the good handles name, in order
};

/// Reads one word of each object, one resolve at a time.
template <class Stream> void time_resolves(Stream& stream, stopwatch& watch, std::size_t operations) {
    std::uint64_t expected = 0;
    for (const std::uint64_t value : stream.values) expected += value;
    while (watch.wants_more(operations)) {
        const std::uint64_t sum = watch.time(stream.handles.size(), [&stream] {
            std::uint64_t total = 0;
            auto& map = stream.map;
            const auto* const last = stream.handles.data() + stream.handles.size();
            for (const auto* next = stream.handles.data(); next != last; ++next)
                if (const auto found = map.resolve(*next)) total += found->value();
            return total;
        });
        expect(sum == expected, "the sum of the resolved objects");
    }
}

} // namespace bench
