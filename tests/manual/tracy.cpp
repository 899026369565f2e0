// The manual's Tracy recipe. It needs Tracy's client, so .ci/checks builds it.
#include <genreg/diagnostics.hpp>

#include <tracy/Tracy.hpp>

#include <cstdio>

struct texture {
    std::size_t bytes;
};

#include "tracy.inc"

int main() {
    genreg::fenced_registry<texture, genreg::no_deleter, genreg::diagnosed<profiled>> textures;
    std::size_t destroyed = 0;
    for (std::uint64_t frame = 1; frame <= 100; ++frame) {
        textures.begin_frame(frame);
        destroyed += textures.collect(frame - 1);
        static_cast<void>(textures.create(4096U));
    }
    if (tracy::ProfilerAvailable()) std::puts("Tracy is running");
    return destroyed == 99 && genreg::diagnose(textures).destroyed == 99 ? 0 : 1;
}
