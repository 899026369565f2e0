#include "support.hpp"

#include <genreg/timeline.hpp>
#include <genreg/transient_pool.hpp>

using namespace diagnostics;

TEST_CASE("reused_slot rejections are linked to a full pool only when they cluster there") {
    for (const int others : {2, 8}) {
        watched<plain> f(10);
        const auto old = f.textures.acquire("old");
        f.textures.release(old);
        for (int index = 0; index <= others; ++index) static_cast<void>(f.textures.acquire("other"));
        for (int index = 0; index != 3; ++index) CHECK(f.at(old) == "(reused_slot)");
        const genreg::report report = genreg::diagnose(f.textures);
        CHECK(report.recent.at(0).capacity == 10);
        CHECK(report.has(finding_kind::reuse_when_full) == (others == 8));
    }
}

TEST_CASE("stale commands frame after frame are a finding, and one is not") {
    watched<plain> f;
    for (std::size_t frame = 0; frame != 4; ++frame) {
        const auto twice = f.textures.acquire("twice");
        for (std::size_t index = 0; index <= frame; ++index) f.textures.defer_release(twice);
        f.textures.begin_frame();
        CHECK(genreg::diagnose(f.textures).has(finding_kind::stale_releases) == (frame == 3));
    }
    const genreg::report report = genreg::diagnose(f.textures);
    CHECK(report.frames.at(2).stale == 2);
    CHECK(contains(to_string(report), "in 3 of the last 5 frames: 1 in the earlier half, 5 in the later"));
}

TEMPLATE_TEST_CASE("a healthy loop has no findings, and one without a good collect has", "", fenced, concurrent) {
    const auto after_100_frames = [](auto completed_at) {
        watched<TestType> f;
        for (std::uint64_t frame = 1; frame <= 100; ++frame) {
            f.textures.begin_frame(frame);
            f.textures.collect(completed_at(frame));
            for (std::uint64_t index = 0; index != frame; ++index) static_cast<void>(f.textures.create("ever more"));
        }
        return kinds_found(f.textures);
    };
    CHECK(after_100_frames([](std::uint64_t frame) { return frame > 3 ? frame - 3 : 0; }).empty());
    CHECK(after_100_frames([](std::uint64_t frame) { return frame / 2; }) ==
          std::vector{finding_kind::waiting_piles_up});
    CHECK(after_100_frames([](std::uint64_t frame) { return frame + 1; }) ==
          std::vector{finding_kind::ignored_collects, finding_kind::waiting_piles_up});
}

TEST_CASE("retired slots that pile up are a finding") {
    genreg::generational_registry<int, genreg::diagnosed<traits_with<genreg::handle_layout<8, 2, 0>>>> numbers;
    for (int index = 0; index != 7; ++index) numbers.release(numbers.acquire(0));
    CHECK(contains(to_string(genreg::diagnose(numbers)), "2 of 3 slots retired"));
}

TEST_CASE("the leak list has each live lease with its pass and frame") {
    watched<fenced> f;
    for (const std::uint64_t frame : {3U, 9U}) {
        f.textures.begin_frame(frame);
        in_pass("loader", [&] { return f.textures.acquire("leak"); });
        f.textures.release(f.textures.acquire("released"));
        static_cast<void>(f.textures.create("transient"));
    }
    static_cast<void>(f.textures.acquire_pending());

    const genreg::report report = genreg::diagnose(f.textures);
    REQUIRE(report.live_leases.size() == 3);
    CHECK(std::tuple(report.live_leases[1].slot, report.live_leases[1].created_by, report.live_leases[1].frame) ==
          std::tuple(3U, "loader", 9U));
    CHECK(contains(to_string(report), "2 leases still live, created in pass \"loader\" in frames 3 to 9"));
    CHECK(contains(to_string(report), "1 lease still live, created in no pass in frame 9"));
    f.textures.begin_epoch();
    CHECK(genreg::diagnose(f.textures).findings.empty());
}

TEST_CASE("many graphs a frame, with three frames in flight, are never a finding") {
    for (const std::uint64_t graphs : {12U, 16U}) {
        watched<fenced> f;
        for (std::uint64_t id = 1; id != 600; ++id) {
            f.textures.begin_frame(id);
            if (id % graphs == 1) f.textures.collect(id > 3 * graphs ? id - 3 * graphs : 0);
            static_cast<void>(f.textures.create("target"));
            REQUIRE(kinds_found(f.textures).empty());
        }
    }
}

