#include "support/fixture.hpp"
#include "support/target.hpp"

#include <array>
#include <cstdio>
#include <memory>
#include <optional>
#include <set>

TEMPLATE_TEST_CASE("a handle does nothing in a second registry", "", plain, fenced, concurrent) {
    fixture<TestType> first, second;
    const auto foreign = first.textures.acquire("first"), own = second.textures.acquire("second");

    CHECK(second.at(foreign) == "(wrong_epoch)");
    CHECK(first.at(own) == "(wrong_epoch)");
    CHECK(second.at(second.textures.import(foreign)) == "(wrong_epoch)");
    CHECK(second.textures.release(foreign).status() == status::wrong_epoch);
    second.textures.defer_release(foreign);
    CHECK(second.textures.drain().stale == 1);
    CHECK(second.at(own) == "second");
}

TEST_CASE("a handle does nothing in a registry rebuilt at the same address") {
    std::optional<genreg::generational_registry<int>> numbers(std::in_place);
    const auto old = numbers->acquire(1);
    numbers.emplace();
    CHECK(numbers->acquire(2).slot() == old.slot());
    CHECK(numbers->resolve(old).status() == status::wrong_epoch);
}

TEST_CASE("no registry shares the epoch of a live one, of any type, however many come and go") {
    const genreg::generational_registry<int> resident, given({.epoch = resident.epoch() + 100});
    genreg::fenced_registry<char> often_lost;
    std::set<std::uint32_t> seen;
    for (int round = 0; round != 5000; ++round) {
        often_lost.begin_epoch();
        seen.insert({often_lost.epoch(), genreg::fenced_registry<float>().epoch()});
    }
    CHECK(seen.count(resident.epoch()) + seen.count(given.epoch()) == 0);
    CHECK(seen.size() == 4094);
}

TEST_CASE("a freed epoch comes back as late as possible, and epochs are shared only when none is unused") {
    using registry = genreg::generational_registry<int, traits_with<genreg::handle_layout<8, 8, 3>>>;
    std::array<std::unique_ptr<registry>, 8> all;
    std::set<std::uint32_t> epochs;
    for (auto& each : all) epochs.insert((each = std::make_unique<registry>())->epoch());
    CHECK(epochs.size() == 8);
    for (int round = 0; round != 20; ++round) {
        registry ninth;
        const std::uint32_t shared = ninth.epoch();
        ninth.begin_epoch();
        CHECK(ninth.epoch() != shared);
    }

    const std::array freed{all[5]->epoch(), all[0]->epoch(), all[2]->epoch()};
    for (const std::size_t index : {5U, 0U, 2U}) all[index].reset();
    for (std::size_t round = 0; round != 6; ++round) CHECK(registry().epoch() == freed[round % 3]);
}

TEST_CASE("a layout with many epoch bits uses them all") {
    using registry = genreg::generational_registry<int, traits_with<genreg::handle_layout<8, 8, 32>>>;
    std::set<std::uint32_t> seen;
    for (int round = 0; round != 70'000; ++round) seen.insert(registry().epoch());
    CHECK(seen.size() == 70'000);
}

TEST_CASE("a given epoch wraps at the layout's width") {
    genreg::generational_registry<int> numbers({.epoch = 4096U + 7U});
    CHECK(numbers.acquire(1).epoch() == 7);
    numbers.begin_epoch(9);
    CHECK(numbers.acquire(1).epoch() == 9);
}

TEST_CASE("begin_epoch changes the epoch even when the counter comes round to it") {
    genreg::generational_registry<int, traits_with<genreg::handle_layout<8, 8, 1>>> numbers;
    for (std::uint32_t round = 0; round != 4; ++round) {
        numbers.begin_epoch(round / 2);
        numbers.begin_epoch();
        CHECK(numbers.epoch() != round / 2);
    }
}

TEMPLATE_TEST_CASE("safety does not rest on the epoch", "", plain, fenced, concurrent) {
    fixture<TestType> f;
    const auto kept = f.textures.acquire("old");
    const auto transient = f.textures.create("old");
    f.textures.begin_epoch(f.textures.epoch());
    CHECK(f.destroyed.size() == 2);
    static_cast<void>(f.textures.acquire("new"));
    static_cast<void>(f.textures.create("new"));
    CHECK(names{f.at(kept), f.at(transient)} == names(2, "(reused_slot)"));
}

TEST_CASE("a lease that comes back from a child process after a rebuild is from the wrong epoch") {
    SKIP_UNLESS(has_processes);
    using registry = genreg::fenced_registry<std::string>;
    std::optional<registry> assets(std::in_place, registry::options{.epoch = 1U});
    const auto sent = assets->acquire("old");

    const child_outcome child = run_in_child(
        [] {
            for (int each = std::getchar(); each != EOF; each = std::getchar()) std::fputc(each, stderr);
        },
        std::to_string(sent.to_bits()));
    const auto returned = registry::lease_type::from_bits(std::stoull(child.output));
    CHECK(assets->resolve(returned));

    assets.emplace(registry::options{.epoch = assets->epoch() + 1});
    const auto successor = assets->acquire("new");
    CHECK(std::pair(successor.slot(), successor.generation()) == std::pair(sent.slot(), sent.generation()));
    CHECK(assets->resolve(returned).status() == status::wrong_epoch);
    CHECK(assets->release(returned).status() == status::wrong_epoch);
    CHECK(assets->resolve(successor));
}
