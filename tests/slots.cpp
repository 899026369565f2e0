#include "support/fixture.hpp"

#include <memory>
#include <set>

TEMPLATE_TEST_CASE("the slot freed last is reused first", "", plain, fenced, concurrent) {
    fixture<TestType> f;
    const auto a = f.textures.acquire("a"), b = f.textures.acquire("b"), c = f.textures.acquire("c");
    for (const auto handle : {b, c, a}) f.textures.release(handle);
    settle(f.textures);
    for (const std::uint32_t slot : {0U, 2U, 1U, 3U}) CHECK(f.textures.create("next").slot() == slot);
}

TEMPLATE_TEST_CASE("a full registry is an error that gives the numbers", "", plain, fenced, concurrent) {
    fixture<TestType> f(2);
    texture swapchain("swapchain");
    static_cast<void>(f.textures.acquire("a"));
    static_cast<void>(f.textures.create("b"));
    const auto before = f.textures.stats();

    CHECK(message_of<std::length_error>([&] { return f.textures.acquire("c"); }) ==
          "genreg: the registry is full: all 2 slots are taken (2 live, 0 waiting to be freed, 0 retired)");
    CHECK_THROWS_AS(f.textures.create("c"), std::length_error);
    CHECK_THROWS_AS(f.textures.acquire_pending(), std::length_error);
    CHECK_THROWS_AS(f.textures.import_external(swapchain), std::length_error);
    CHECK(f.textures.stats() == before);
}

TEMPLATE_TEST_CASE("the try_ forms of a full registry leave their arguments untouched", "", plain, fenced, concurrent) {
    typename TestType::template registry<std::unique_ptr<int>> numbers({.reserve = 100, .max_slots = 2});
    CHECK(numbers.try_acquire());
    CHECK(numbers.try_create());
    CHECK_FALSE(numbers.try_acquire_pending());
    auto first = std::make_unique<int>(1), second = std::make_unique<int>(2);
    CHECK_FALSE(numbers.try_acquire(std::move(first)));
    CHECK_FALSE(numbers.try_create(std::move(second)));
    CHECK((first && second)); // NOLINT(bugprone-use-after-move)
}

TEST_CASE("a reserve that cannot fit in memory is an error") {
    struct huge {
        char bytes[1 << 30];
    };
    std::allocator<std::byte> memory;
    CHECK(contains(
        message_of<std::length_error>([&] { return genreg::detail::allocate_block<huge>(memory, SIZE_MAX >> 29); }),
        "do not fit in memory"));
}

TEMPLATE_TEST_CASE("a 16-bit generation never comes round to a handle that was kept", "", plain, fenced, concurrent) {
    typename TestType::template registry<int, traits_with<genreg::handle_layout<16, 16, 0>>> numbers;
    const auto first = numbers.acquire(0);
    auto latest = first;
    for (int reuse = 1; reuse != 70'000; ++reuse) {
        numbers.release(latest);
        settle(numbers);
        latest = numbers.acquire(reuse);
        if (numbers.resolve(first) || numbers.release(first)) FAIL("reuse " << reuse);
    }
    CHECK(latest.slot() == 1);
    CHECK(latest.generation() == 70'000 - 65'535);
    CHECK(numbers.stats().retired == 1);
}

TEMPLATE_TEST_CASE("a registry makes max_slots * (2^GenerationBits - 1) objects, whatever ends them", "", plain, fenced,
                   concurrent) {
    typename TestType::template registry<int, traits_with<genreg::handle_layout<2, 3, 4>>> numbers;
    std::set<std::pair<std::uint32_t, std::uint32_t>> issued;
    std::size_t made = 0;
    while (const auto handle = numbers.try_create(0)) {
        issued.emplace(handle.slot(), handle.generation());
        switch (++made % 5) {
        case 0: numbers.release(handle); break;
        case 1: numbers.defer_release(handle), numbers.drain(); break;
        case 2: numbers.begin_frame(numbers.frame() + 1); break;
        case 3: numbers.clear(); break;
        default: numbers.begin_epoch();
        }
        settle(numbers);
        REQUIRE(numbers.stats().retired == made / 7);
    }
    CHECK(made == std::size_t{4} * 7);
    CHECK(issued.size() == made);
    CHECK(contains(message_of<std::length_error>([&] { return numbers.acquire(0); }), "4 retired"));
}

TEST_CASE("a layout of 32 slot bits and 32 generation bits works") {
    genreg::generational_registry<int, traits_with<genreg::handle_layout<32, 32, 0>>> numbers;
    const auto old = numbers.acquire(1);
    numbers.defer_release(old);
    CHECK(numbers.drain().released == 1);
    const auto now = numbers.acquire(2);
    CHECK(numbers.status(old) == status::reused_slot);
    CHECK(numbers.status(decltype(now)::from_parts(0, now.generation() + (1U << 31), 0)) == status::reused_slot);
    CHECK(numbers.status(decltype(now)::from_bits(UINT64_MAX)) == status::invalid_slot);
    CHECK((*numbers.leases().begin()).first == now);
}
