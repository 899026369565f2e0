#include "support.hpp"

#include "../support/heap.hpp"
#include "../support/target.hpp"

#include <memory>
#include <optional>

using namespace diagnostics;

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
                         "\xc3\xa9\", used in pass \"outer\"\n"));
    CHECK(contains(text, "used in pass \"inner\""));
    CHECK(std::count(text.begin(), text.end(), '\n') == 5);
}

TEST_CASE("what a terminal would obey is escaped, in labels, names and files, and other text is kept") {
    const auto shown = [](const std::string& text) {
        watched<plain> f;
        const auto gone = in_pass(text, [&] { return f.textures.acquire("a"); });
        genreg::set_name(f.textures, gone, text);
        f.textures.release(gone, {text.c_str(), 1});
        CHECK(f.at(gone) == "(released)");
        const std::string what = genreg::diagnose(f.textures).findings.at(0).what;
        const std::size_t first = what.find('"') + 1;
        std::string name = what.substr(first, what.find('"', first) - first);
        CHECK(contains(what, "pass \"" + name + "\", used in no pass, released at " + name + ":1"));
        return name;
    };
    CHECK(shown("a\xc2\x9b"
                "b\xe2\x80\xae"
                "c\xe2\x81\xa6\xe2\x80\xa8\xf3\xa0\x81\x81") == R"(a\u{009b}b\u{202e}c\u{2066}\u{2028}\u{e0041})");
    CHECK(shown("\x9b\xc0\x80\xed\xa0\x80\xe2"
                "a\xf4\x90\x80\x80\xe2\x80") == R"(\x9b\xc0\x80\xed\xa0\x80\xe2a\xf4\x90\x80\x80\xe2\x80)");
    CHECK(shown("\xe5\xbd\xb1 \xf0\x9f\x8c\x91") == "\xe5\xbd\xb1 \xf0\x9f\x8c\x91");
}

TEST_CASE("scopes may end in any order") {
    watched<plain> f;
    const auto pass_now = [&] {
        const auto made = f.textures.acquire("probe");
        std::string pass = genreg::diagnose(f.textures).live_leases.at(0).created_by;
        f.textures.release(made);
        return pass;
    };
    auto scope = std::make_unique<genreg::pass_scope>("first");
    scope = std::make_unique<genreg::pass_scope>("second");
    CHECK(pass_now() == "second");
    std::optional<genreg::pass_scope> middle(std::in_place, "middle"), last(std::in_place, "last");
    middle.reset();
    CHECK(pass_now() == "last");
    last.reset();
    CHECK(pass_now() == "second");
    scope.reset();
    CHECK(pass_now().empty());
}

TEST_CASE("a huge label on many leases takes little memory, and is cut between characters") {
    std::string label;
    while (label.size() != 65536) label += "\xc3\xa9";
    genreg::generational_registry<int, genreg::diagnosed<>> numbers;
    const heap_watch heap;
    const genreg::pass_scope pass(label);
    for (int index = 0; index != 20'000; ++index) static_cast<void>(numbers.acquire(index));
    const genreg::report report = genreg::diagnose(numbers);
    CHECK(heap.bytes < 40'000'000);
    CHECK(report.live_leases.at(19'999).created_by == label.substr(0, 508) + "...");
}

TEST_CASE("with no memory left, a rejection drops its record and the program goes on") {
    for (std::size_t failing = 0; failing != 12; ++failing) {
        genreg::generational_registry<int, genreg::diagnosed<>> numbers;
        const auto only = numbers.acquire(1);
        const genreg::pass_scope pass("a label that is too long for a string's own bytes");
        status refused{};
        {
            const heap_watch heap(failing, SIZE_MAX);
            genreg::set_name(numbers, only, "a name that is too long for a string's own bytes");
            numbers.release(only);
            refused = numbers.resolve(only).status();
        }
        const genreg::report report = genreg::diagnose(numbers);
        CHECK(refused == status::released);
        CHECK(std::pair(report.unlisted_rejections, report.recent.empty()) == std::pair<std::uint64_t, bool>(1, true));
    }
}

TEST_CASE("with no memory left, the abort on a stale frame handle still says why") {
    SKIP_UNLESS(has_processes);
    const child_outcome child = run_in_child([] {
        genreg::generational_registry<int, genreg::diagnosed_strictly<>> numbers;
        const auto stale = numbers.create(1);
        numbers.begin_frame(1);
        const heap_watch heap(0, SIZE_MAX);
        static_cast<void>(numbers.resolve(stale));
    });
    CHECK(child.aborted);
    CHECK(contains(child.output, "wrong_frame, and no memory to say where"));
}

TEST_CASE("the records stay bounded over many frames of rejections, each with a label of its own") {
    genreg::generational_registry<int, genreg::diagnosed<>> numbers;
    const auto resident = in_pass("resident", [&] { return numbers.acquire(0); });
    genreg::set_name(numbers, resident, "kept");
    genreg::frame_handle<int> last;
    const auto run_frames = [&](unsigned count) {
        for (unsigned frame = 1; frame <= count; ++frame) {
            const genreg::pass_scope pass(std::to_string(numbers.frame())); // short enough for a string's own bytes
            numbers.begin_frame();
            static_cast<void>(numbers.resolve(last, {"generated.cpp", frame > 100 && frame < 400 ? frame : 1}));
            last = numbers.create(0);
        }
    };
    run_frames(20'000);
    const heap_watch heap;
    run_frames(100'000);
    CHECK(heap.largest < 1024); // only the index's nodes, which come and go: no array has grown

    const genreg::report report = genreg::diagnose(numbers);
    CHECK(std::tuple(report.sites.size(), report.recent.size(), report.frames.size()) == std::tuple(256U, 256U, 64U));
    CHECK(std::pair(report.live_leases.at(0).created_by, report.live_leases.at(0).name) ==
          std::pair<std::string, std::string>("resident", "kept"));
    CHECK(report.sites.at(0).mixed_passes);
    CHECK(report.recent.back().used_by == "119999");
    CHECK(contains(to_string(report), "Not listed: "));
}
