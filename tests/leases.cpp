#include "support/fixture.hpp"

#include <algorithm>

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

#ifdef __cpp_lib_ranges
TEST_CASE("leases() is a forward, borrowed range") {
    genreg::generational_registry<int> numbers;
    static_assert(std::ranges::forward_range<decltype(numbers.leases())>);
    static_assert(std::ranges::borrowed_range<decltype(std::as_const(numbers).leases())>);
    const auto five = numbers.acquire(5), nine = numbers.acquire(9);
    static_cast<void>(numbers.acquire(2));
    CHECK((*std::ranges::max_element(numbers.leases(), {}, [](auto each) { return each.second; })).first == nine);
    CHECK((*std::ranges::find_if(numbers.leases(), [](auto each) { return each.second == 5; })).first == five);
}
#endif
