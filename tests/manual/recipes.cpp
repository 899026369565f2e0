// Each .inc file is a block of the manual, extracted by cmake/extract_snippets.cmake.
#include "device.hpp"

#include "../support/target.hpp"

#include <genreg/registry_group.hpp>
#include <genreg/transient_pool.hpp>

#include <functional>
#include <future>
#include <memory>
#include <sstream>

namespace manual {
namespace {

using genreg::resolve_status;

void on_another_thread(auto work) { has_threads ? std::thread(work).join() : work(); }

/// Every recipe runs with frames in flight, and beside a loader whose upload outlasts its texture's lease.
struct engine {
    struct deleter {
        device* owner;
        void operator()(texture& unused) const { owner->destroy(unused); }
    };
    using backend_deleter = deleter;
    using registry = genreg::concurrent_registry<texture, deleter, genreg::diagnosed<>>;

    engine() {
        resources.begin_frame(frame);
        const auto streamed = textures.acquire(gpu.make("streamed"));
        start_upload(streamed);
        textures.release(streamed);
    }
    engine(const engine&) = delete;
    engine& operator=(const engine&) = delete;
    ~engine() {
        gpu.submit_and_signal(frame);
        gpu.wait_idle();
    }

    void start_upload(genreg::lease<texture> target) {
        on_another_thread([&] {
            auto pin = textures.pin(target);
            const texture& destination = *pin;
            uploads.keep(std::move(pin), gpu.next_transfer());
            gpu.submit_transfer(destination);
        });
    }
    /// A pass that samples its input, and notes the handle.
    auto pass() {
        return [this](genreg::frame_handle<texture> input) {
            REQUIRE(textures.resolve(input));
            gpu.timeline.use(textures, input);
            seen.push_back(input);
        };
    }
    void draw_with(genreg::lease<texture> used) { pass()(textures.import(used)); }
    void next_frames(int count) {
        for (; count != 0; --count) {
            gpu.submit_and_signal(frame);
            gpu.submit_other_transfer();
            resources.begin_frame(++frame);
            uploads.collect(gpu.completed_transfer());
            on_another_thread([&] { resources.collect(gpu.completed_frame()); });
        }
    }

