// Each .inc file is a block of the manual, extracted by cmake/extract_snippets.cmake.
#include "device.hpp"

#include <genreg/unique_lease.hpp>

namespace manual {
namespace {

using genreg::resolve_status;

struct engine {
    struct deleter {
        device* owner;
        void operator()(texture& unused) const { owner->destroy(unused); }
    };
    using registry = genreg::fenced_registry<texture, deleter>;

    engine() { textures.begin_frame(frame); }
    engine(const engine&) = delete;
    engine& operator=(const engine&) = delete;
    ~engine() {
        gpu.submit_and_signal(frame);
        gpu.wait_idle();
    }

    /// A pass that samples its input, and notes the handle.
    auto pass() {
        return [this](genreg::frame_handle<texture> input) {
            REQUIRE(textures.resolve(input));
            gpu.timeline.use(textures.resolve(input)->buffer, frame);
            seen.push_back(input);
        };
    }
    void next_frame() {
        gpu.submit_and_signal(frame);
        textures.begin_frame(++frame);
        textures.collect(gpu.completed_frame());
    }

    device gpu;
    registry textures{{.deleter = {&gpu}}};
    std::uint64_t frame = 1;
    std::vector<genreg::frame_handle<texture>> seen;
};

} // namespace

TEST_CASE_METHOD(engine, "recipe: keep a transient for the next frame") {
    const auto temporal_pass = pass();
#include "recipe_history.inc"
    CHECK(seen.size() == 3);
    CHECK(textures.status(seen[0]) == resolve_status::wrong_frame);
    CHECK(textures.size() == 1);
}

TEST_CASE_METHOD(engine, "recipe: several cameras in a frame") {
    const auto render_camera = pass();
#include "recipe_cameras.inc"
    CHECK(textures.status(seen.at(0)) == resolve_status::wrong_frame);
    CHECK(textures.resolve(seen.at(1))->name == "main");
}

TEST_CASE_METHOD(engine, "recipe: hot reload behind the same lease") {
    const auto albedo = textures.acquire(gpu.make("albedo"));
    pass()(textures.import(albedo));
#include "recipe_reload.inc"
    CHECK(textures.resolve(albedo)->name == "albedo, edited");
    CHECK(gpu.timeline.alive() == 2);
    for (int count = 0; count != 3; ++count) next_frame();
    CHECK(gpu.timeline.alive() == 1);
}

TEST_CASE_METHOD(engine, "recipe: unload a level without a hitch") {
    std::vector<genreg::lease<texture>> level;
    while (level.size() != 1000) level.push_back(textures.acquire(gpu.make("level")));
    for (int frames = 0; frames != 20; ++frames) {
        const std::size_t before = gpu.timeline.alive();
#include "recipe_unload.inc"
        next_frame();
        CHECK(before - gpu.timeline.alive() <= 64);
    }
    CHECK(gpu.timeline.alive() == 0);
}

TEST_CASE_METHOD(engine, "recipe: a minimised window") {
    for (int tick = 0; tick != 5; ++tick) {
        textures.defer_release(textures.acquire(gpu.make("streamed")));
#include "recipe_minimised.inc"
        gpu.wait_idle(); // time passes
    }
    CHECK(gpu.timeline.alive() == 0);
}

TEST_CASE_METHOD(engine, "recipe: memory aliasing between transients") {
    const auto bloom_pass = pass();
    const std::size_t heap_offset = 4096;
#include "recipe_aliasing.inc"
    CHECK(textures.resolve(blur)->heap_offset == heap_offset);
    CHECK(textures.status(bloom) == resolve_status::released);
}

TEST_CASE_METHOD(engine, "recipe: shutdown") {
    genreg::fenced_registry<genreg::unique_lease<registry>> materials;
    static_cast<void>(materials.acquire(textures, textures.acquire(gpu.make("albedo"))));
    pass()(textures.create(gpu.make("color")));
    gpu.submit_and_signal(frame);
    const auto join_loaders = [] {};
#include "recipe_shutdown.inc"
    CHECK(gpu.timeline.alive() == 0);
}

} // namespace manual
