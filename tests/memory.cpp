#include "support/catch.hpp"
#include "support/counting_allocator.hpp"

#include <vector>

TEMPLATE_TEST_CASE("an empty registry allocates nothing", "", plain, fenced, concurrent) {
    allocations memory;
    typename TestType::template registry<int, counting_traits> numbers({.allocator = &memory});
    for (std::uint64_t frame = 1; frame != 4; ++frame) numbers.begin_frame(frame);
    numbers.drain();
    numbers.clear();
    numbers.begin_epoch();
    CHECK(memory.calls == 0);
}

TEMPLATE_TEST_CASE("bookkeeping is at most 12 bytes a reserved slot, and release never allocates", "", plain, fenced) {
    for (const std::size_t slots : {1000U, 4096U, 100'001U}) {
        allocations memory;
        {
            typename TestType::template registry<char, counting_traits> letters(
                {.reserve = slots, .allocator = &memory});
            CHECK(memory.bytes <= slots * (sizeof(char) + 12));
            const std::size_t calls = memory.calls;
            std::vector<genreg::lease<char>> all;
            while (all.size() != slots) all.push_back(letters.acquire('x'));
            for (const auto handle : all) letters.release(handle);
            settle(letters);
            CHECK(memory.calls == calls);
        }
        CHECK(memory.bytes == 0);
    }
}

TEST_CASE("churn within one frame takes constant memory") {
    allocations memory;
    genreg::generational_registry<int, counting_traits> numbers({.allocator = &memory});
    for (int index = 0; index != 50; ++index) static_cast<void>(numbers.create(index));
    std::size_t calls = 0;
    for (int index = 0; index != 200'000; ++index) {
        numbers.release(numbers.create(index));
        if (index == 1000) calls = memory.calls;
    }
    CHECK(memory.calls == calls);
    CHECK(numbers.begin_frame().expired == 50);
}

TEMPLATE_TEST_CASE("a steady frame loop allocates nothing", "", plain, fenced, concurrent) {
    allocations memory;
    typename TestType::template registry<int, counting_traits> numbers({.allocator = &memory});
    int external = 0;
    std::size_t calls = 0;
    for (std::uint64_t frame = 1; frame != 500; ++frame) {
        numbers.begin_frame(frame);
        if constexpr (TestType::is_fenced) numbers.collect(frame > 3 ? frame - 3 : 0);
        for (int index = 0; index != 30; ++index) {
            static_cast<void>(numbers.create(index));
            numbers.release(numbers.create(index));
            numbers.defer_release(numbers.acquire(index));
        }
        static_cast<void>(numbers.import_external(external));
        if (frame == 5) calls = memory.calls;
    }
    CHECK(memory.calls == calls);
}

TEST_CASE("a steady loop allocates nothing while its external wanders over the slots") {
    allocations memory;
    genreg::generational_registry<int, counting_traits> numbers({.reserve = 20'000, .allocator = &memory});
    std::vector<genreg::lease<int>> all;
    while (all.size() != 16'000) all.push_back(numbers.acquire(0));
    int external = 0;
    std::size_t calls = 0;
    for (std::size_t index = 0; index < all.size(); index += 100) {
        numbers.release(all[index]);
        CHECK(numbers.import_external(external).slot() == all[index].slot());
        numbers.begin_frame();
        if (index == 0) calls = memory.calls;
    }
    CHECK(memory.calls == calls);
}
