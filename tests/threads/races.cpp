// Calls that race each other on a concurrent registry.
#include "support.hpp"

#include <genreg/diagnostics.hpp>

#include <deque>
#include <map>
#include <set>

using namespace threads;

TEMPLATE_TEST_CASE("a resolve that races release and slot reuse never gives another object", "[threads]",
                   genreg::default_traits, genreg::diagnosed<>) {
    SKIP_UNLESS(has_threads);
    census counts;
    genreg::concurrent_registry<asset, asset_deleter, TestType> assets;
    board shared;
    run_engine(assets, counts, 10'000, [&](std::uint32_t worker, std::uint32_t step) {
        const lease seen = shared.read(step);
        if (worker == 0) assets.release(shared.swap(step, make_checkable(assets, counts)));
        if (const auto found = assets.resolve(seen)) counts.expect_of_found(found->alive && found->id == id_of(seen));
        if (const auto found = assets.resolve(assets.import(seen)))
            counts.expect_of_found(found->alive && found->id == id_of(seen));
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
        if (worker == 0) static_cast<void>(shared.swap(step + 1, assets.acquire(counts, 9U)));
        counts.expect(
            assets.resolve_each(early, [&](lease, const asset& found) { counts.expect(&found == address); }) == 0);
        if (const auto found = assets.resolve(shared.read(step))) counts.expect_of_found(found->id == 9);
        // A lease that nobody has handed over yet: it may be refused, but never shows a half-made object.
        const auto guessed = lease::from_parts(assets.stats().slots, 1, assets.epoch());
        if (const auto found = assets.resolve(guessed)) counts.expect_of_found(found->id == 9);
    });
}

TEST_CASE("transients and externals made during begin_frame belong to one frame, and all expire", "[threads]") {
    SKIP_UNLESS(has_threads);
    census counts, outside;
    std::array<asset, 3> externals{asset(outside, 0), asset(outside, 1), asset(outside, 2)};
    registry assets;
    run_engine(assets, counts, 10'000, [&](std::uint32_t worker, std::uint32_t step) {
        const auto own = assets.create(counts, step * 3 + worker), view = assets.import_external(externals[worker]);
        if (const auto found = assets.resolve(own))
            counts.expect_of_found(found->alive && found->id == step * 3 + worker);
        if (const auto found = assets.resolve(view)) counts.expect_of_found(found.get() == &externals[worker]);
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
        if (worker == 0) assets.release(shared.swap(step + 1, assets.acquire_pending()));
        bool ran = false;
        const auto made = assets.emplace(shared.read(step), counts, [&] { ran = true, std::this_thread::yield(); });
        counts.expect(made.took_arguments() == ran);
        if (made) counts.expect_of_found(made->alive);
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
        if (pin) counts.expect_of_found(pin->alive);
        const lease seen = shared.read(step + 1);
        if (step % 100 == 0) {
            pin = assets.pin(seen);
            counts.expect(!pin || pin->id == id_of(seen));
        }
        if (step == 9'999) pin = {};
    });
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
    std::map<std::string, std::uint64_t> counts;
    for (const genreg::site_total& site : report.sites) counts[site.latest.used_by] = site.count;
    CHECK(counts == std::map<std::string, std::uint64_t>{{"first", 2000}, {"second", 2000}});
}

TEST_CASE("of several releases that race, exactly one wins") {
    SKIP_UNLESS(has_threads);
    census counts;
    registry assets;
    std::vector<lease> all(8000);
    together(4, [&](std::size_t thread) {
        for (std::size_t index = thread; index < all.size(); index += 4) all[index] = assets.acquire(counts, 0U);
    });
    std::atomic<std::size_t> won = 0;
    together(4, [&](std::size_t thread) {
        for (const lease each : all) {
            if (thread != 0) won += assets.release(each) ? 1U : 0U;
            else assets.defer_release(each), won += assets.drain().released;
        }
    });
    CHECK(won == all.size());
    CHECK(assets.collect_all() == all.size());
    CHECK(counts.faults == 0);
}

TEST_CASE("shrink_to_fit and reserve may race every other call") {
    SKIP_UNLESS(has_threads);
    census counts;
    registry assets;
    board shared;
    run_engine(assets, counts, 2000, [&](std::uint32_t worker, std::uint32_t step) {
        const lease seen = shared.read(step);
        if (worker == 0) step % 8 == 0 ? assets.reserve(step) : assets.shrink_to_fit();
        else
            assets.release(shared.swap(step + 1, make_checkable(assets, counts))),
                assets.release(assets.acquire(counts, 0U));
        if (const auto found = assets.resolve(seen)) counts.expect_of_found(found->alive && found->id == id_of(seen));
    });
}

TEST_CASE("registries made on several threads at once get different epochs") {
    SKIP_UNLESS(has_threads);
    std::array<std::deque<genreg::generational_registry<int>>, 4> made;
    together(4, [&](std::size_t thread) {
        for (int count = 0; count != 500; ++count) made[thread].emplace_back().begin_epoch();
    });
    std::set<std::uint32_t> epochs;
    for (const auto& of_one_thread : made)
        for (const auto& each : of_one_thread) epochs.insert(each.epoch());
    CHECK(epochs.size() == 2000);
}

TEST_CASE("a pass_scope may end on another thread, after its own has gone") {
    SKIP_UNLESS(has_threads);
    genreg::concurrent_registry<int, genreg::no_deleter, genreg::diagnosed<>> numbers;
    auto own = std::make_unique<genreg::pass_scope>("moved away");
    std::unique_ptr<genreg::pass_scope> theirs;
    std::thread([&] { own.reset(), theirs = std::make_unique<genreg::pass_scope>("theirs"); }).join();
    static_cast<void>(numbers.acquire(1));
    theirs.reset();
    CHECK(genreg::diagnose(numbers).live_leases.at(0).created_by.empty());
}