    device gpu;
    registry textures{{.deleter = {&gpu}}};
    genreg::fenced_registry<genreg::unique_lease<registry>> materials;
    genreg::timeline uploads;
    genreg::registry_group resources{textures, materials, uploads};
    genreg::transient_pool<registry, std::string> targets{textures, genreg::reuse::in_queue_order};
    std::function<texture(const std::string&)> make_target = [this](const std::string& name) {
        return gpu.make(name.c_str());
    };
    std::uint64_t frame = 1;
    std::vector<genreg::frame_handle<texture>> seen;
};

} // namespace

TEST_CASE_METHOD(engine, "recipe: keep a texture for the next frame") {
    const auto temporal_pass = pass();
#include "recipe_history.inc"
    CHECK(seen.size() == 3);
    CHECK(textures.status(seen[0]) == resolve_status::wrong_frame);
    CHECK(textures.size() == 1);
}

TEST_CASE_METHOD(engine, "recipe: a loader thread") {
#include "recipe_loader.inc"
    const auto wanted = textures.acquire_pending(), early = textures.acquire_pending(),
               late = textures.acquire_pending();
    textures.release(early);
    for (const auto each : {wanted, early}) on_another_thread([&] { load(each); });
    gpu.while_waiting = [&] { textures.release(late); };
    on_another_thread([&] { load(late); });
    draw_with(wanted);
    next_frames(4);
    CHECK(gpu.timeline.alive() == 1);
    CHECK(gpu.timeline.made() == 3);
    CHECK(genreg::diagnose(textures).sites.empty());
}

TEST_CASE_METHOD(engine, "recipe: hot reload") {
#include "recipe_reload.inc"
    const genreg::lease<texture> edited = assets.resolve(albedo)->current.get();
    CHECK(textures.resolve(edited)->name == "albedo, edited");
    CHECK(seen.at(0).slot() != edited.slot());
    CHECK(textures.status(seen.at(0)) == resolve_status::released);

    const gpu_buffer mid_upload = textures.resolve(edited)->buffer;
    start_upload(edited);
    assets.resolve(albedo)->current = {textures, textures.acquire_pending()};
    next_frames(4);
    CHECK(gpu.timeline.is_alive(mid_upload));
    next_frames(6);
    CHECK(gpu.timeline.alive() == 0);
}

TEST_CASE_METHOD(engine, "recipe: shared ownership, and a cache") {
#include "recipe_cache.inc"
    shared_texture first = load("stone"), second = load("stone");
    CHECK(first == second);
    const genreg::lease<texture> stone = first->get();
    draw_with(stone);
    first.reset();
    CHECK(textures.resolve(stone));
    on_another_thread([&] { second.reset(); });
    CHECK(textures.status(stone) == resolve_status::released);

    first = load("stone");
    next_frames(10);
    CHECK(gpu.timeline.alive() == 1);
    gpu.wait_idle();
    resources.begin_epoch();
    CHECK(textures.resolve(load("stone")->get()));
}

TEST_CASE_METHOD(engine, "recipe: bindless") {
    constexpr std::size_t table_size = 5;
#include "recipe_bindless.inc"
    CHECK(fallback.slot() == genreg::lease<texture>{}.slot());
    genreg::lease<texture> last;
    for (; frame != 20; gpu.submit_and_signal(frame++)) {
        table.begin_frame(frame);
        table.collect(gpu.completed_frame());
        const auto next = add("streamed");
        table.release(last);
        for (const auto each : {next, last}) gpu.timeline.use(gpu.descriptors.at(index_of(each)), frame);
        CHECK(index_of(std::exchange(last, next)) == 0);
    }
    CHECK(gpu.descriptors.size() == table_size);
    gpu.wait_idle();
}

TEST_CASE_METHOD(engine, "recipe: a game thread that runs ahead drops no draw") {
    SKIP_UNLESS(has_threads);
    struct packet {
        std::uint64_t number;
        std::vector<genreg::lease<texture>> draws;
    };
#include "recipe_game_thread.inc"
    const auto simulate = [&](std::uint64_t number) {
        return std::async(std::launch::async, [&, number, mesh = gpu.make("mesh")] {
            packet next{number, {}};
            on_game_thread(next, {textures, textures.acquire(mesh)});
            return next;
        });
    };
    auto ahead = simulate(1);
    for (std::uint64_t number = 1; number <= 100; ++number) {
        const packet received = ahead.get();
        if (number != 100) ahead = simulate(number + 1);
        on_render_thread(received);
        next_frames(1);
    }
    CHECK(seen.size() == 100);
    CHECK(gpu.timeline.alive() == 2);
}

TEST_CASE_METHOD(engine, "recipe: staging buffers are freed at their own submit's value, with no frame") {
#include "recipe_staging.inc"
    for (int count = 0; count != 100; ++count) on_another_thread(upload);
    CHECK(staging.size() == 6);
    CHECK(staging.stats().slots == 6);
    gpu.wait_idle();
}

TEST_CASE_METHOD(engine, "recipe: several cameras share their targets") {
    const auto render_camera = pass();
#include "recipe_cameras.inc"
    CHECK(seen.size() == 4);
    CHECK(targets.size() == 1);
}

TEST_CASE_METHOD(engine, "recipe: a frame for each graph") {
    const auto render_camera = pass();
#include "recipe_graphs.inc"
    CHECK(textures.status(seen.at(0)) == resolve_status::wrong_frame);
    CHECK(textures.resolve(seen.at(1))->name == "main");
}

TEST_CASE_METHOD(engine, "recipe: unload a level without a hitch") {
    std::vector<genreg::lease<texture>> level;
    while (level.size() != 1000) draw_with(level.emplace_back(textures.acquire(gpu.make("level"))));
    for (int frames = 0; frames != 20; ++frames) {
        const std::size_t before = gpu.timeline.alive();
#include "recipe_unload.inc"
        next_frames(1);
        CHECK(before - gpu.timeline.alive() <= 64 + 1); // and the loader's
    }
    CHECK(gpu.timeline.alive() == 0);
}

TEST_CASE_METHOD(engine, "recipe: swapchain resize") {
    pass()(targets.create("color", make_target));
    pass()(textures.create(gpu.make("a view of the swapchain")));
    gpu.submit_and_signal(frame);
#include "recipe_resize.inc"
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

TEST_CASE_METHOD(engine, "recipe: device loss") {
    const auto kept = textures.acquire(gpu.make("kept"));
    auto loaders_pin = textures.pin(kept);
    const auto stop_loaders = [&] { on_another_thread([&] { loaders_pin = {}; }); };
    pass()(targets.create("color", make_target));
    next_frames(1);
#include "recipe_device_loss.inc"
    CHECK(gpu.timeline.alive() == 0);
    CHECK(textures.status(kept) == resolve_status::wrong_epoch);
    pass()(targets.create("color", make_target));
}

TEST_CASE_METHOD(engine, "recipe: memory aliasing between transients") {
    const auto bloom_pass = pass();
    const std::size_t heap_offset = 4096;
#include "recipe_aliasing.inc"
    CHECK(textures.resolve(blur)->heap_offset == heap_offset);
    CHECK(textures.status(bloom) == resolve_status::released);
}

TEST_CASE_METHOD(engine, "recipe: shutdown") {
    materials.defer_release(materials.acquire(textures, textures.acquire(gpu.make("albedo"))));
    genreg::set_name(textures, textures.acquire(gpu.make("leak")), "leak");
    pass()(textures.create(gpu.make("color")));
    gpu.submit_and_signal(frame);
    const auto stop_loaders = [] {};
    std::ostringstream log;
#include "recipe_shutdown.inc"
    CHECK(log.str().starts_with("genreg: 1 finding\n- 1 lease still live, created in no pass in frame 1: \"leak\""));
    CHECK(gpu.timeline.alive() == 0);
}

} // namespace manual
