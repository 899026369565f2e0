// Stress for the concurrent registry. Every loop is bounded and yields, so one core is enough.
#include "support/catch.hpp"
#include "support/target.hpp"

#include <genreg/concurrent.hpp>
#include <genreg/diagnostics.hpp>

#include <array>
#include <future>
#include <vector>

namespace {

using genreg::resolve_status;

struct census {
    std::atomic<int> made = 0, destroyed = 0, faults = 0;
    std::thread::id collector = std::this_thread::get_id();
    void expect(bool holds) { faults += holds ? 0 : 1; }
};

/// Plain fields, so that ThreadSanitizer sees any read that is not ordered with construction or destruction.
struct asset {
    asset(census& into, std::uint32_t identity) : counts(&into), id(identity) { ++counts->made; }
    asset(census& into, const std::function<void()>& while_constructing) : asset(into, 1) { while_constructing(); }
    census* counts;
    std::uint32_t id;
    bool alive = true;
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
std::uint32_t id_of(lease handle) { return handle.generation() << 16 ^ handle.slot(); }

lease make_checkable(auto& assets, census& counts) {
    const lease made = assets.acquire_pending();
    assets.emplace(made, counts, id_of(made));
    return made;
}

} // namespace

TEMPLATE_TEST_CASE("a resolve that races release and slot reuse never gives another object", "[threads]",
                   genreg::default_traits, genreg::diagnosed<>) {
    SKIP_UNLESS(has_threads);
    census counts;
    genreg::concurrent_registry<asset, asset_deleter, TestType> assets;
    board shared;
    run_engine(assets, counts, 10'000, [&](std::uint32_t worker, std::uint32_t step) {
        const lease seen = shared.read(step);
        if (worker == 0) assets.release(shared.swap(step, make_checkable(assets, counts)));
        if (const auto found = assets.resolve(seen)) counts.expect(found->alive && found->id == id_of(seen));
        if (const auto found = assets.resolve(assets.import(seen)))
            counts.expect(found->alive && found->id == id_of(seen));
        if constexpr (!std::is_same_v<TestType, genreg::default_traits>)
            if (step % 2000 == 0) counts.expect(genreg::diagnose(assets).live_leases.size() <= 8);
    });
}

TEST_CASE("resolves keep working while the registry grows", "[threads]") {
    SKIP_UNLESS(has_threads);
    census counts;
    registry assets({.reserve = 5});
    const std::vector<lease> early(40, assets.acquire(counts, 7U));
    const asset* const address = assets.resolve(early[0]).get();
    board shared;
    run_engine(assets, counts, 20'000, [&](std::uint32_t worker, std::uint32_t step) {
        if (worker == 0) return static_cast<void>(shared.swap(step, assets.acquire(counts, 9U)));
        counts.expect(
            assets.resolve_each(early, [&](lease, const asset& found) { counts.expect(&found == address); }) == 0);
        if (const auto found = assets.resolve(shared.read(step))) counts.expect(found->id == 9);
        // A lease that nobody has handed over yet: it may be refused, but never shows a half-made object.
        const auto guessed = lease::from_parts(assets.stats().slots, 1, assets.epoch());
        if (const auto found = assets.resolve(guessed)) counts.expect(found->id == 9);
    });
}

TEST_CASE("transients and externals made during begin_frame belong to one frame, and all expire", "[threads]") {
    SKIP_UNLESS(has_threads);
    census counts, outside;
    std::array<asset, 3> externals{asset(outside, 0), asset(outside, 1), asset(outside, 2)};
    registry assets;
    run_engine(assets, counts, 10'000, [&](std::uint32_t worker, std::uint32_t step) {
        const auto own = assets.create(counts, step * 3 + worker), view = assets.import_external(externals[worker]);
        if (const auto found = assets.resolve(own)) counts.expect(found->alive && found->id == step * 3 + worker);
        if (const auto found = assets.resolve(view)) counts.expect(found.get() == &externals[worker]);
        if (assets.frame() != own.frame()) counts.expect(assets.status(own) == resolve_status::wrong_frame);
        if (step % 3 == 0) assets.defer_release(own);
    });
}

TEST_CASE("emplace that races emplace and cancel makes at most one object", "[threads]") {
    SKIP_UNLESS(has_threads);
    census counts;
    registry assets;
    board shared;
    run_engine(assets, counts, 10'000, [&](std::uint32_t worker, std::uint32_t step) {
        if (worker == 0) return static_cast<void>(assets.release(shared.swap(step, assets.acquire_pending())));
        const auto made = assets.emplace(shared.read(step), counts, [] { std::this_thread::yield(); });
        if (made) counts.expect(made->alive);
    });
}

TEST_CASE("a pin that races collect keeps its object whole", "[threads]") {
    SKIP_UNLESS(has_threads);
    census counts;
    registry assets;
    board shared;
    std::array<genreg::pinned<asset>, 3> kept_across_frames;
    run_engine(assets, counts, 10'000, [&](std::uint32_t worker, std::uint32_t step) {
        if (worker == 0) assets.release(shared.swap(step, make_checkable(assets, counts)));
        auto& pin = kept_across_frames[worker];
        if (pin) counts.expect(pin->alive);
        const lease seen = shared.read(step + 1);
        if (step % 100 == 0) {
            pin = assets.pin(seen);
            counts.expect(!pin || pin->id == id_of(seen));
        }
        if (step == 9'999) pin = {};
    });
}