TEST_CASE("a collect that stops is a finding, and a long upload is not") {
    watched<fenced> f;
    const auto run_frames = [&](int count, bool collects) {
        for (int frame = 0; frame != count; ++frame) {
            f.textures.begin_frame(f.textures.frame() + 1);
            if (collects) f.textures.collect(f.textures.frame() - 1);
        }
        return kinds_found(f.textures);
    };
    auto upload = f.textures.pin(f.textures.create("terrain"));
    CHECK(run_frames(200, true).empty());
    upload = {};
    CHECK(run_frames(10, true).empty());
    static_cast<void>(f.textures.create("stuck"));
    CHECK(run_frames(40, false) == std::vector{finding_kind::waiting_piles_up});
}

TEST_CASE("an object that is never collected is a finding once its pool lets it go, and not while it is idle") {
    watched<fenced> f;
    genreg::transient_pool<decltype(f.textures), int> pool(f.textures, genreg::reuse::in_queue_order);
    const auto after_80_frames = [&] {
        for (int frame = 0; frame != 80; ++frame) f.textures.begin_frame(f.textures.frame() + 1);
        return kinds_found(f.textures);
    };
    static_cast<void>(pool.create(1, [](int /*description*/) { return texture("bloom"); }));
    CHECK(after_80_frames().empty());
    pool.clear();
    CHECK(after_80_frames() == std::vector{finding_kind::waiting_piles_up});
}

TEST_CASE("a registry whose frames never begin, or whose queue is never drained, says so") {
    using registry = genreg::fenced_registry<int, genreg::no_deleter, genreg::diagnosed<>>;
    const auto after = [](int count, bool had_a_frame, auto work) {
        registry numbers;
        if (had_a_frame) numbers.begin_frame(1);
        for (int index = 0; index != count; ++index) work(numbers);
        std::vector<finding_kind> kinds = kinds_found(numbers);
        std::erase(kinds, finding_kind::live_leases);
        numbers.begin_frame(2);
        CHECK(kinds_found(numbers).empty());
        return kinds;
    };
    const auto release = [](registry& numbers) { numbers.release(numbers.acquire(0)); };
    const auto create = [](registry& numbers) { static_cast<void>(numbers.create(0)); };
    const auto defer = [](registry& numbers) { numbers.defer_release(numbers.acquire(0)); };
    CHECK(after(5000, false, release) == std::vector{finding_kind::frames_not_begun});
    CHECK(after(5000, false, create) == std::vector{finding_kind::frames_not_begun});
    CHECK(after(5000, false, defer) == std::vector{finding_kind::queue_not_drained});
    CHECK(after(100'000, true, release) == std::vector{finding_kind::frames_not_begun});
    CHECK(after(5000, true, release).empty()); // a level is unloaded
    CHECK(after(5000, false, [&](registry& numbers) { release(numbers), numbers.collect_all(); }).empty());
}

TEST_CASE("a lease that stays pending and a pin that stays held are named, and pins that overlap are not") {
    watched<fenced> f;
    const auto never_loaded = in_pass("streaming", [&] { return f.textures.acquire_pending(); });
    const auto stuck = f.textures.create("stuck");
    const auto busy = f.textures.acquire("busy");
    genreg::set_name(f.textures, never_loaded, "chunk 7");
    genreg::set_name(f.textures, stuck, "readback");
    const auto forgotten = f.textures.pin(stuck);
    std::vector<genreg::pinned<texture>> many;
    while (many.size() != 20) many.push_back(f.textures.pin(f.textures.create("many")));
    genreg::timeline uploads;
    for (std::uint64_t frame = 1; frame <= 600; ++frame) {
        CHECK(genreg::diagnose(f.textures).overdue.empty());
        f.textures.begin_frame(frame);
        uploads.keep(f.textures.pin(busy), frame + 2);
        uploads.collect(frame);
    }
    const genreg::report report = genreg::diagnose(f.textures);
    CHECK(report.overdue.size() == 22);
    CHECK(report.findings.at(0).what ==
          R"("chunk 7" in slot 0 has been pending for 600 frames; created in pass "streaming" in frame 0)");
    CHECK(report.findings.at(1).what ==
          R"("readback" in slot 1 has been pinned for 600 frames; created in no pass in frame 0)");
    CHECK(report.findings.at(16).what.ends_with("; and 5 more"));
    CHECK(contains(to_string(report), R"(created in pass "streaming" in frame 0: "chunk 7")"));
}

TEST_CASE("a leak finding names a few of its objects") {
    watched<plain> f;
    for (int index = 0; index != 10; ++index)
        genreg::set_name(f.textures, f.textures.acquire("leak"), std::to_string(index));
    CHECK(genreg::diagnose(f.textures)
              .findings.at(0)
              .what.ends_with(R"(: "0", "1", "2", "3", "4", "5", "6", "7" and 2 more)"));
}
