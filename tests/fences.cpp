#include "support/fixture.hpp"

TEMPLATE_TEST_CASE("every way of ending an identity waits for the fence", "", fenced, concurrent) {
    fixture<TestType> f;
    f.textures.begin_frame(1);
    f.textures.release(f.textures.acquire("released"));
    f.textures.defer_release(f.textures.acquire("drained"));
    f.textures.drain();
    static_cast<void>(f.textures.acquire("cleared"));
    f.textures.clear();
    f.textures.defer_release(f.textures.acquire("drained by begin_frame"));
    static_cast<void>(f.textures.create("expired"));
    f.textures.begin_frame(2);

    CHECK(f.destroyed.empty());
    CHECK(f.textures.empty());
    CHECK(f.textures.stats().waiting == 5);
    CHECK(f.textures.collect(1) == 5);
    CHECK(f.destroyed == names{"released", "drained", "cleared", "drained by begin_frame", "expired"});
}

TEMPLATE_TEST_CASE("an object waits for the frame in which it ended, not the one that made it", "", fenced,
                   concurrent) {
    fixture<TestType> f;
    f.textures.begin_frame(1);
    const auto a = f.textures.acquire("a"), b = f.textures.acquire("b"), c = f.textures.acquire("c");
    f.textures.begin_frame(5);
    f.textures.release(a);
    f.textures.begin_frame(10);
    f.textures.release(b);
    f.textures.begin_frame(11);
    f.textures.release(c);

    CHECK(f.textures.collect(4) == 0);
    CHECK(f.textures.collect(9) == 1);
    CHECK(f.textures.collect(10) == 1);
    CHECK(f.textures.collect(10) == 0);
    CHECK(f.textures.collect(11) == 1);
    CHECK(f.destroyed == names{"a", "b", "c"});
}

TEMPLATE_TEST_CASE("a slot waits for the fence even when it has no object", "", fenced, concurrent) {
    fixture<TestType> f(2);
    texture swapchain("swapchain");
    f.textures.begin_frame(1);
    f.textures.release(f.textures.acquire_pending());
    f.textures.release(f.textures.import_external(swapchain));

    CHECK(f.textures.stats().waiting == 0);
    CHECK_FALSE(f.textures.try_acquire("too soon"));
    CHECK(f.textures.collect(1) == 0);
    CHECK(f.textures.try_acquire("now"));
}

TEMPLATE_TEST_CASE("collect ignores a frame that has not begun, and remembers nothing", "", fenced, concurrent) {
    fixture<TestType> f;
    f.textures.begin_frame(1);
    CHECK(f.textures.collect(1) == 0);
    f.textures.release(f.textures.acquire("a"));
    CHECK(f.textures.collect(f.textures.frame() - 2) == 0);
    CHECK(f.textures.collect(2) == 0);
    CHECK(f.textures.collect(0) == 0);
    CHECK(f.textures.stats().ignored_collects == 2);

    f.textures.begin_frame(3);
    CHECK(f.destroyed.empty());
    CHECK(f.textures.collect(2) == 1);
}

TEMPLATE_TEST_CASE("what is released at load time waits for the first real frame", "", fenced, concurrent) {
    fixture<TestType> f;
    f.textures.release(f.textures.acquire("staging"));
    CHECK(f.textures.collect(0) == 0);
    f.textures.begin_frame(100);
    CHECK(f.textures.collect(99) == 0);
    f.textures.begin_frame(101);
    CHECK(f.textures.collect(99) == 0);
    CHECK(f.textures.collect(100) == 1);
}

TEMPLATE_TEST_CASE("collects that lag far behind still go frame by frame", "", fenced, concurrent) {
    fixture<TestType> f;
    std::uint64_t completed = 0;
    for (std::uint64_t frame = 1; frame <= 300; ++frame) {
        f.textures.begin_frame(frame);
        static_cast<void>(f.textures.create(std::to_string(frame)));
        if (frame % 3 != 0) continue;
        REQUIRE(f.textures.collect(++completed) == 1);
        REQUIRE(f.destroyed.back() == std::to_string(completed));
    }
    CHECK(f.textures.collect_all() == 199);
}

TEMPLATE_TEST_CASE("collect_all leaves the queue alone", "", fenced, concurrent) {
    fixture<TestType> f;
    const auto queued = f.textures.acquire("queued");
    f.textures.defer_release(queued);
    CHECK(f.textures.collect_all() == 0);
    CHECK(f.at(queued) == "queued");
}

TEMPLATE_TEST_CASE("an object with no deleter and no destructor waits for the fence too", "", fenced, concurrent) {
    typename TestType::template registry<int> descriptors;
    const auto first = descriptors.create(1);
    descriptors.begin_frame(1);
    CHECK(descriptors.create(2).slot() != first.slot());
    CHECK(descriptors.collect(1) == 1);
}

TEMPLATE_TEST_CASE("a fence of the last epoch does not hold up the next one's", "", fenced, concurrent) {
    fixture<TestType> f;
    f.textures.begin_frame(1000);
    f.textures.release(f.textures.acquire("old"));
    f.textures.collect_all();
    f.textures.begin_frame(1001);
    f.textures.begin_epoch();
    f.textures.begin_frame(1);
    static_cast<void>(f.textures.create("new"));
    f.textures.begin_frame(2);
    CHECK(f.textures.collect(1) == 1);
}
