#include "support/fixture.hpp"

#include <genreg/unique_lease.hpp>

#include <optional>
#include <vector>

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

TEMPLATE_TEST_CASE("a unique_lease that outlives its registry does nothing, even to one at the same address and epoch",
                   "", plain, fenced, concurrent) {
    using registry = typename TestType::template registry<int>;
    std::optional<registry> numbers(std::in_place, typename registry::options{.epoch = 1U});
    genreg::unique_lease too_early(*numbers, {});
    genreg::unique_lease holder(*numbers, numbers->acquire(1));
    numbers.emplace(typename registry::options{.epoch = 1U});
    const auto successor = numbers->acquire(2);
    REQUIRE(successor == holder.get());
    auto moved = std::move(holder);
    moved.reset();
    too_early.reset();
    CHECK(numbers->resolve(successor));
}

// The sanitizers tell whether the record that holders share is freed too early, or never.
TEMPLATE_TEST_CASE("holders may end before and after their registry, in any mix", "", plain, fenced, concurrent) {
    using registry = typename fixture<TestType>::registry;
    const int outliving = GENERATE(0, 1, 3);
    std::vector<genreg::unique_lease<registry>> late;
    destruction_log log;
    {
        registry textures({.deleter = {&log}});
        const auto forged = registry::lease_type::from_parts(0, 9, textures.epoch());
        genreg::unique_lease(textures, forged).reset(); // while there is no slot
        for (int count = 0; count != outliving; ++count) late.emplace_back(textures, forged);
        genreg::unique_lease(textures, textures.acquire("reset")).reset();
        settle(textures);
        static_cast<void>(genreg::unique_lease(textures, textures.acquire("detached")).detach());
        CHECK(log.destroyed == names{"reset"});
    }
    late.clear();
    CHECK(log.destroyed == names{"reset", "detached"});
}
