// Sweeps of 100 objects in a registry that holds, or once held, many more. The cost should not follow.
#include "support/harness.hpp"

#include <genreg/generational_registry.hpp>

namespace bench {
namespace {

using object = owning_object<64>;
using registry = genreg::fenced_registry<object>;
constexpr std::size_t swept = 100;

std::vector<registry::lease_type> acquire_many(registry& objects, std::size_t count) {
    std::vector<registry::lease_type> leases;
    while (leases.size() != count) leases.push_back(objects.acquire(1U));
    return leases;
}

/// `prepare` gives the sweep its 100 objects. The others stay live, or are released at the start.
void add_sweep(const char* name, bool others_stay, auto prepare, auto sweep) {
    for (const std::size_t others : {std::size_t{0}, chosen().check_only ? kibi : mebi}) {
        const std::string beside = others == 0 ? "(alone)" : "(in a large pool)";
        add("a sweep of 100 objects", name, beside, [=](stopwatch& watch) {
            registry objects;
            for (const auto lease : acquire_many(objects, others))
                if (!others_stay) objects.release(lease);
            objects.collect_all();
            while (watch.wants_more(2000)) {
                objects.begin_frame(objects.frame() + 1);
                prepare(objects);
                destroyed_sum = 0;
                watch.time(1, [&] { return sweep(objects); });
                objects.collect_all();
                expect(destroyed_sum == swept, "the objects that a sweep ended");
            }
        });
    }
}

} // namespace

void add_sweeps() {
    const auto create = [](registry& objects) {
        for (std::size_t index = 0; index != swept; ++index) static_cast<void>(objects.create(1U));
    };
    const auto defer = [](registry& objects) {
        for (const auto lease : acquire_many(objects, swept)) objects.defer_release(lease);
    };
    const auto release = [&](registry& objects) {
        defer(objects);
        objects.begin_frame(objects.frame() + 1);
    };
    const auto acquire = [](registry& objects) { acquire_many(objects, swept); };

    add_sweep("begin_frame", true, create, [](registry& objects) { return objects.begin_frame(objects.frame() + 1); });
    add_sweep("drain", true, defer, [](registry& objects) { return objects.drain(); });
    add_sweep("collect", true, release, [](registry& objects) { return objects.collect(objects.frame() - 1); });
    add_sweep("clear", false, acquire, [](registry& objects) { return objects.clear(), 0; });
    add_sweep("begin_epoch", false, acquire, [](registry& objects) { return objects.begin_epoch(), 0; });
}

} // namespace bench
