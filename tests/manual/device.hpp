// The imaginary backend that the manual's snippets run on.
#pragma once

#include "../support/engine.hpp"

#include <functional>
#include <map>
#include <string>

namespace manual {

struct texture {
    gpu_buffer buffer{};
    std::string name;
    std::size_t heap_offset = 0;
};
struct image_view {
    gpu_buffer buffer{}, of{};
};

/// Its graphics queue is two frames behind, and its transfer queue five submits.
struct device {
    texture make(const char* name) { return make_at(0, name); }
    texture make_at(std::size_t offset, const char* name) { return {timeline.make(), name, offset}; }
    void destroy(texture& unused) {
        for (const auto& [slot, named] : descriptors) CHECK(named.id != unused.buffer.id);
        fake_gpu::deleter{&timeline}(unused.buffer);
    }
    void destroy(image_view& unused) {
        CHECK(timeline.is_alive(unused.of));
        fake_gpu::deleter{&timeline}(unused.buffer);
    }
    void use(const texture& used) { timeline.use(used.buffer, submitted_frame() + 1); }
    void write_descriptor(std::uint32_t slot, const texture& named) { descriptors[slot] = named.buffer; }
    void clear_descriptor(std::uint32_t slot) { descriptors.erase(slot); }

    void submit_and_signal(std::uint64_t frame) { timeline.submit(frame); }
    [[nodiscard]] std::uint64_t submitted_frame() const { return timeline.submitted(); }
    [[nodiscard]] std::uint64_t completed_frame() const { return timeline.completed(); }

    [[nodiscard]] std::uint64_t next_transfer() const { return timeline.submitted(fake_gpu::transfer) + 1; }
    [[nodiscard]] std::uint64_t completed_transfer() const { return timeline.completed(fake_gpu::transfer); }
    void submit_transfer(const texture& used) {
        timeline.use(used.buffer, next_transfer(), fake_gpu::transfer);
        submit_other_transfer();
    }
    void submit_other_transfer() { timeline.submit(next_transfer(), fake_gpu::transfer); }

    void wait_for_transfers() {
        while_waiting();
        for (const std::uint64_t last = next_transfer() - 1; completed_transfer() < last;) submit_other_transfer();
    }
    std::function<void()> while_waiting = [] {};

    void wait_idle() { timeline.wait_idle(); }
    /// Until the wait for idle, a lost device may still be running.
    void recreate() { timeline.lose_device(); }

    checked_gpu timeline{2, 5};
    std::map<std::uint32_t, gpu_buffer> descriptors;
};

} // namespace manual
