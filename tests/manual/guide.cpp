// Each .inc file is a block of the manual, extracted by cmake/extract_snippets.cmake.
#include "../support/target.hpp"
#include "device.hpp"

#include <genreg/concurrent.hpp>
#include <genreg/diagnostics.hpp>
#include <genreg/unique_lease.hpp>

#include <sstream>

namespace manual {

#include "guide_layout.inc"

TEST_CASE("the guide's first handle goes stale") {
#include "guide_first.inc"
    CHECK(second.slot() == first.slot());
    CHECK(stale.status() == genreg::resolve_status::reused_slot);
}

TEST_CASE("the guide runs from top to bottom") {
    device gpu;
    texture swapchain_image = gpu.make("swapchain");
    const auto skip_pass = [](std::string_view reason) { FAIL(reason); };
#include "guide_registry.inc"

#include "guide_loop.inc"
    CHECK(textures.stats().waiting == 2);
#include "guide_draws.inc"
    CHECK(skipped == 1);
#include "guide_release.inc"
    CHECK(drained == genreg::drain_result{0, 1});
#include "guide_pending.inc"
    CHECK(textures.resolve(chunk)->name == "chunk");

    gpu.submit_and_signal(101);
#include "guide_epoch.inc"
    CHECK(textures.status(history) == genreg::resolve_status::wrong_epoch);
    gpu.destroy(swapchain_image);
}

TEST_CASE("the threading page's loader may be cancelled at any moment") {
    SKIP_UNLESS(has_threads);
    for (const bool loader_first : {false, true}) {
        std::string uploaded;
        std::atomic<bool> uploading = false, cancelled = false;
        const auto upload = [&](const std::string& data) {
            for (uploading = true; !cancelled;) std::this_thread::yield();
            uploaded = data;
        };
        const auto wait_a_while = [&] {
            while (loader_first && !uploading) std::this_thread::yield();
            cancelled = true;
        };
#include "threads_pin.inc"
        CHECK(uploaded == (loader_first || uploading ? "vertices" : ""));
        CHECK(meshes.empty());
    }
}

TEST_CASE("the diagnostics page's report finds its leak") {
    std::ostringstream out;
#include "diagnostics_on.inc"
    CHECK(out.str().starts_with(
        "genreg: 1 finding\n- 1 lease still live, created in pass \"scene\" in frame 0: \"answer\""));
}

} // namespace manual
