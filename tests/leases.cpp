#include "support/fixture.hpp"

#include <genreg/unique_lease.hpp>

TEMPLATE_TEST_CASE("leases() gives the constructed, persistent objects and nothing else", "", plain, fenced,
                   concurrent) {
    fixture<TestType> f;
    CHECK((f.textures.leases().begin() == f.textures.leases().end()));
    texture swapchain("swapchain");
    names expected, seen;
    for (int index = 0; index != 300; ++index) {
        if (index % 100 < 3) expected.push_back(f.at(f.textures.acquire(std::to_string(index))));
        else if (index % 4 == 0) static_cast<void>(f.textures.create("transient"));
        else if (index % 4 == 1) static_cast<void>(f.textures.acquire_pending());
        else if (index % 4 == 2) static_cast<void>(f.textures.import_external(swapchain));
        else f.textures.defer_release(f.textures.acquire("released"));
    }
    f.textures.drain();

    for (auto [lease, object] : std::as_const(f.textures).leases()) {
        CHECK(f.textures.resolve(lease).get() == &object);
        seen.push_back(object.name);
    }
    CHECK(seen == expected);

    auto second = f.textures.leases().begin();
    CHECK((*second++).second.name == "0");
    CHECK((*second).second.name == "1");
}

TEST_CASE("a loop over leases() may release and acquire, and still ends") {
    genreg::generational_registry<int> numbers;
    std::vector<genreg::lease<int>> original;
    for (int index = 0; index != 200; ++index) original.push_back(numbers.acquire(index));

    int originals_seen = 0;
    for (auto [lease, number] : numbers.leases()) {
        REQUIRE(numbers.resolve(lease));
        for (int more = 0; more != 5; ++more) static_cast<void>(numbers.acquire(-1));
        if (number < 0) continue;
        ++originals_seen;
        numbers.release(original[static_cast<std::size_t>(number) + 1]);
        numbers.release(lease);
    }
    CHECK(originals_seen == 100);
}

TEMPLATE_TEST_CASE("a unique_lease releases exactly what it holds when it lets go", "", plain, fenced, concurrent) {
    fixture<TestType> f;
    using holder = genreg::unique_lease<typename fixture<TestType>::registry>;
    static_assert(!std::is_copy_constructible_v<holder> && std::is_nothrow_move_assignable_v<holder>);
    const auto hold = [&](const char* name) { return holder(f.textures, f.textures.acquire(name)); };
    {
        holder empty, first = hold("replaced"), second = hold("moved"), third = hold("reset"),
                      fourth = hold("detached");
        empty.reset();
        static_cast<void>(holder(f.textures, f.textures.acquire_pending()));
        CHECK_FALSE(empty);
        first = std::move(second);
        holder& same = first;
        first = std::move(same);
        const holder last(std::move(first));
        CHECK(f.at(last.get()) == "moved");
        third.reset();
        CHECK_FALSE(third.get());
        CHECK(f.at(fourth.detach()) == "detached");
    }
    settle(f.textures);
    CHECK(f.destroyed == names{"replaced", "reset", "moved"});
    CHECK(f.textures.stats().occupied == 1);
}

TEST_CASE("a unique_lease whose lease has ended cannot release the slot's next occupant") {
    fixture<plain> f;
    genreg::unique_lease holder(f.textures, f.textures.acquire("old"));
    f.textures.clear();
    const auto next = f.textures.acquire("next");
    holder.reset();
    CHECK(f.at(next) == "next");
}
