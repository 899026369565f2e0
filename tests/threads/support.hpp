// What the tests of threads share. Every loop is bounded and yields, so one core is enough.
#pragma once

#include "../support/catch.hpp"
#include "../support/target.hpp"

#include <genreg/concurrent.hpp>

#include <algorithm>
#include <array>
#include <functional>
#include <future>
#include <vector>

namespace threads {

using genreg::resolve_status;

struct census {
    std::atomic<int> made = 0, destroyed = 0, faults = 0;
    std::atomic<int> hits = 0; // checks that ran: a race in which every call failed would prove nothing
    std::thread::id collector = std::this_thread::get_id();
    void expect(bool holds) { faults += holds ? 0 : 1; }
    void expect_of_found(bool holds) { expect(holds), ++hits; }
};

/// Plain fields, so that ThreadSanitizer sees any read that is not ordered with construction or destruction.
struct asset {
    asset(census& into, std::uint32_t identity) : counts(&into), id(identity) { ++counts->made; }
    asset(census& into, const std::function<void()>& while_constructing) : asset(into, 1) { while_constructing(); }
    census* counts;
    std::uint32_t id;
    bool alive = true;
    char so_that_pages_come_and_go[1000];
};

struct asset_deleter {
    std::function<void()> also;
    void operator()(asset& dying) const {
        dying.counts->expect(std::exchange(dying.alive, false) &&
                             std::this_thread::get_id() == dying.counts->collector);
        ++dying.counts->destroyed;
        if (also) also();
    }
};

using registry = genreg::concurrent_registry<asset, asset_deleter>;
using lease = registry::lease_type;

/// Runs `job(worker, step)` on other threads, while this one runs frames as an engine would: it collects
/// a frame once every worker has moved past it.
template <class Registry> void run_engine(Registry& assets, census& counts, std::uint32_t steps, auto job) {
    constexpr std::uint32_t workers = 3;
    std::array<std::atomic<std::uint64_t>, workers> working_in{};
    std::vector<std::thread> threads;
    for (std::uint32_t worker = 0; worker != workers; ++worker) {
        threads.emplace_back([&, worker] {
            for (std::uint32_t step = 0; step != steps; ++step) {
                working_in[worker] = assets.frame();
                job(worker, step);
                if (step % 16 == 0) std::this_thread::yield();
            }
            working_in[worker] = UINT64_MAX;
        });
    }
    for (std::uint64_t oldest = 0; oldest != UINT64_MAX; std::this_thread::yield()) {
        assets.begin_frame(assets.frame() + 1);
        oldest = UINT64_MAX;
        for (const auto& frame : working_in) oldest = std::min(oldest, frame.load());
        if (oldest != 0) assets.collect(std::min(oldest, assets.frame()) - 1);
    }
    for (std::thread& thread : threads) thread.join();
    assets.clear();
    assets.collect_all();
    CHECK(counts.hits != 0);
    CHECK(counts.faults == 0);
    CHECK(counts.made == counts.destroyed);
    CHECK(assets.stats().occupied == 0);
}

/// Leases that threads swap in and read out. Relaxed, so that only the registry orders the objects.
class board {
public:
    lease read(std::uint32_t place) { return lease::from_bits(places_[place % size].load(std::memory_order_relaxed)); }
    lease swap(std::uint32_t place, lease next) {
        return lease::from_bits(places_[place % size].exchange(next.to_bits(), std::memory_order_relaxed));
    }

private:
    static constexpr std::uint32_t size = 7;
    std::array<std::atomic<std::uint64_t>, size> places_{};
};

/// An id that tells every identity of a registry from every other.
inline std::uint32_t id_of(lease handle) { return handle.generation() << 16 ^ handle.slot(); }

lease make_checkable(auto& assets, census& counts) {
    const lease made = assets.acquire_pending();
    assets.emplace(made, counts, id_of(made));
    return made;
}

/// Runs `job(index)` on that many threads, which all exist before any begins.
void together(std::size_t count, auto job) {
    std::atomic<std::size_t> arrived = 0;
    std::vector<std::thread> running;
    while (running.size() != count)
        running.emplace_back([&, index = running.size()] {
            for (++arrived; arrived != count;) std::this_thread::yield();
            job(index);
        });
    for (std::thread& thread : running) thread.join();
}

} // namespace threads
