// The imaginary engine that the manual's snippets run in.
#pragma once

#include "../support/catch.hpp"
#include "../support/fake_gpu.hpp"

#include <string>

namespace manual {

struct texture {
    gpu_buffer buffer{};
    std::string name;
    std::size_t heap_offset = 0;
};

/// Two frames behind. At its end, it checks that everything was destroyed once, and not too early.
struct device {
    device() = default;
    device(const device&) = delete;
    device& operator=(const device&) = delete;
    ~device() {
        CHECK(timeline.faults() == 0);
        CHECK(timeline.alive() == 0);
    }

    texture make(const char* name) { return make_at(0, name); }
    texture make_at(std::size_t offset, const char* name) { return {timeline.make(), name, offset}; }
    void destroy(texture& unused) { fake_gpu::deleter{&timeline}(unused.buffer); }
    void use(const texture& used) { timeline.use(used.buffer, submitted + 1); }

    void submit_and_signal(std::uint64_t frame) { timeline.submit(submitted = frame); }
    [[nodiscard]] std::uint64_t submitted_frame() const { return submitted; }
    [[nodiscard]] std::uint64_t completed_frame() const { return timeline.completed(); }
    void wait_idle() { timeline.wait_idle(); }
    void recreate() { submitted = 0; }

    fake_gpu timeline{2};
    std::uint64_t submitted = 0;
};

} // namespace manual
