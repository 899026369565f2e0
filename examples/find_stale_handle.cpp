// A frame loop with three bugs, and the report that finds them.
#include <genreg/diagnostics.hpp>

#include <iostream>
#include <string>

namespace {

using registry = genreg::generational_registry<std::string, genreg::diagnosed<>>; // the one line

struct outline_pass {
    registry::frame_handle_type cached;

    bool run(const registry& textures, registry::frame_handle_type color) {
        const genreg::pass_scope pass("outline");
        if (!cached) cached = color; // bug 1: good for one frame only
        return static_cast<bool>(textures.resolve(cached));
    }
};

registry::frame_handle_type draw_scene(registry& textures) {
    const genreg::pass_scope pass("scene");
    return textures.create("color");
}

registry::lease_type load(registry& textures, const std::string& name) {
    const genreg::pass_scope pass("load " + name);
    return textures.acquire(name);
}

bool draw_terrain(const registry& textures, registry::lease_type chunk) {
    const genreg::pass_scope pass("terrain");
    return static_cast<bool>(textures.resolve(chunk));
}

} // namespace

int main() {
    registry textures;
    outline_pass outline;
    const auto chunk = load(textures, "chunk");
    int skipped = 0;

    for (std::uint64_t frame = 1; frame <= 60; ++frame) {
        textures.begin_frame(frame);
        if (frame == 50) {
            textures.release(chunk);                    // bug 2: the terrain pass still draws it
            static_cast<void>(load(textures, "arena")); // bug 3: nobody releases it
        }
        if (!outline.run(textures, draw_scene(textures))) ++skipped;
        if (!draw_terrain(textures, chunk)) ++skipped;
    }

    std::cout << skipped << " passes skipped\n" << genreg::diagnose(textures);
}
