#include "support/fixture.hpp"
#include "support/target.hpp"

#include <genreg/diagnostics.hpp>
#include <genreg/unique_lease.hpp>

#include <algorithm>
#include <sstream>

namespace {

using genreg::finding_kind;
using noting_traits = traits_with<genreg::default_layout, noting_deleter>;
template <class Kind> using watched = fixture<Kind, genreg::diagnosed<noting_traits>>;
template <class Kind> using strict = fixture<Kind, genreg::diagnosed_strictly<noting_traits>>;

static_assert(std::is_same_v<watched<plain>::lease, fixture<plain>::lease>);
static_assert(std::is_same_v<watched<plain>::frame_handle, fixture<plain>::frame_handle>);

auto in_pass(const std::string& label, auto work) {
    const genreg::pass_scope pass(label);
    return work();
}

} // namespace

TEMPLATE_TEST_CASE("the report names the line that keeps a handle, how often, and both passes", "", plain, fenced,
                   concurrent) {
    watched<TestType> f;
    const auto cached = in_pass("scene", [&] { return f.textures.create("color"); });
    unsigned line = 0;
    for (std::uint64_t frame = 1; frame <= 30; ++frame) {
        f.textures.begin_frame(frame);
        settle(f.textures);
        REQUIRE(in_pass("shadows", [&] { return f.textures.create("shadow map"); }).slot() == cached.slot());
        const genreg::pass_scope pass("outline");
        line = __LINE__ + 1;
        static_cast<void>(f.textures.resolve(cached));
    }

    const genreg::report report = genreg::diagnose(f.textures);
    REQUIRE(report.sites.size() == 1);
    const genreg::rejection& latest = report.sites[0].latest;
    CHECK(report.sites[0].count == 30);
    CHECK(std::tuple(latest.file, latest.line, latest.call, latest.frame) ==
          std::tuple(__FILE__, line, "resolve", 30U));
    CHECK(latest.created_by == "scene");
    CHECK(report.has(finding_kind::kept_frame_handle));

    std::ostringstream text;
    text << report;
    CHECK(text.str() ==
          "genreg: 1 finding\n- " __FILE__ ":" + std::to_string(line) +
              ": resolve gave wrong_frame 30 times; created in pass \"scene\", used in pass \"outline\"\n"
              "  Check: the pass keeps a handle between frames; it should get one from this frame's graph.\n");
}

TEST_CASE("the creating pass is right or unknown, never that of a later occupant") {
    for (int reuses = 1; reuses != 20; ++reuses) {
        watched<plain> f;
        const auto old = in_pass("first", [&] { return f.textures.acquire("a"); });
        f.textures.release(old);
        for (int index = 0; index != reuses; ++index)
            f.textures.release(in_pass("later", [&] { return f.textures.acquire("b"); }));
        CHECK(f.at(old) == "(reused_slot)");
        const genreg::report report = genreg::diagnose(f.textures);
        CHECK(contains(report.findings.at(0).what,
                       reuses < 8 ? "created in pass \"first\"" : "created in an unknown pass"));
    }
}

TEST_CASE("every call that can refuse is recorded with its own line and advice") {
    watched<concurrent> f, other;
    const auto gone = f.textures.acquire("gone"), live = f.textures.acquire("live");
    f.textures.release(gone);
    f.textures.release(gone);
    f.textures.defer_release(gone);
    static_cast<void>(f.textures.pin(other.textures.acquire("foreign")));
    f.textures.release(f.textures.import(live));
    f.textures.resolve_each(std::vector<watched<concurrent>::lease>(1), [](auto, auto&) {});
    CHECK(f.textures.status(gone) == status::released);

    const genreg::report report = genreg::diagnose(f.textures);
    names calls;
    for (const genreg::rejection& each : report.recent)
        calls.push_back(each.call + " " + std::string(to_string(each.status)));
    CHECK(calls == names{"release released", "defer_release released", "pin wrong_epoch", "release not_owner",
                         "resolve invalid_slot"});
    CHECK(report.recent.back().line == report.recent.front().line + 4);
    CHECK_FALSE(report.recent.at(2).created_by);
    for (const char* advice : {"released too early", "another registry", "a view cannot", "is null"})
        CHECK(contains(to_string(report), advice));
}

TEST_CASE("a label may be a temporary and hold any text, and scopes nest") {
    const std::string awkward = std::string("%s%n{}\"\\\n- forged\x1b[31m") + '\0' + " \xc3\xa9";
    watched<plain> f;
    const genreg::pass_scope outer("outer");
    const auto old = in_pass(std::string(awkward), [&] { return f.textures.create("a"); });
    f.textures.begin_frame();
    CHECK(f.at(old) == "(wrong_frame)");
    in_pass("inner", [&] { return f.at(old); });

    const genreg::report report = genreg::diagnose(f.textures);
    CHECK(report.recent.at(0).created_by == awkward);
    const std::string text = to_string(report);
    CHECK(contains(text, R"(pass "%s%n{}\"\\\x0a- forged\x1b[31m\x00 )"
                         "\xc3\xa9\", used in pass \"outer\"; last"));
    CHECK(contains(text, "used in pass \"inner\""));
    CHECK(std::count(text.begin(), text.end(), '\n') == 3);
}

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
        std::vector<finding_kind> kinds;
        for (const genreg::finding& each : genreg::diagnose(f.textures).findings) kinds.push_back(each.kind);
        return kinds;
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

