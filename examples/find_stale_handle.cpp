// A frame loop with three bugs, the report that finds them, and a picture of its last frames.
#include <genreg/diagnostics.hpp>
#include <genreg/timeline.hpp>
#include <genreg/transient_pool.hpp>

#include <fstream>
#include <iostream>
#include <string>

namespace {

using registry = genreg::fenced_registry<std::string, genreg::no_deleter, genreg::diagnosed<>>; // the one line

struct outline_pass {
    registry::frame_handle_type cached;

    bool run(const registry& textures, registry::frame_handle_type color) {
        const genreg::pass_scope pass("outline");
        if (!cached) cached = color; // bug 1: good for one frame only
        return static_cast<bool>(textures.resolve(cached));
    }
};

using target_pool = genreg::transient_pool<registry, std::string>;

registry::frame_handle_type draw_to(registry& textures, target_pool& targets, const char* label, const char* name) {
    const genreg::pass_scope pass(label);
    const auto target = targets.create(name, [](const std::string& description) { return description; });
    genreg::set_name(textures, target, name);
    return target;
}

registry::lease_type load(registry& textures, const std::string& name) {
    const genreg::pass_scope pass("load " + name);
    const auto loaded = textures.acquire(name);
    genreg::set_name(textures, loaded, name);
    return loaded;
}

void unload(registry& textures, registry::lease_type chunk) {
    const genreg::pass_scope pass("streaming");
    textures.release(chunk); // bug 2: the terrain pass still draws it
}

bool draw_terrain(const registry& textures, registry::lease_type chunk) {
    const genreg::pass_scope pass("terrain");
    return static_cast<bool>(textures.resolve(chunk));
}

} // namespace

int main(int argc, char** argv) {
    registry textures;
    genreg::timeline uploads;
    target_pool targets(textures, genreg::reuse::in_queue_order);
    outline_pass outline;
    const auto chunk = load(textures, "chunk");
    int skipped = 0;

    for (std::uint64_t frame = 1; frame <= 60; ++frame) {
        textures.begin_frame(frame);
        uploads.collect(frame);
        textures.collect(frame > 2 ? frame - 2 : 0);
        if (frame == 55) unload(textures, chunk);
        if (frame == 58) uploads.keep(textures.pin(load(textures, "arena")), frame + 2); // bug 3: nobody releases it

        const auto color = draw_to(textures, targets, "scene", "color");
        if (!draw_terrain(textures, chunk)) ++skipped;
        if (!outline.run(textures, color)) ++skipped;
        if (frame % 4 == 2) targets.release(draw_to(textures, targets, "probe", "cube"));
    }

    std::cout << skipped << " passes skipped\n" << genreg::diagnose(textures);
    const char* const path = argc > 1 ? argv[1] : "lifetimes.svg";
    std::ofstream picture(path);
    genreg::draw_lifetimes(picture, textures);
    if (picture.flush()) return 0;
    std::cerr << "cannot write " << path << '\n';
    return 1;
}
