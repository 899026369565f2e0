#include "support/fixture.hpp"

#include <forward_list>
#include <memory>
#include <numeric>

namespace {

struct draw {
    genreg::lease<texture> material;
    [[nodiscard]] genreg::lease<texture> get_material() const { return material; }
};

} // namespace

TEMPLATE_TEST_CASE("resolve_each visits in order and counts what it skipped", "", plain, fenced, concurrent) {
    fixture<TestType> f;
    const auto a = f.textures.acquire("a"), gone = f.textures.acquire("gone"), b = f.textures.acquire("b");
    f.textures.release(gone);
    texture swapchain("swapchain");
    names seen;
    const auto note = [&](auto /*item*/, const texture& found) { seen.push_back(found.name); };

    CHECK(f.textures.resolve_each(std::vector{b, gone, a, {}, b}, note) == 2);
    CHECK(std::as_const(f.textures)
              .resolve_each(std::forward_list{f.textures.import(a), f.textures.import_external(swapchain),
                                              f.textures.import(gone)},
                            note) == 1);
    CHECK(seen == names{"b", "a", "b", "a", "swapchain"});
}

TEST_CASE("a projection may be a function, a member or a member function, through a pointer too") {
    fixture<plain> f;
    draw item{f.textures.acquire("a")};
    draw as_array[] = {item};
    int visits = 0;
    const auto count = [&](auto& /*item*/, texture& /*found*/) { ++visits; };

    f.textures.resolve_each(as_array, count, [](const draw& each) { return each.material; });
    f.textures.resolve_each(as_array, count, &draw::material);
    f.textures.resolve_each(as_array, count, &draw::get_material);
    f.textures.resolve_each(std::vector{&item}, count, &draw::material);
    f.textures.resolve_each(std::vector{std::make_shared<draw>(item)}, count, &draw::get_material);
    f.textures.resolve_each(std::vector{std::ref(item)}, count, &draw::material);
    f.textures.resolve_each(std::vector{std::ref(item.material)}, count); // it converts to a handle
    CHECK(visits == 7);
}

TEMPLATE_TEST_CASE("each item is checked at its turn, also in a pool large enough for prefetching", "", plain,
                   concurrent) {
    for (const int pool : {100, 10'000}) {
        typename TestType::template registry<int> numbers;
        std::vector<genreg::lease<int>> items;
        for (int index = 0; index != pool; ++index) items.push_back(numbers.acquire(index));
        items[2] = numbers.acquire_pending();
        items[3] = items[90] = {};
        items[91] = genreg::lease<int>::from_parts(5'000'000, 1, numbers.epoch());

        std::vector<int> seen;
        const std::size_t skipped = numbers.resolve_each(items, [&](auto /*item*/, int found) {
            seen.push_back(found);
            if (found != 0) return;
            numbers.release(items[1]);
            numbers.emplace(items[2], -2);
            for (int more = 0; more != pool * 3; ++more) items[3] = numbers.acquire(-3); // and the arrays move
        });
        CHECK(skipped == 3);
        CHECK(seen.size() == items.size() - 3);
        CHECK(std::vector(seen.begin(), seen.begin() + 4) == std::vector{0, -2, -3, 4});
        CHECK(seen.back() == pool - 1);
    }
}

TEST_CASE("lists of every length around the prefetch distance are visited whole, and never read past their end") {
    struct kibibyte {
        std::size_t number;
        char rest[1016];
    };
    genreg::generational_registry<kibibyte> objects;
    std::vector<genreg::lease<kibibyte>> all;
    for (const std::size_t pool : {9'000U, 18'000U}) { // on either side of the size at which the distance changes
        while (all.size() != pool) all.push_back(objects.acquire(kibibyte{all.size(), {}}));
        for (std::size_t length = 0; length != 70; ++length) {
            std::vector<std::size_t> items(length), seen;
            std::iota(items.begin(), items.end(), std::size_t{0});
            const auto lease_of = [&](const std::size_t& item) {
                REQUIRE(&item < items.data() + length);
                return all[item];
            };
            objects.resolve_each(items, [&](std::size_t, kibibyte& found) { seen.push_back(found.number); }, lease_of);
            CHECK(seen == items);
        }
    }
}