TEST_CASE("several producers deferring into one drain lose no command", "[threads]") {
    SKIP_UNLESS(has_threads);
    constexpr std::size_t objects = 20'000, producers = 3;
    census counts;
    registry assets;
    std::vector<lease> all;
    while (all.size() != objects) all.push_back(assets.acquire(counts, 0U));
    std::vector<std::future<void>> running;
    while (running.size() != producers)
        running.push_back(std::async(std::launch::async, [&] {
            for (const lease each : all) assets.defer_release(each);
        }));

    genreg::drain_result total;
    for (bool last = false; !last; std::this_thread::yield()) {
        last = std::all_of(running.begin(), running.end(), [](auto& each) {
            return each.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
        });
        const auto drained = assets.drain();
        total = {total.released + drained.released, total.stale + drained.stale};
        assets.collect_all();
    }
    CHECK(total == genreg::drain_result{objects, objects * (producers - 1)});
    CHECK(counts.destroyed == static_cast<int>(objects));
    CHECK(counts.faults == 0);
}

TEST_CASE("no thread waits on another's constructor, and collect skips what is being built", "[threads]") {
    SKIP_UNLESS(has_threads);
    census counts;
    registry assets;
    assets.begin_frame(1);
    const lease chunk = assets.acquire_pending();
    std::promise<void> started, may_finish;
    auto loader = std::async(std::launch::async, [&] {
        return assets.emplace(chunk, counts, [&] { started.set_value(), may_finish.get_future().wait(); }).status();
    });
    started.get_future().wait();

    assets.release(chunk);
    assets.release(assets.acquire(counts, 0U));
    assets.begin_frame(2);
    CHECK(assets.collect(1) == 1);
    CHECK(assets.collect_all() == 0);
    may_finish.set_value();
    CHECK(loader.get() == resolve_status::released);
    CHECK(assets.collect(1) == 1);
}

TEST_CASE("no thread waits on another's deleter, and what it adds may wait for the next sweep", "[threads]") {
    SKIP_UNLESS(has_threads);
    census counts;
    registry* self = nullptr;
    const auto churn_elsewhere = [&] {
        if (self != nullptr) std::thread([&] { self->release(self->acquire(counts, 0U)); }).join();
    };
    registry assets({.deleter = {churn_elsewhere}});
    self = &assets;
    assets.release(assets.acquire(counts, 0U));
    CHECK(assets.collect_all() == 1);
    CHECK(assets.stats().waiting == 1);
    self = nullptr;
}

TEST_CASE("a sweep finishes its own deleters' chains, however many owners other threads add", "[threads]") {
    SKIP_UNLESS(has_threads);
    struct node {
        std::function<void()> when_destroyed;
        ~node() { when_destroyed(); }
    };
    genreg::concurrent_registry<node> nodes;
    bool producing = true;
    int children_destroyed = 0;
    std::function<void()> release_an_owner = [&] {
        const auto child = nodes.acquire([&] { ++children_destroyed; });
        nodes.release(nodes.acquire([&, child] {
            for (int count = 0; producing && count != 2; ++count) std::thread(release_an_owner).join();
            nodes.release(child);
        }));
    };
    nodes.begin_frame(1);
    release_an_owner();
    CHECK(nodes.collect(1) == 2);
    CHECK(children_destroyed == 1);

    producing = false;
    nodes.begin_frame(2);
    CHECK(nodes.collect(1) == 2); // the other threads' owners, whose children now wait for frame 2
    CHECK(nodes.collect(2) == 2);
}

TEST_CASE("a spin lock that is held for long is still handed over", "[threads]") {
    SKIP_UNLESS(has_threads);
    genreg::detail::spin_lock lock;
    int guarded = 0;
    lock.lock();
    auto waiter = std::async(std::launch::async, [&] {
        const std::lock_guard locked(lock);
        return guarded;
    });
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    guarded = 1;
    lock.unlock();
    CHECK(waiter.get() == 1);
}

TEST_CASE("const resolves of a plain registry may run in parallel, with diagnostics on", "[threads]") {
    SKIP_UNLESS(has_threads);
    genreg::generational_registry<int, genreg::diagnosed<>> numbers;
    const auto stale = numbers.create(1);
    numbers.begin_frame();
    const auto work = [&reader = std::as_const(numbers), stale](const char* label) {
        const genreg::pass_scope pass(label);
        for (int index = 0; index != 2000; ++index) static_cast<void>(reader.resolve(stale));
    };
    const genreg::pass_scope pass("not theirs");
    std::thread first(work, "first"), second(work, "second");
    first.join();
    second.join();

    const genreg::report report = genreg::diagnose(numbers);
    CHECK(report.sites.at(0).count == 4000);
    CHECK(report.sites.at(0).latest.used_by != "not theirs");
}
