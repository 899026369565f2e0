// Each .inc file is a block of the manual, extracted by cmake/extract_snippets.cmake.
#include "device.hpp"

#include <genreg/registry_group.hpp>
#include <genreg/side_table.hpp>
#include <genreg/transient_pool.hpp>

namespace manual {
namespace {

constexpr int transfer_layout = 7;

#include "engine_one.inc"

#include "engine_description.inc"

#include "engine_whole.inc"

} // namespace

TEST_CASE("the engine page's simple device runs frames") {
    device gpu;
    simple_device renderer(gpu);
    const auto stone = renderer.load("stone");
    for (std::uint64_t frame = 1; frame != 5; ++frame) {
        renderer.begin_frame(frame);
        gpu.use(*renderer.get(stone));
        gpu.submit_and_signal(frame);
    }
    CHECK(renderer.get({}) == nullptr);
}

TEST_CASE("the engine page's whole device runs frames, with uploads in flight to the end") {
    device gpu;
    render_device renderer{gpu};
    for (std::uint64_t frame = 1; frame != 50; ++frame) {
        renderer.begin_frame(frame);
#include "engine_pool.inc"
        CHECK(blur.slot() == bloom.slot());
        CHECK(renderer.images.status(bloom) == genreg::resolve_status::reused_slot);

        const auto streamed = renderer.images.acquire(gpu.make("streamed"));
        gpu.timeline.use(renderer.views,
                         renderer.views.create(gpu.timeline.make(), renderer.images.resolve(streamed)->buffer));
        renderer.upload(streamed);
        CHECK(*renderer.layouts.find(streamed) == transfer_layout);
        renderer.images.release(streamed);
        renderer.upload(streamed);
        gpu.submit_and_signal(frame);
    }
    CHECK(gpu.timeline.alive() == 1 + 9 + 3); // the target; uploads and their fence; views
}

TEST_CASE("the README's layer runs") {
    device gpu;
    using image = texture;
    using view = image_view;
    using size = int;
    const auto make_image = [&](size /*of*/) { return gpu.make("target"); };
    const size half_size = 540;
    const std::uint64_t frame = 1;
#include "readme_layer.inc"
    CHECK(images.resolve(bloom));
    CHECK(uploads.size() == 1);
}

} // namespace manual
