#include "support/fixture.hpp"
#include "support/target.hpp"

static_assert(!std::is_copy_constructible_v<genreg::pinned<texture>>);

TEST_CASE("a pin holds back its one object until a collect after it ends") {
    fixture<concurrent> f;
    f.textures.begin_frame(1);
    const auto a = f.textures.acquire("a"), held = f.textures.acquire("held"), b = f.textures.acquire("b");
    auto first = f.textures.pin(held);
    auto second = f.textures.pin(held);
    for (const auto handle : {a, held, b}) f.textures.release(handle);
    f.textures.begin_frame(2);
    f.textures.release(f.textures.acquire("later"));
    f.textures.begin_frame(3);

    CHECK(f.textures.collect(1) == 2);
    CHECK(f.at(held) == "(released)");
    CHECK(first->name == "held");
    CHECK(f.textures.stats().waiting == 2);

    first = std::move(second);
    CHECK_FALSE(second); // NOLINT(bugprone-use-after-move)
    CHECK(f.textures.collect(1) == 0);
    first = {};
    CHECK(f.destroyed == names{"a", "b"});
    CHECK(f.textures.collect(1) == 1);
    CHECK(f.destroyed == names{"a", "b", "held"});
}

TEST_CASE("a pin does not let its object off the fence") {
    fixture<concurrent> f;
    f.textures.begin_frame(2);
    const auto held = f.textures.acquire("held");
    {
        const auto pin = f.textures.pin(held);
        CHECK((*pin).name == "held");
        f.textures.release(held);
    }
    CHECK(f.textures.collect(1) == 0);
}

TEST_CASE("collect_all skips many pins among many waiting objects") {
    fixture<concurrent> f;
    std::vector<genreg::pinned<texture>> pins;
    for (int index = 0; index != 10'000; ++index) {
        const auto handle = f.textures.acquire(index % 3 == 0 ? "held" : "free");
        if (index % 3 == 0) pins.push_back(f.textures.pin(handle));
    }
    f.textures.clear();
    f.textures.collect_all();
    CHECK(f.destroyed == names(6666, "free"));
    pins.clear();
    CHECK(f.textures.collect_all() == 3334);
}

TEST_CASE("a pin that fails says why and holds nothing") {
    fixture<concurrent> f;
    const auto pending = f.textures.acquire_pending(), gone = f.textures.acquire("gone");
    f.textures.release(gone);
    const auto first = f.textures.pin(pending), second = f.textures.pin(gone), third = f.textures.pin({});
    CHECK(std::vector{first.status(), second.status(), third.status()} ==
          std::vector{status::pending, status::released, status::invalid_slot});
    CHECK(second.get() == nullptr);
    CHECK(f.textures.collect_all() == 1);
}

TEST_CASE("begin_epoch with a pin held aborts, rather than destroy under it") {
    SKIP_UNLESS(has_processes);
    const child_outcome child = run_in_child([] {
        fixture<concurrent> f;
        const auto pin = f.textures.pin(f.textures.acquire("held"));
        f.textures.begin_epoch();
    });
    CHECK(child.aborted);
    CHECK(contains(child.output, "begin_epoch needs every pin to have ended"));
}
