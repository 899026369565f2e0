#include "support/fixture.hpp"

TEMPLATE_TEST_CASE("begin_frame drains, then expires the transients that are left", "", plain, fenced, concurrent) {
    fixture<TestType> f;
    texture swapchain("swapchain");
    const auto kept = f.textures.acquire("kept");
    static_cast<void>(f.textures.create("expires"));
    static_cast<void>(f.textures.import_external(swapchain));
    const auto queued = f.textures.create("queued");
    f.textures.defer_release(queued);
    f.textures.defer_release(queued);
    f.textures.release(f.textures.create("early"));
    settle(f.textures);
    const auto successor = f.textures.acquire("takes early's slot");

    CHECK(f.textures.begin_frame(7) == genreg::frame_result{.released = 1, .stale = 1, .expired = 1});
    settle(f.textures);
    CHECK(f.textures.frame() == 7);
    CHECK(f.destroyed == names{"early", "queued", "expires"});
    CHECK(names{f.at(kept), f.at(successor)} == names{"kept", "takes early's slot"});
}

TEMPLATE_TEST_CASE("a frame id out of order is an error that changes nothing", "", plain, fenced, concurrent) {
    fixture<TestType> f;
    f.textures.begin_frame(41);
    const auto color = f.textures.create("color");
    f.textures.defer_release(color);
    const auto error_for = [&](std::uint64_t id) {
        return message_of<std::invalid_argument>([&] { f.textures.begin_frame(id); });
    };

    CHECK(error_for(41) == "genreg: frame id 41 is not above the current frame, 41");
    CHECK(error_for(0) == "genreg: frame id 0 is not above the current frame, 41");
    CHECK(error_for(1ULL << 63) == "genreg: frame id 9223372036854775808 is not below 2^63");
    CHECK(f.at(color) == "color");
    CHECK(f.textures.stats().queued == 1);

    f.textures.begin_frame((1ULL << 63) - 1);
    CHECK(f.at(f.textures.create("last")) == "last");
}

TEMPLATE_TEST_CASE("an epoch may open with frame 0, once, which does nothing", "", plain, fenced, concurrent) {
    fixture<TestType> f;
    for (int epoch = 0; epoch != 2; ++epoch) {
        const auto color = f.textures.create("color");
        f.textures.defer_release(color);
        CHECK(f.textures.begin_frame(0) == genreg::frame_result{});
        CHECK(f.at(color) == "color");
        CHECK_THROWS_AS(f.textures.begin_frame(0), std::invalid_argument);
        f.textures.begin_epoch();
    }
}

TEST_CASE("an unfenced registry can count its own frames") {
    genreg::generational_registry<int> numbers;
    numbers.begin_frame();
    CHECK(numbers.frame() == 1);
    numbers.begin_frame(10);
    numbers.begin_frame();
    CHECK(numbers.frame() == 11);
}

TEST_CASE("a handle keeps the whole frame id") {
    fixture<plain> f;
    const auto kept = f.textures.acquire("kept");
    f.textures.begin_frame(1);
    const auto view = f.textures.import(kept);
    f.textures.begin_frame(1 + (1ULL << 32));
    CHECK(f.at(view) == "(wrong_frame)");
    f.textures.begin_frame(1 + (1ULL << 62));
    CHECK(f.at(view) == "(wrong_frame)");
}

TEMPLATE_TEST_CASE("transients end newest first, so a view goes before its image", "", plain, fenced, concurrent) {
    for (int way = 0; way != 3; ++way) {
        fixture<TestType> f;
        static_cast<void>(f.textures.create("image"));
        static_cast<void>(
            f.textures.create("view", [&] { static_cast<void>(f.textures.create("made for the view")); }));
        if (way == 0) f.textures.begin_frame(1);
        if (way == 1) f.textures.clear();
        if (way == 2) f.textures.begin_epoch();
        settle(f.textures);
        CHECK(f.destroyed == names{"view", "made for the view", "image"});
    }
}

TEMPLATE_TEST_CASE("completed_frame is the highest that collect accepted in this epoch", "", fenced, concurrent) {
    fixture<TestType> f;
    f.textures.begin_frame(9);
    for (const std::uint64_t completed : {5U, 10U, 3U, 0U}) f.textures.collect(completed);
    f.textures.collect_all();
    CHECK(f.textures.completed_frame() == 5);
    f.textures.begin_epoch();
    CHECK(f.textures.completed_frame() == 0);
}