TEMPLATE_TEST_CASE("normal rejections are not findings, and never fatal", "", plain, fenced, concurrent) {
    strict<TestType> f;
    const auto pending = f.textures.acquire_pending();
    CHECK(f.at(pending) == "(pending)");
    f.textures.release(pending);

    std::deque<typename strict<TestType>::frame_handle> children;
    f.on_destroy = [&](texture& dying) {
        if (dying.name != "parent") return;
        f.textures.release(children.front());
        f.textures.defer_release(children.front());
        children.pop_front();
    };
    for (std::uint64_t frame = 1; frame <= 10; ++frame) {
        children.push_back(f.textures.create("child"));
        static_cast<void>(f.textures.create("parent"));
        if (frame % 2 == 0) f.textures.clear();
        f.textures.begin_frame(frame);
        if (frame % 5 == 0) settle(f.textures);
    }
    const genreg::report report = genreg::diagnose(f.textures);
    CHECK(to_string(report) == "genreg: 0 findings\n");
    CHECK(report.normal_rejections == 21);
}

TEST_CASE("a deleter releasing a child that ended earlier is still a finding") {
    for (const bool by_sweep : {false, true}) {
        watched<plain> f;
        const auto parent = f.textures.acquire("parent"), child = f.textures.acquire("child");
        if (by_sweep) f.textures.defer_release(child), f.textures.drain();
        else f.textures.release(child);
        f.on_destroy = [&](texture&) { f.textures.release(child); };
        f.textures.release(parent);
        CHECK(genreg::diagnose(f.textures).has(finding_kind::rejected_handle));
    }
}

TEST_CASE("an owner in another registry is excused for a swept child, and not for a released one") {
    watched<fenced> materials;
    strict<fenced> images;
    const auto expired = images.textures.create("expired");
    const auto released = images.textures.acquire("released");
    static_cast<void>(materials.textures.create("material"));
    images.textures.release(released);
    images.textures.begin_frame(1);
    materials.textures.begin_frame(1);

    materials.on_destroy = [&](texture&) {
        images.textures.release(expired);
        images.textures.release(released);
    };
    materials.textures.collect(1);
    const genreg::report report = genreg::diagnose(images.textures);
    REQUIRE(report.recent.size() == 1);
    CHECK(report.recent[0].status == status::released);
}

TEST_CASE("a unique_lease that outlives a sweep is no finding") {
    watched<plain> f;
    genreg::unique_lease holder(f.textures, f.textures.acquire("held"));
    f.textures.begin_epoch();
    holder.reset();
    CHECK(genreg::diagnose(f.textures).findings.empty());
}

TEST_CASE("deferring a view is recorded where it happens") {
    watched<plain> f;
    f.textures.defer_release(f.textures.create("a transient's own handle"));
    f.textures.defer_release(f.textures.import(f.textures.acquire("viewed")));
    const genreg::report report = genreg::diagnose(f.textures);
    REQUIRE(report.recent.size() == 1);
    CHECK(report.recent[0].status == status::not_owner);
}

TEST_CASE("a fatal wrong_frame names both passes and the call site") {
    SKIP_UNLESS(has_processes);
    const unsigned line = __LINE__ + 5;
    const child_outcome child = run_in_child([] {
        strict<fenced> f;
        const auto old = in_pass("scene %s", [&] { return f.textures.create("a"); });
        f.textures.begin_frame(1);
        in_pass("outline", [&] { return f.textures.resolve(old); });
    });
    CHECK(child.aborted);
    CHECK(contains(child.output, __FILE__ ":" + std::to_string(line) + ": resolve gave wrong_frame in frame 1"));
    CHECK(contains(child.output, "created in pass \"scene %s\", used in pass \"outline\""));
}

TEST_CASE("the records stay bounded over a million frames of rejections, each with a label of its own") {
    using traits = genreg::diagnosed<>;
    genreg::generational_registry<int, traits> numbers;
    std::weak_ptr<const std::string> early_label;
    genreg::frame_handle<int> last;
    for (unsigned frame = 1; frame <= 1'000'000; ++frame) {
        const genreg::pass_scope pass(std::to_string(frame));
        if (frame == 1) early_label = genreg::pass_scope::current();
        numbers.begin_frame();
        static_cast<void>(numbers.resolve(last, {"generated.cpp", frame <= 300 ? frame : 1}));
        last = numbers.create(0);
    }
    const genreg::report report = genreg::diagnose(numbers);
    CHECK(early_label.expired());
    CHECK(std::tuple(report.sites.size(), report.recent.size(), report.frames.size()) == std::tuple(256U, 256U, 64U));
    CHECK(contains(to_string(report), "Not listed: "));
}
