#include "support.hpp"

#include <genreg/transient_pool.hpp>

#include <sstream>

using namespace diagnostics;

namespace {

std::string picture_of(const auto& registry) {
    std::ostringstream out;
    genreg::draw_lifetimes(out, registry);
    return out.str();
}
std::size_t count_of(std::string_view text, std::string_view part) {
    std::size_t count = 0;
    for (std::size_t at = text.find(part); at < text.size(); at = text.find(part, at + 1)) ++count;
    return count;
}

} // namespace

TEMPLATE_TEST_CASE("the picture shows when each occupant was live, waiting, pinned and idle", "", fenced, concurrent) {
    watched<TestType> f;
    genreg::transient_pool<decltype(f.textures), int> pool(f.textures, genreg::reuse::in_queue_order);
    f.textures.begin_frame(1);
    const auto terrain = in_pass("load", [&] { return f.textures.acquire("terrain"); });
    genreg::set_name(f.textures, terrain, "hills");
    auto upload = f.textures.pin(terrain);
    for (std::uint64_t frame = 2; frame != 6; ++frame) {
        f.textures.begin_frame(frame);
        pool.release(pool.create(1, [](int /*description*/) { return texture("bloom"); }));
        if (frame == 3) f.textures.release(terrain, {"level.cpp", 7}), upload = {};
    }
    const std::string svg = picture_of(f.textures);
    const std::string hills =
        R"(&quot;hills&quot;, generation 1, created in pass &quot;load&quot; in frame 1, released at level.cpp:7)";
    for (const char* state : {"live: ", "waiting for its fence: ", "pinned: "})
        CHECK(count_of(svg, state + hills) == 1);
    CHECK(count_of(svg, "<title>idle in a pool: ") == 4);
    CHECK(count_of(svg, "<title>waiting") == 1);
    CHECK(contains(svg, ">#1 hills<"));
    CHECK(contains(svg, ">2 slots drawn, 0 left out<"));
}

TEST_CASE("each rejection is marked, and tied to the identity that it asked for") {
    watched<plain> f;
    const auto cached = in_pass("scene", [&] { return f.textures.create("color"); });
    const auto chunk = f.textures.acquire("chunk");
    for (int frame = 1; frame <= 20; ++frame) {
        f.textures.begin_frame();
        static_cast<void>(f.textures.create("color"));
        in_pass("outline", [&] { return f.textures.resolve(cached); });
        if (frame == 18) f.textures.release(chunk, {"level.cpp", 7});
        static_cast<void>(f.textures.resolve(chunk));
    }
    static_cast<void>(f.textures.resolve(watched<plain>::lease{}));
    const std::string svg = picture_of(f.textures);
    CHECK(count_of(svg, "<circle") == 1 + 8 + 3 + 1); // with the legend's
    CHECK(count_of(svg, "<path") == 2);
    CHECK(contains(svg, "wrong_frame in pass &quot;outline&quot;, asking for #1 of frame 0<"));
    CHECK(contains(svg, "<title>generation 1, created in pass &quot;scene&quot; in frame 0, ended by the begin_frame "
                        "that closed frame 0<"));
    CHECK(contains(svg, "asking for #1, released at level.cpp:7 in no pass in frame 18<"));
    CHECK(contains(svg, ">no slot<"));
}

TEST_CASE("of thousands of slots, the picture draws those that matter and counts the rest") {
    watched<plain> f;
    std::vector<watched<plain>::lease> all;
    while (all.size() != 5000) all.push_back(f.textures.acquire("filler"));
    f.textures.release(all[4321]);
    CHECK(f.at(all[4321]) == "(released)");
    const std::string svg = picture_of(f.textures);
    CHECK(contains(svg, ">slot 4321<"));
    CHECK(contains(svg, ">24 slots drawn, 4976 left out<"));
    CHECK(svg.size() < 20'000);
    CHECK(contains(picture_of(watched<plain>().textures), ">0 slots drawn, 0 left out<"));
}

TEST_CASE("a name in the picture stays text") {
    const std::string hostile = "</text><script>a&'\"\x01\xff\xef\xbf\xbf]]>";
    watched<plain> f;
    const genreg::pass_scope pass(hostile);
    const auto named = f.textures.acquire("a");
    genreg::set_name(f.textures, named, hostile);
    f.textures.release(named, {hostile.c_str(), 1});
    CHECK(f.at(named) == "(released)");
    const std::string svg = picture_of(f.textures);
    CHECK(contains(svg, R"(&lt;/text&gt;&lt;script&gt;a&amp;&apos;&quot;\x01\xff\u{ffff}]]&gt;)"));
    CHECK_FALSE(contains(svg, "<script"));
    CHECK(std::all_of(svg.begin(), svg.end(), [](char each) { return each == '\n' || (each >= ' ' && each <= '~'); }));
}
