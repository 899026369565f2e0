#include "support/catch.hpp"
#include "support/counting_allocator.hpp"

#include <array>
#include <functional>
#include <set>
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

TEMPLATE_TEST_CASE("bookkeeping is at most 16 bytes a reserved slot, and release never allocates", "", plain, fenced,
                   concurrent) {
    for (const std::size_t slots : {1000U, 4096U, 100'001U}) {
        allocations memory;
        {
            typename TestType::template registry<char, counting_traits> letters(
                {.reserve = slots, .allocator = &memory});
            CHECK(memory.bytes <= slots * (sizeof(char) + 16));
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

TEMPLATE_TEST_CASE("acquires that the allocator refuses leak nothing", "", plain, fenced, concurrent) {
    for (const std::size_t largest : {70'000U, 100'000U, 140'000U, 1'310'720U}) {
        allocations memory{.largest = largest};
        typename TestType::template registry<char, counting_traits> letters({.allocator = &memory});
        CHECK_THROWS_AS(
            [&] {
                while (letters.acquire('x')) continue;
            }(),
            std::bad_alloc);
        const std::size_t bytes = memory.bytes, size = letters.size();
        int refused = 0;
        for (int attempt = 0; attempt != 1000; ++attempt) {
            try {
                static_cast<void>(letters.acquire('x'));
            } catch (const std::bad_alloc&) {
                ++refused;
            }
        }
        CHECK(std::tuple(refused, memory.bytes, letters.size()) == std::tuple(1000, bytes, size));
    }
}

TEMPLATE_TEST_CASE("reserve makes room at any time, and moves nothing", "", plain, fenced, concurrent) {
    allocations memory;
    typename TestType::template registry<int, counting_traits> numbers(
        {.reserve = 3, .max_slots = 20'000, .allocator = &memory});
    const auto early = numbers.acquire(7);
    const int* const address = numbers.resolve(early).get();
    numbers.reserve(SIZE_MAX);
    numbers.reserve(0);
    const std::size_t calls = memory.calls;
    while (numbers.try_acquire(0)) continue;
    CHECK(numbers.size() == 20'000);
    CHECK(memory.calls == calls);
    CHECK(numbers.resolve(early).get() == address);
}

namespace {
using large = std::array<int, 64>;
constexpr std::size_t page_bytes = 16 * 1024 + 128;
} // namespace

TEMPLATE_TEST_CASE("shrink_to_fit leaves only bookkeeping and the survivors' pages", "", plain, fenced, concurrent) {
    allocations memory;
    typename TestType::template registry<large, counting_traits> objects({.allocator = &memory});
    std::vector<genreg::lease<large>> all;
    while (all.size() != 150'000) all.push_back(objects.acquire(large{static_cast<int>(all.size())}));
    const std::size_t before = memory.bytes, pages = (all.size() + 63) / 64;
    const large* const address = objects.resolve(all[50'000]).get();
    for (std::size_t index = 0; index != all.size(); ++index)
        if (index % 50'000 != 0) objects.release(all[index]);
    settle(objects);

    objects.shrink_to_fit();
    CHECK(before - memory.bytes >= (pages - 3) * 16 * 1024);
    CHECK(objects.resolve(all[50'000]).get() == address);
    CHECK((*address)[0] == 50'000);

    const std::size_t calls = memory.calls;
    for (int index = 0; index != 3 * 63; ++index) static_cast<void>(objects.acquire());
    CHECK(memory.calls == calls); // the three pages fill first
    while (objects.size() != all.size()) static_cast<void>(objects.acquire());
    CHECK(objects.stats().slots == all.size());
    CHECK(objects.resolve_each(all, [](auto, auto&) {}) == all.size() - 3);
}

TEMPLATE_TEST_CASE("shrink_to_fit keeps the reserved block, and what waits, is pinned or is being built", "", fenced,
                   concurrent) {
    struct page_sized {
        page_sized() { bytes.fill(1); }
        explicit page_sized(const std::function<void()>& while_constructing) { while_constructing(), bytes.fill(1); }
        std::array<char, 10'000> bytes;
    };
    allocations memory;
    typename TestType::template registry<page_sized, counting_traits> objects({.reserve = 1, .allocator = &memory});
    const auto pages_freed = [&] {
        const std::size_t before = memory.bytes;
        objects.shrink_to_fit();
        return (before - memory.bytes) / sizeof(page_sized);
    };
    std::array<genreg::lease<page_sized>, 4> all;
    for (auto& each : all) each = objects.acquire();
    auto pin = objects.pin(all[1]);
    objects.clear();
    CHECK(pages_freed() == 0);
    objects.collect_all();
    CHECK(pages_freed() == 2);
    CHECK(pin->bytes[0] == 1);
    pin = {};
    objects.collect_all();

    for (auto& each : all) each = objects.acquire_pending();
    CHECK(pages_freed() == 0); // a pending lease keeps its place, so emplace cannot run out of memory
    const std::size_t before_emplace = memory.bytes;
    CHECK(objects.emplace(all[3], [&] { CHECK(pages_freed() == 0); })->bytes[0] == 1);
    CHECK(memory.bytes == before_emplace);
    objects.release(all[2]);
    objects.collect_all();
    CHECK(objects.resolve(objects.acquire([&] { CHECK(pages_freed() == 0); }))->bytes[0] == 1);
}

TEST_CASE("shrink_to_fit frees the pages of retired slots") {
    struct traits : counting_traits {
        using layout = genreg::handle_layout<8, 1, 0>;
    };
    allocations memory;
    genreg::generational_registry<large, traits> objects({.allocator = &memory});
    for (int index = 0; index != 256; ++index) objects.release(objects.acquire());
    objects.shrink_to_fit();
    CHECK(memory.bytes < page_bytes);
}

namespace {

/// Gives addresses that suit a byte and no more, and refuses to compile for any type that needs more.
template <class E> struct odd_allocator {
    static_assert(alignof(E) == 1);
    using value_type = E;
    odd_allocator() = default;
    template <class Other> odd_allocator(const odd_allocator<Other>& /*other*/) {}
    E* allocate(std::size_t count) { return std::allocator<E>().allocate(count + 1) + 1; }
    void deallocate(E* first, std::size_t count) { std::allocator<E>().deallocate(first - 1, count + 1); }
};
struct odd_traits : genreg::default_traits {
    using allocator = odd_allocator<char>;
};

} // namespace

TEMPLATE_TEST_CASE("objects are aligned whatever the allocator's alignment", "", plain, fenced, concurrent) {
    struct alignas(256) aligned {
        char byte;
    };
    typename TestType::template registry<aligned, odd_traits> objects({.reserve = 3});
    std::set<std::uintptr_t> remainders;
    for (int index = 0; index != 500; ++index) {
        const auto handle = objects.create();
        remainders.insert(reinterpret_cast<std::uintptr_t>(objects.resolve(handle).get()) % 256);
        objects.defer_release(handle);
    }
    CHECK(remainders == std::set<std::uintptr_t>{0});
    CHECK(objects.begin_frame(1).released == 500);
}
