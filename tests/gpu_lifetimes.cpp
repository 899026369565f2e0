// Faults that are common in engines, each against a GPU that lags 0 to 3 frames.
#include "support/catch.hpp"
#include "support/counting_allocator.hpp"
#include "support/fake_gpu.hpp"

#include <random>

namespace {

struct gpu_traits : counting_traits {
    using deleter = fake_gpu::deleter;
};

template <class Kind> struct renderer {
    explicit renderer(std::uint64_t lag) : gpu(lag), buffers({.deleter = {&gpu}, .allocator = &memory}) {}

    void run_frame(auto record) {
        buffers.begin_frame(buffers.frame() + 1);
        if constexpr (Kind::is_fenced) buffers.collect(gpu.completed());
        record();
        gpu.submit(buffers.frame());
    }
    void draw_with_a_transient() { gpu.use(buffers, buffers.create(gpu.make())); }

    allocations memory;
    fake_gpu gpu;
    typename Kind::template registry<gpu_buffer, gpu_traits> buffers;
};

template <class Kind> void at_each_lag(auto test) {
    for (std::uint64_t lag = 0; lag <= 3; ++lag) {
        CAPTURE(lag);
        renderer<Kind> r(lag);
        test(r);
        r.gpu.wait_idle();
        r.buffers.clear();
        r.buffers.collect_all();
        CHECK(r.gpu.faults() == 0);
        CHECK(r.gpu.alive() == 0);
    }
}

} // namespace

TEST_CASE("the fake GPU catches an unfenced registry") {
    renderer<plain> r(2);
    for (int frame = 0; frame != 2; ++frame) r.run_frame([&] { r.draw_with_a_transient(); });
    CHECK(r.gpu.faults() == 1);
}

TEMPLATE_TEST_CASE("a buffer that is made, used and released before its frame is submitted outlives that frame", "",
                   fenced, concurrent) {
    at_each_lag<TestType>([](auto& r) {
        const auto upload = [&] {
            const auto staging = r.buffers.acquire(r.gpu.make());
            r.gpu.use(r.buffers, staging);
            r.buffers.release(staging);
            r.buffers.collect(r.gpu.completed());
        };
        upload(); // at load time
        for (int frame = 0; frame != 10; ++frame) r.run_frame(upload);
    });
}

TEMPLATE_TEST_CASE("an object made and dropped every frame for 100,000 frames takes bounded slots and memory", "",
                   fenced, concurrent) {
    at_each_lag<TestType>([](auto& r) {
        std::size_t calls_when_warm = 0;
        for (int frame = 0; frame != 100'000; ++frame) {
            r.run_frame([&] { r.draw_with_a_transient(); });
            if (frame == 100) calls_when_warm = r.memory.calls;
        }
        CHECK(r.buffers.stats().slots <= 4);
        CHECK(r.memory.calls == calls_when_warm);
    });
}

TEMPLATE_TEST_CASE("memory comes back while the window is minimised and no frame begins", "", fenced, concurrent) {
    at_each_lag<TestType>([](auto& r) {
        r.run_frame([] {});
        r.gpu.wait_idle();
        for (int tick = 0; tick != 100; ++tick) {
            r.buffers.defer_release(r.buffers.acquire(r.gpu.make()));
            r.buffers.drain();
            r.buffers.collect(r.gpu.completed());
        }
        CHECK(r.gpu.alive() == 0);
        CHECK(r.buffers.stats().slots == 1);
    });
}

TEMPLATE_TEST_CASE("device loss destroys everything once, and the new timeline starts at 0", "", fenced, concurrent) {
    at_each_lag<TestType>([](auto& r) {
        const auto kept = r.buffers.acquire(r.gpu.make());
        for (int frame = 0; frame != 50; ++frame) r.run_frame([&] { r.draw_with_a_transient(); });
        r.buffers.defer_release(kept);

        r.gpu.lose_device();
        CHECK(r.buffers.collect(UINT64_MAX) == 0);
        r.buffers.begin_epoch();
        CHECK(r.gpu.alive() == 0);
        CHECK(r.buffers.frame() == 0);
        CHECK(r.buffers.stats().queued == 0);
        CHECK(r.buffers.resolve(kept).status() == genreg::resolve_status::wrong_epoch);

        for (int frame = 0; frame != 10; ++frame) {
            r.run_frame([&] { r.draw_with_a_transient(); });
            r.buffers.collect(47); // a value from the lost device
        }
        CHECK(r.gpu.alive() <= 4);
    });
}

TEMPLATE_TEST_CASE("no mix of calls destroys an object that an unfinished frame resolved", "", fenced, concurrent) {
    at_each_lag<TestType>([](auto& r) {
        std::mt19937 random(7);
        std::vector<genreg::lease<gpu_buffer>> leases(16);
        const auto record = [&] {
            auto& lease = leases[random() % leases.size()];
            r.gpu.use(r.buffers, r.buffers.import(lease));
            switch (random() % 8) {
            case 0: r.buffers.release(lease); break;
            case 1: r.buffers.defer_release(lease); break;
            case 2: r.buffers.drain(); break;
            case 3: r.buffers.collect(r.gpu.completed()); break;
            case 4: r.draw_with_a_transient(); break;
            case 5:
                if (random() % 16 == 0) r.buffers.clear();
                break;
            default: lease = r.buffers.acquire(r.gpu.make());
            }
        };
        for (int frame = 0; frame != 1000; ++frame)
            r.run_frame([&] {
                for (int call = 0; call != 8; ++call) record();
            });
    });
}
