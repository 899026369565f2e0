// Holders, timelines and pools beside other threads.
#include "support.hpp"

#include <genreg/timeline.hpp>
#include <genreg/transient_pool.hpp>

#include <memory>

using namespace threads;

TEST_CASE("holders may be dropped on other threads while their registry is destroyed") {
    SKIP_UNLESS(has_threads);
    for (int round = 0; round != 100; ++round) {
        const auto token = std::make_shared<int>();
        auto objects = std::make_unique<genreg::concurrent_registry<std::shared_ptr<int>>>();
        std::array<std::vector<genreg::unique_lease<genreg::concurrent_registry<std::shared_ptr<int>>>>, 2> holders;
        for (std::size_t index = 0; index != 400; ++index)
            holders[index % 2].emplace_back(*objects, objects->acquire(token));
        together(3, [&](std::size_t thread) { thread == 2 ? objects.reset() : holders[thread].clear(); });
        REQUIRE(token.use_count() == 1);
    }
}

TEST_CASE("holders of a plain registry that has gone may be dropped on several threads") {
    SKIP_UNLESS(has_threads);
    const auto token = std::make_shared<int>();
    std::array<std::vector<genreg::unique_lease<genreg::generational_registry<std::shared_ptr<int>>>>, 3> holders;
    {
        genreg::generational_registry<std::shared_ptr<int>> objects;
        for (std::size_t index = 0; index != 3000; ++index)
            holders[index % 3].emplace_back(objects, objects.acquire(token));
    }
    together(3, [&](std::size_t thread) { holders[thread].clear(); });
    CHECK(token.use_count() == 1);
}

TEST_CASE("any thread may keep on a timeline, and collect it") {
    SKIP_UNLESS(has_threads);
    census counts;
    registry assets;
    genreg::timeline uploads;
    std::atomic<std::uint64_t> next = 100;
    std::atomic<std::size_t> dropped = 0, finished = 0;
    run_engine(assets, counts, 3000, [&](std::uint32_t worker, std::uint32_t step) {
        genreg::unique_lease owner(assets, assets.acquire(counts, step));
        auto pin = assets.pin(owner.get());
        const asset* const held = pin.get();
        uploads.keep(
            std::shared_ptr<void>(nullptr, [&counts, held, pin = std::make_shared<decltype(pin)>(std::move(pin))](
                                               void*) { counts.expect_of_found(held->alive); }),
            ++next);
        uploads.keep(assets.pin(owner.get()), next - worker);
        uploads.keep(std::move(owner), next - 50);
        dropped += uploads.collect(next - 20);
        if (step == 2999 && ++finished == 3) dropped += uploads.collect_all();
    });
    CHECK(dropped == std::size_t{3} * 3 * 3000);
}

TEST_CASE("each worker may have a pool, while the render thread begins frames and clears") {
    SKIP_UNLESS(has_threads);
    census counts;
    registry assets;
    using pool = genreg::transient_pool<registry, std::uint32_t>;
    std::array pools{pool(assets, genreg::reuse::in_queue_order), pool(assets, genreg::reuse::in_queue_order, 1),
                     pool(assets, genreg::reuse::after_fence)};
    run_engine(assets, counts, 5000, [&](std::uint32_t worker, std::uint32_t step) {
        const std::uint32_t description = worker * 8 + step % 5;
        const auto target = pools[worker].create(description, [&](std::uint32_t id) { return asset(counts, id); });
        if (const auto found = assets.resolve(target)) counts.expect_of_found(found->alive && found->id == description);
        if (step % 3 != 0) pools[worker].release(target);
        if (step % 1000 == 999) assets.clear();
    });
    CHECK(counts.made < 3 * 5000);
}
