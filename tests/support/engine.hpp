// A registry of GPU buffers on the fake GPU, and a frame loop for it.
#pragma once

#include "catch.hpp"
#include "fake_gpu.hpp"
#include "kinds.hpp"

#include <genreg/diagnostics.hpp>

/// A fenced registry with diagnostics, as a fourth kind.
struct watched {
    static constexpr bool is_fenced = true;
    template <class T, class Traits = genreg::default_traits>
    using registry = genreg::fenced_registry<T, typename Traits::deleter, genreg::diagnosed<Traits>>;
};

/// At its end, it checks that everything was destroyed once, and not too early.
struct checked_gpu : fake_gpu {
    using fake_gpu::fake_gpu;
    checked_gpu(const checked_gpu&) = delete;
    checked_gpu& operator=(const checked_gpu&) = delete;
    ~checked_gpu() {
        CHECK(faults() == 0);
        CHECK(alive() == 0);
    }
};

template <class Kind, class Layout = genreg::default_layout> struct engine {
    using registry = typename Kind::template registry<gpu_buffer, traits_with<Layout, fake_gpu::deleter>>;

    explicit engine(std::uint64_t lag = 2, std::uint64_t transfer_lag = 0) : gpu(lag, transfer_lag) {
        buffers.begin_frame(1);
    }
    engine(const engine&) = delete;
    engine& operator=(const engine&) = delete;
    ~engine() {
        gpu.submit(buffers.frame());
        gpu.wait_idle();
    }

    void next_frame() {
        gpu.submit(buffers.frame());
        buffers.begin_frame(buffers.frame() + 1);
        buffers.collect(gpu.completed());
    }
    void run_frames(int count, auto record) {
        for (int frame = 0; frame != count; ++frame) record(), next_frame();
    }
    /// For a pool.
    auto maker() {
        return [this](const auto& /*description*/) { return gpu.make(); };
    }
    /// A pass overwrites the target. Returns which buffer that is.
    std::uint64_t render_to(auto handle, fake_gpu::queue writer = fake_gpu::graphics) {
        const auto found = buffers.resolve(handle);
        if (!found) FAIL(found.status());
        gpu.hand_out(*found, writer);
        gpu.use(buffers, handle);
        return found->id;
    }

    checked_gpu gpu;
    registry buffers{{.deleter = {&gpu}}};
};
