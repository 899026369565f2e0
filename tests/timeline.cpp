#include "support/engine.hpp"
#include "support/heap.hpp"

#include <genreg/timeline.hpp>

#include <functional>
#include <memory>

namespace {

/// Calls `then` when the last copy goes.
std::shared_ptr<void> when_dropped(std::function<void()> then) {
    return {nullptr, [then = std::move(then)](void* /*nothing*/) { then(); }};
}

} // namespace

TEST_CASE("a timeline drops holders by value, and in order of arrival within one, whatever order they came in") {
    genreg::timeline uploads;
    std::vector<int> dropped;
    int arrival = 0;
    for (const std::uint64_t value : {5U, 3U, 5U, 9U, 3U, 0U, 5U, 7U})
        uploads.keep(when_dropped([&dropped, own = arrival++] { dropped.push_back(own); }), value);
    CHECK(uploads.size() == 8);
    CHECK(uploads.collect(0) == 1);
    CHECK(uploads.collect(4) == 2);
    CHECK(uploads.collect(2) == 0);
    CHECK(uploads.collect(8) == 4);
    CHECK(uploads.collect_all() == 1);
    CHECK(dropped == std::vector{5, 1, 4, 0, 2, 6, 7, 3});
}

TEST_CASE("a holder's destructor may call keep, and a timeline's destructor drops what is left") {
    int dropped = 0;
    {
        genreg::timeline uploads;
        uploads.keep(when_dropped([&] {
                         for (std::uint64_t value = 1; value <= 200; ++value)
                             uploads.keep(when_dropped([&] { ++dropped; }), value);
                     }),
                     1);
        CHECK(uploads.collect(100) == 101);
        CHECK(dropped == 100);
    }
    CHECK(dropped == 200);
}

TEMPLATE_TEST_CASE("during a 60-frame upload only that texture waits", "", fenced, concurrent, watched) {
    engine<TestType> e(2, 60);
    genreg::timeline uploads;
    const auto terrain = e.buffers.acquire(e.gpu.make());
    const gpu_buffer uploaded = *e.buffers.resolve(terrain);
    e.gpu.use(uploaded, 1, fake_gpu::transfer);
    uploads.keep(e.buffers.pin(terrain), 1);
    e.buffers.release(terrain);
    const auto draw = [&] {
        e.gpu.submit(e.buffers.frame(), fake_gpu::transfer);
        uploads.collect(e.gpu.completed(fake_gpu::transfer));
        e.gpu.use(e.buffers, e.buffers.create(e.gpu.make()));
        REQUIRE(e.gpu.alive() <= 4);
    };
    e.run_frames(60, draw);
    CHECK(e.gpu.is_alive(uploaded));
    e.run_frames(3, draw);
    CHECK_FALSE(e.gpu.is_alive(uploaded));
}

TEST_CASE("without the pin, the fake GPU catches a transfer that outlasts its frame") {
    fake_gpu gpu(0, 60);
    genreg::fenced_registry<gpu_buffer, fake_gpu::deleter> buffers({.deleter = {&gpu}});
    buffers.begin_frame(1);
    gpu.use(*buffers.resolve(buffers.create(gpu.make())), 1, fake_gpu::transfer);
    buffers.begin_frame(2);
    buffers.collect(1);
    CHECK(gpu.faults() == 1);
}

TEMPLATE_TEST_CASE("pins and unique_leases on a timeline cost no allocation in a steady loop", "", fenced, concurrent) {
    typename TestType::template registry<int> numbers;
    genreg::timeline uploads;
    const auto run_frames = [&] {
        const heap_watch heap;
        for (int count = 0; count != 200; ++count) {
            const std::uint64_t frame = numbers.frame() + 1;
            numbers.begin_frame(frame);
            numbers.collect(frame - 1);
            uploads.collect(frame);
            for (std::uint64_t index = 0; index != 50; ++index) {
                genreg::unique_lease owner(numbers, numbers.acquire(0));
                uploads.keep(numbers.pin(owner.get()), frame + 1 + index % 3);
                uploads.keep(std::move(owner), frame + 2);
            }
        }
        return heap.calls;
    };
    CHECK(run_frames() != 0);
    CHECK(run_frames() == 0);
    CHECK(numbers.size() == 100);
}

TEST_CASE("an empty pin or holder may be kept, and a holder's registry may go first") {
    genreg::timeline uploads;
    {
        genreg::fenced_registry<int> numbers;
        uploads.keep(numbers.pin({}), 1);
        uploads.keep(genreg::unique_lease<decltype(numbers)>(), 1);
        uploads.keep(genreg::unique_lease(numbers, numbers.acquire(1)), 1);
    }
    CHECK(uploads.collect(1) == 3);
}

TEST_CASE("if keep throws, the caller still has the holder") {
    genreg::fenced_registry<int> numbers;
    const auto kept = numbers.acquire(1);
    int failures = 0;
    for (std::size_t failing = 0; failing != 3; ++failing) {
        genreg::timeline uploads, others;
        auto pin = numbers.pin(kept);
        auto boxed = std::make_unique<int>(1);
        const auto throws = [&](auto keep) {
            try {
                const heap_watch heap(failing);
                keep();
            } catch (const std::bad_alloc&) {
                return ++failures, true;
            }
            return false;
        };
        const bool pin_refused = throws([&] { uploads.keep(std::move(pin), 1); });
        const bool box_refused = throws([&] { others.keep(std::move(boxed), 1); });
        CHECK(std::pair(static_cast<bool>(pin), uploads.size() == 0) == std::pair(pin_refused, pin_refused));
        CHECK(std::pair(boxed != nullptr, others.size() == 0) == std::pair(box_refused, box_refused));
    }
    CHECK(failures == 5);

    struct unmovable_today {
        unmovable_today() = default;
        // NOLINTNEXTLINE(performance-noexcept-move-constructor)
        unmovable_today(unmovable_today&& /*other*/) { throw std::domain_error("move"); }
    };
    genreg::timeline uploads;
    CHECK_THROWS_AS(uploads.keep(unmovable_today(), 1), std::domain_error);
    CHECK(uploads.size() == 0);
}

TEST_CASE("a class derived from a pin or a unique_lease is kept whole") {
    genreg::fenced_registry<int> numbers;
    struct owner : genreg::unique_lease<decltype(numbers)> {
        std::shared_ptr<int> staging;
    };
    struct upload : genreg::pinned<int> {
        std::shared_ptr<int> staging;
    };
    const auto staging = std::make_shared<int>();
    const auto kept = numbers.acquire(1);
    genreg::timeline uploads;
    uploads.keep(owner{{numbers, kept}, staging}, 1);
    uploads.keep(upload{numbers.pin(kept), staging}, 1);
    CHECK(staging.use_count() == 3);
    uploads.collect(1);
    CHECK(std::pair(staging.use_count(), numbers.collect_all()) == std::pair<long, std::size_t>(1, 1));
}
