#include "support/engine.hpp"
#include "support/heap.hpp"

#include <genreg/side_table.hpp>

#include <functional>
#include <memory>
#include <string>

TEMPLATE_TEST_CASE("a side table's value is found until the moment that its lease ends", "", plain, fenced, concurrent,
                   watched) {
    typename TestType::template registry<int> numbers;
    genreg::side_table<decltype(numbers), std::string> layouts(numbers);
    const auto live = numbers.acquire(1), pending = numbers.acquire_pending();
    CHECK(layouts.find(live) == nullptr);
    std::string* const value = layouts.try_emplace(live, "general");
    CHECK(layouts.try_emplace(live, "ignored") == value);
    CHECK(*layouts.try_emplace(pending, 3U, 'x') == "xxx");
    numbers.defer_release(live);
    CHECK(*std::as_const(layouts).find(live) == "general");

    numbers.drain();
    CHECK(layouts.find(live) == nullptr);
    CHECK(layouts.try_emplace(live, "too late") == nullptr);
    CHECK(layouts.size() == 2);
    CHECK(layouts.prune() == 1);
    numbers.begin_epoch();
    CHECK(layouts.find(pending) == nullptr);
    CHECK(layouts.prune() == 1);
    CHECK(layouts.empty());
    if constexpr (std::is_same_v<TestType, watched>) CHECK(genreg::diagnose(numbers).findings.empty());
}

TEST_CASE("a successor never sees its predecessor's value, and erasing the predecessor never touches the successor's") {
    genreg::generational_registry<int> numbers;
    genreg::side_table<decltype(numbers), std::shared_ptr<int>> cache(numbers);
    const auto token = std::make_shared<int>();
    const auto old = numbers.acquire(1);
    cache.try_emplace(old, token);
    numbers.release(old);
    const auto successor = numbers.acquire(2);
    REQUIRE(successor.slot() == old.slot());
    CHECK(cache.find(successor) == nullptr);
    CHECK(*cache.try_emplace(successor) == nullptr);
    CHECK(token.use_count() == 1);
    CHECK_FALSE(cache.erase(old));
    CHECK(cache.erase(successor));
    CHECK_FALSE(cache.erase({}));
}

TEST_CASE("a deleter erases the value of the lease that has ended") {
    using deleter = std::function<void(int&, genreg::lease<int>)>;
    using registry = genreg::fenced_registry<int, deleter>;
    genreg::side_table<registry, int>* table = nullptr;
    registry numbers({.deleter = [&](int& /*unused*/, genreg::lease<int> dead) { CHECK(table->erase(dead)); }});
    genreg::side_table<registry, int> states(numbers);
    table = &states;
    const auto only = numbers.acquire(1);
    states.try_emplace(only, 5);
    numbers.release(only);
    numbers.collect_all();
    CHECK(states.empty());
}

TEST_CASE("a forged or foreign lease never makes a table grow") {
    genreg::generational_registry<int> numbers, others;
    genreg::side_table<decltype(numbers), int> states(numbers);
    const auto transient = numbers.create(0);
    const auto foreign = others.acquire(0);
    using lease = genreg::lease<int>;
    std::size_t hits = 0, calls = 0;
    {
        const heap_watch heap;
        for (const lease bad :
             {lease{}, foreign, lease::from_bits(UINT64_MAX), lease::from_parts(9'000'000, 1, numbers.epoch()),
              lease::from_parts(transient.slot(), transient.generation(), transient.epoch())})
            hits += states.try_emplace(bad, 1) != nullptr || states.find(bad) != nullptr || states.erase(bad) ? 1U : 0U;
        calls = heap.calls;
    }
    CHECK(hits + calls == 0);
}

TEST_CASE("iteration meets the values of live leases in slot order, and values never move") {
    genreg::generational_registry<int> numbers;
    genreg::side_table<decltype(numbers), int> states(numbers);
    std::vector<genreg::lease<int>> all;
    while (all.size() != 5000) all.push_back(numbers.acquire(0));
    const int* const first = states.try_emplace(all[0], 0);
    for (const int index : {4999, 3, 2500, 7}) states.try_emplace(all[static_cast<std::size_t>(index)], index);
    numbers.release(all[7]);
    std::vector<int> met;
    for (auto [lease, value] : states) {
        met.push_back(value);
        if (value == 3) states.erase(lease);
    }
    CHECK(met == std::vector{0, 3, 2500, 4999});
    auto next = std::as_const(states).begin();
    CHECK(&(*next++).second == first);
    CHECK((*next).first == all[2500]);
    CHECK(next != std::as_const(states).end());
}

TEST_CASE("a value's constructor may throw, its destructor may use the table, and the table may outlive the registry") {
    struct value {
        explicit value(std::function<void()> then) : at_end(std::move(then)) {
            if (!at_end) throw std::domain_error("constructor");
        }
        value(const value&) = delete;
        ~value() { at_end(); }
        std::function<void()> at_end;
    };
    using registry = genreg::generational_registry<int>;
    auto numbers = std::make_unique<registry>();
    int destroyed = 0;
    {
        genreg::side_table<registry, value> table(*numbers);
        const auto a = numbers->acquire(1), b = numbers->acquire(2);
        CHECK_THROWS_AS(table.try_emplace(a, nullptr), std::domain_error);
        CHECK(table.find(a) == nullptr);
        table.try_emplace(a, [&] {
            CHECK(table.try_emplace(a, [] {}) == nullptr); // its place is not yet free
            table.try_emplace(b, [&] { ++destroyed; });
        });
        table.erase(a);
        CHECK(table.size() == 1);
        numbers->release(b);
        CHECK(table.try_emplace(numbers->acquire(3), [&] { ++destroyed; }) != nullptr);
        numbers.reset();
    }
    CHECK(destroyed == 2);
}

TEST_CASE("a successor's value may be made from its predecessor's") {
    genreg::generational_registry<int> numbers;
    genreg::side_table<decltype(numbers), std::string> notes(numbers);
    const auto old = numbers.acquire(1);
    const std::string* const carried = notes.try_emplace(old, 100U, 'x');
    numbers.release(old);
    CHECK(*notes.try_emplace(numbers.acquire(2), *carried) == std::string(100, 'x'));
}
