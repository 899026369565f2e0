// Timelines, side tables and groups, each against what an engine would write in its place.
#include "support/harness.hpp"

#include <genreg/concurrent.hpp>
#include <genreg/registry_group.hpp>
#include <genreg/side_table.hpp>

#include <deque>
#include <memory>
#include <mutex>
#include <thread>
#include <unordered_map>

namespace bench {
namespace {

using object = owning_object<64>;
using registry = genreg::fenced_registry<object>;
using lease = registry::lease_type;

template <class Registry> struct pins_on_a_timeline {
    explicit pins_on_a_timeline(std::size_t count) : objects({.reserve = count}) {
        while (all.size() != count) all.push_back(objects.acquire(1U));
    }
    void keep(std::size_t index, std::uint64_t value) { uploads.keep(objects.pin(all[index]), value); }
    std::size_t collect(std::uint64_t completed) { return uploads.collect(completed); }
    Registry objects;
    std::vector<lease> all;
    genreg::timeline uploads;
};

struct shared_pointers_in_a_deque {
    explicit shared_pointers_in_a_deque(std::size_t count) {
        std::thread([] {}).join(); // until a program has had a second thread, the library skips its atomics
        while (all.size() != count) all.push_back(std::make_shared<object>(1U));
    }
    void keep(std::size_t index, std::uint64_t value) {
        const std::lock_guard locked(mutex);
        kept.emplace_back(value, all[index]);
    }
    std::size_t collect(std::uint64_t completed) {
        const std::lock_guard locked(mutex);
        std::size_t dropped = 0;
        for (; !kept.empty() && kept.front().first <= completed; kept.pop_front()) ++dropped;
        return dropped;
    }
    std::vector<std::shared_ptr<object>> all;
    std::mutex mutex;
    std::deque<std::pair<std::uint64_t, std::shared_ptr<object>>> kept;
};

/// Each submit holds `count` of four times as many objects, and is collected two submits later.
template <class Uploads> auto uploads(std::size_t count) {
    return [count](stopwatch& watch) {
        Uploads queue(count * 4);
        std::mt19937_64 random(count);
        std::vector<std::size_t> picks(std::max(count, 16 * kibi) / count * count);
        for (std::size_t& pick : picks) pick = random() % (count * 4);
        std::uint64_t value = 2;
        std::size_t kept = 0, dropped = 0;
        for (; watch.wants_more(mebi); kept += picks.size()) {
            dropped += watch.time(picks.size(), [&] {
                std::size_t total = 0;
                for (std::size_t first = 0; first != picks.size(); first += count) {
                    for (std::size_t index = first; index != first + count; ++index) queue.keep(picks[index], value);
                    total += queue.collect(value++ - 2);
                }
                return total;
            });
        }
        expect(dropped + queue.collect(value) == kept, "the count of dropped holders");
    };
}

struct lease_map : std::unordered_map<lease, std::uint64_t> {
    explicit lease_map(const registry& /*unchecked*/) {}
    const std::uint64_t* find(lease key) const {
        const auto found = unordered_map::find(key);
        return found != end() ? &found->second : nullptr;
    }
};

template <class Table> auto finds(std::size_t count) {
    return [count](stopwatch& watch) {
        registry objects({.reserve = count});
        Table table(objects);
        std::vector<lease> all, stream;
        while (all.size() != count) all.push_back(objects.acquire(1U)), table.try_emplace(all.back(), all.size());
        std::mt19937_64 random(count);
        std::uint64_t expected = 0;
        while (stream.size() != stream_length) {
            const std::size_t index = random() % count;
            stream.push_back(all[index]);
            expected += index + 1;
        }
        while (watch.wants_more(mebi)) {
            const std::uint64_t sum = watch.time(stream.size(), [&] {
                std::uint64_t total = 0;
                for (const lease each : stream)
                    if (const std::uint64_t* const found = table.find(each)) total += *found;
                return total;
            });
            expect(sum == expected, "the sum of the values found");
        }
    };
}

/// Ten registries with `count` transients each; the time is for one frame of one of them.
auto group_frames(std::size_t count, bool by_hand) {
    return [=](stopwatch& watch) {
        std::array<registry, 10> all;
        auto group = std::apply([](auto&... each) { return genreg::registry_group(each...); }, all);
        std::uint64_t frame = 1;
        group.begin_frame(frame);
        while (watch.wants_more(20'000)) {
            for (registry& each : all)
                for (std::size_t index = 0; index != count; ++index) static_cast<void>(each.create(1U));
            const std::size_t destroyed = watch.time(all.size(), [&, id = ++frame] {
                if (!by_hand) return group.begin_frame(id), group.collect(id - 1);
                std::size_t total = 0;
                for (registry& each : all) each.begin_frame(id);
                for (registry& each : all) total += each.collect(id - 1);
                return total;
            });
            expect(destroyed == count * all.size(), "a group's frame");
        }
    };
}

} // namespace

void add_layer() {
    using sizes = std::array<std::size_t, 3>;
    for (const std::size_t count : chosen().other_inputs ? sizes{3, 200, 20000} : sizes{16, kibi, 64 * kibi}) {
        const std::string name = count_name(count) + " a submit", workload = "timeline: pin, keep, collect";
        add(workload, name, "genreg", uploads<pins_on_a_timeline<registry>>(count));
        add(workload, name, "genreg concurrent",
            uploads<pins_on_a_timeline<genreg::concurrent_registry<object>>>(count));
        add(workload, name, "mutex + deque of shared_ptr", uploads<shared_pointers_in_a_deque>(count));
    }
    for (const std::size_t count : chosen().other_inputs ? sizes{300, 20000, 250000} : sizes{kibi, 64 * kibi, mebi}) {
        if (chosen().check_only && count != kibi) continue;
        add("side_table::find", count_name(count), "genreg", finds<genreg::side_table<registry, std::uint64_t>>(count));
        add("side_table::find", count_name(count), "unordered_map", finds<lease_map>(count));
    }
    for (const std::size_t count : {1U, 256U}) {
        add("a registry's frame", count_name(count) + " transients", "(in a group)", group_frames(count, false));
        add("a registry's frame", count_name(count) + " transients", "(by hand)", group_frames(count, true));
    }
}

} // namespace bench
