#include "support.hpp"

#include "../support/target.hpp"

#include <genreg/unique_lease.hpp>

#include <deque>
#include <sstream>

using namespace diagnostics;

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

TEMPLATE_TEST_CASE("a rejection says who ended the identity, in which pass and frame", "", plain, fenced, concurrent) {
    const auto story = [](auto end) {
        watched<TestType> f;
        f.textures.begin_frame(3);
        const auto chunk = f.textures.acquire("chunk");
        genreg::set_name(f.textures, chunk, "hills");
        in_pass("unload", [&] { end(f.textures, chunk); });
        in_pass("later", [&] { return f.textures.begin_frame(9); });
        CHECK_FALSE(f.textures.resolve(chunk));
        const std::string what = genreg::diagnose(f.textures).findings.at(0).what;
        return what.substr(what.find("; ") + 2);
    };
    const std::string start = "\"hills\", created in no pass, used in no pass, ",
                      when = " in pass \"unload\" in frame 3";
    const genreg::call_site site{"level.cpp", 12};
    CHECK(story([&](auto& r, auto chunk) { r.release(chunk, site); }) == start + "released at level.cpp:12" + when);
    CHECK(story([&](auto& r, auto chunk) { r.defer_release(chunk, site), r.defer_release(chunk); }) ==
          start + "released by defer_release at level.cpp:12" + when);
    CHECK(story([&](auto& r, auto chunk) { r.defer_release(chunk), r.release(chunk, site); }) ==
          start + "released at level.cpp:12" + when);
    CHECK(story([](auto& r, auto chunk) { genreg::unique_lease(r, chunk).reset(); }) ==
          start + "released by its unique_lease" + when);
    CHECK(story([](auto& r, auto /*chunk*/) { r.clear(); }) == start + "ended by clear" + when);
    CHECK(story([](auto& r, auto /*chunk*/) { r.begin_epoch(); }) == start + "ended by begin_epoch" + when);
}

namespace {

/// An engine's wrapper, which compiles with diagnostics on or off.
bool get(const auto& textures, auto handle, genreg::call_site site = genreg::call_site::here()) {
    return static_cast<bool>(textures.resolve(handle, site));
}

} // namespace

TEST_CASE("findings differ by pass, and a wrapper passes its caller's line") {
    watched<fenced> f;
    const auto hills = f.textures.acquire("hills"), font = f.textures.acquire("font"),
               icon = f.textures.acquire("icon");
    f.textures.release(hills, {"level.cpp", 1});
    f.textures.release(font, {"menu.cpp", 2});
    f.textures.release(icon, {"menu.cpp", 3});
    const unsigned line = __LINE__ + 3;
    const auto draw = [&](const char* label, auto handle) {
        const genreg::pass_scope pass(label);
        const bool found = get(f.textures, handle);
        CHECK_FALSE(found);
    };
    for (int frame = 0; frame != 16; ++frame) draw("terrain", hills);
    for (int frame = 0; frame != 6; ++frame) draw("hud", frame == 5 ? icon : font);

    const genreg::report report = genreg::diagnose(f.textures);
    REQUIRE(report.findings.size() == 2);
    CHECK(std::tuple(report.sites[0].count, report.sites[0].first.used_by,
                     report.sites[0].first.ended.value_or(genreg::ending{}).file) ==
          std::tuple(16U, "terrain", "level.cpp"));
    CHECK(std::tuple(report.sites[1].count, report.sites[1].first.used_by,
                     report.sites[1].first.ended.value_or(genreg::ending{}).file) == std::tuple(6U, "hud", "menu.cpp"));
    CHECK(report.sites[0].first.line == line);
    CHECK(contains(report.findings[1].what, "; last created in no pass, used in pass \"hud\", released at menu.cpp:3"));

    fixture<fenced> off;
    const auto only = off.textures.acquire("only");
    genreg::set_name(off.textures, only, "ignored");
    CHECK(get(off.textures, only));
    CHECK(off.textures.pin(only, genreg::call_site::here()));
    off.textures.defer_release(only, genreg::call_site::here());
    CHECK(off.textures.release(only, {"level.cpp", 1}));
}
