// Walking every live object, beside the usual container with stable addresses.
#include "support/harness.hpp"

#include <genreg/generational_registry.hpp>

#ifdef GENREG_HAVE_COLONY
#include <plf_colony.h>
#endif

namespace bench {
namespace {

using object = plain_object<64>;

struct genreg_pool {
    explicit genreg_pool(std::size_t capacity) : objects({.reserve = capacity}) {}
    auto insert(std::uint64_t value) { return objects.acquire(value); }
    void erase(genreg::lease<object> handle) { objects.release(handle); }
    std::uint64_t sum() {
        std::uint64_t total = 0;
        for (const auto [lease, each] : objects.leases()) total += each.value();
        return total;
    }
    genreg::generational_registry<object> objects;
};

#ifdef GENREG_HAVE_COLONY
struct colony_pool {
    explicit colony_pool(std::size_t capacity) { objects.reserve(capacity); }
    auto insert(std::uint64_t value) { return objects.emplace(value); }
    void erase(const plf::colony<object>::iterator& position) { objects.erase(position); }
    std::uint64_t sum() {
        std::uint64_t total = 0;
        for (const object& each : objects) total += each.value();
        return total;
    }
    plf::colony<object> objects;
};
#endif

template <class Pool> auto walk(std::size_t slots, unsigned occupied_percent) {
    return [=](stopwatch& watch) {
        Pool pool(slots);
        std::vector<decltype(pool.insert(0))> handles;
        for (std::size_t index = 0; index != slots; ++index) handles.push_back(pool.insert(index));
        std::mt19937_64 random(slots);
        std::uint64_t expected = 0;
        std::size_t live = 0;
        for (std::size_t index = 0; index != slots; ++index) {
            if (random() % 100 >= occupied_percent) {
                pool.erase(handles[index]);
            } else {
                expected += index;
                ++live;
            }
        }
        while (watch.wants_more(4 * mebi))
            expect(watch.time(live, [&pool] { return pool.sum(); }) == expected, "the sum of the live objects");
    };
}

} // namespace

void add_iteration() {
    for (const cell shape : cells()) {
        const unsigned occupied = shape.stale_percent == 25 ? 50 : 100 - shape.stale_percent;
        const std::string name = count_name(shape.live) + " slots, " + std::to_string(occupied) + "% occupied";
        add("leases()", name, "genreg", walk<genreg_pool>(shape.live, occupied));
#ifdef GENREG_HAVE_COLONY
        add("leases()", name, "plf::colony", walk<colony_pool>(shape.live, occupied));
#endif
    }
}

} // namespace bench
