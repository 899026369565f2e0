#include "support/catch.hpp"
#include "support/kinds.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <tuple>
#include <vector>

#if __has_include(<memory_resource>)
#include <memory_resource>
#endif

namespace {

struct immovable {
    immovable() = default;
    immovable(const immovable&) = delete;
    immovable& operator=(const immovable&) = delete;
    ~immovable() = default;
    const int constant = 1;
};
struct alignas(4096) over_aligned {};
struct huge {
    std::array<char, 300'000> bytes;
};
struct empty {};
struct hostile {
    static void* operator new(std::size_t) = delete;
    static void operator delete(void*) = delete;
    void operator&() const = delete;
};

} // namespace

TEMPLATE_TEST_CASE("an awkward type gets an aligned place of its own", "", immovable, over_aligned, huge, empty,
                   hostile) {
    for (const std::size_t reserve : {0U, 3U}) {
        genreg::fenced_registry<TestType> objects({.reserve = reserve});
        std::vector<const TestType*> places;
        for (int index = 0; index != 20; ++index) {
            TestType* const place = objects.resolve(objects.acquire()).get();
            CHECK(reinterpret_cast<std::uintptr_t>(place) % alignof(TestType) == 0);
            CHECK(std::count(places.begin(), places.end(), place) == 0);
            places.push_back(objects.resolve(objects.import_external(*place)).get());
        }
        objects.clear();
        CHECK(objects.collect_all() == 20);
    }
}

TEST_CASE("an aggregate is built from its fields, and other types with parentheses") {
    struct description {
        int width, height;
        std::string name;
    };
    genreg::generational_registry<description> descriptions;
    const description& made = *descriptions.resolve(descriptions.create(640, 480, "color"));
    CHECK(std::tuple(made.width, made.height, made.name) == std::tuple(640, 480, "color"));

    genreg::generational_registry<std::vector<unsigned>> lists;
    CHECK(*lists.resolve(lists.acquire(3U, 7U)) == std::vector{7U, 7U, 7U});
}

TEST_CASE("the object type may be const, and the deleter a reference") {
    struct counter {
        int calls = 0;
        void operator()(const std::string& /*dying*/) { ++calls; }
    } deleter;
    genreg::fenced_registry<const std::string, counter&> texts({.deleter = deleter});
    CHECK(*texts.resolve(texts.acquire("fixed")) == "fixed");
    texts.begin_epoch();
    CHECK(deleter.calls == 1);
}

TEST_CASE("an object made from no arguments does not inherit its slot's bytes") {
    genreg::generational_registry<int> numbers;
    numbers.release(numbers.acquire(7));
    CHECK(*numbers.resolve(numbers.acquire()) == 0);
}

TEST_CASE("an argument may refer to an object in the same registry as it grows") {
    genreg::generational_registry<std::string> texts({.reserve = 1});
    auto latest = texts.acquire(100U, 'x');
    for (int copy = 0; copy != 3000; ++copy) latest = texts.acquire(*texts.resolve(latest));
    CHECK(*texts.resolve(latest) == std::string(100, 'x'));
}

#ifdef __cpp_lib_memory_resource
struct pmr_traits : genreg::default_traits {
    using allocator = std::pmr::polymorphic_allocator<std::byte>;
};

TEMPLATE_TEST_CASE("all memory can come from a std::pmr resource", "", plain, fenced, concurrent) {

    std::vector<std::byte> arena(1 << 20);
    std::pmr::monotonic_buffer_resource resource(arena.data() + 1, arena.size() - 1, std::pmr::null_memory_resource());
    std::pmr::memory_resource* const usual = std::pmr::set_default_resource(std::pmr::null_memory_resource());
    {
        typename TestType::template registry<over_aligned, pmr_traits> objects({.allocator = &resource});
        for (int index = 0; index != 100; ++index) objects.defer_release(objects.create());
        const void* const place = objects.resolve(objects.acquire()).get();
        CHECK((place > arena.data() && place < arena.data() + arena.size()));
        CHECK(reinterpret_cast<std::uintptr_t>(place) % 4096 == 0);
        CHECK(objects.begin_frame(1).released == 100);
    }
    std::pmr::set_default_resource(usual);
}
#endif
