// Objects that need no deleter leave in bulk. AddressSanitizer turns that route off, to poison each object.
#include "support/catch.hpp"

#include <genreg/concurrent.hpp>

#include <set>
#include <vector>

TEMPLATE_TEST_CASE("slots that are freed in bulk each come back once", "", genreg::generational_registry<int>,
                   genreg::fenced_registry<int>, genreg::concurrent_registry<int>) {
    const int count = 1000;
    TestType numbers;
    const auto acquire_all = [&](int first) {
        std::vector<typename TestType::lease_type> leases;
        for (int index = 0; index != count; ++index) leases.push_back(numbers.acquire(first + index));
        return leases;
    };
    const auto kept = acquire_all(0), ended = acquire_all(count);
    for (const auto lease : ended) numbers.defer_release(lease);
    CHECK(numbers.drain().released == ended.size());
    if constexpr (requires { numbers.collect_all(); }) CHECK(numbers.collect_all() == ended.size());
    CHECK(numbers.stats().occupied == kept.size());

    const auto successors = acquire_all(2 * count);
    std::set<std::uint32_t> freed, reused;
    for (std::size_t index = 0; index != ended.size(); ++index) {
        freed.insert(ended[index].slot());
        reused.insert(successors[index].slot());
        REQUIRE(!numbers.resolve(ended[index]));
        REQUIRE(*numbers.resolve(kept[index]) == static_cast<int>(index));
        REQUIRE(*numbers.resolve(successors[index]) == 2 * count + static_cast<int>(index));
    }
    CHECK(reused == freed);
}
