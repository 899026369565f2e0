#include "support/fixture.hpp"

#include <algorithm>
#include <random>

static_assert(noexcept(std::declval<fixture<plain>::registry&>().release(fixture<plain>::lease{})));

TEST_CASE("the deleter runs before the destructor, and each runs once") {
    struct noisy {
        names* events;
        ~noisy() { events->emplace_back("destructor"); }
    };
    struct deleter {
        void operator()(noisy& dying) const { dying.events->emplace_back("deleter"); }
    };
    names events;
    genreg::generational_registry<noisy, traits_with<genreg::default_layout, deleter>> objects;
    const auto handle = objects.acquire(&events);
    CHECK(objects.release(handle));
    CHECK(objects.release(handle).status() == status::released);
    CHECK(events == names{"deleter", "destructor"});
}

TEMPLATE_TEST_CASE("a deferred handle is as good as before until the drain", "", plain, fenced, concurrent) {
    fixture<TestType> f;
    const auto kept = f.textures.acquire("kept");
    const auto transient = f.textures.create("transient");
    f.textures.defer_release(kept);
    f.textures.defer_release(transient);
    CHECK(names{f.at(kept), f.at(transient)} == names{"kept", "transient"});
    CHECK(f.textures.stats().queued == 2);

    CHECK(f.textures.drain() == genreg::drain_result{2, 0});
    CHECK(names{f.at(kept), f.at(transient)} == names{"(released)", "(released)"});
    CHECK(f.textures.stats().queued == 0);
}

TEMPLATE_TEST_CASE("every command that cannot release counts as stale", "", plain, fenced, concurrent) {
    fixture<TestType> f;
    const auto old = f.textures.create("old");
    f.textures.begin_frame(1);
    const auto now = f.textures.create("now");
    const auto twice = f.textures.acquire("twice"), viewed = f.textures.acquire("viewed");
    const auto backdated = fixture<TestType>::frame_handle::from_parts(0, now.slot(), now.generation(), now.epoch());

    for (const auto handle : {twice, twice, {}}) f.textures.defer_release(handle);
    for (const auto handle : {old, backdated, f.textures.import(viewed), {}}) f.textures.defer_release(handle);
    CHECK(f.textures.release(backdated).status() == status::wrong_frame);
    CHECK(f.textures.drain() == genreg::drain_result{1, 6});
    CHECK(names{f.at(now), f.at(viewed)} == names{"now", "viewed"});
}

TEMPLATE_TEST_CASE("a drain ends every identity before it destroys any, then goes in queue order", "", plain, fenced,
                   concurrent) {
    fixture<TestType> f;
    const auto a = f.textures.acquire("a"), b = f.textures.acquire("b"), c = f.textures.acquire("c");
    for (const auto handle : {c, a, b}) f.textures.defer_release(handle);
    names b_during_deleters;
    f.on_destroy = [&](texture&) { b_during_deleters.push_back(f.at(b)); };

    f.textures.drain();
    settle(f.textures);
    CHECK(f.destroyed == names{"c", "a", "b"});
    CHECK(b_during_deleters == names(3, "(released)"));
    CHECK(f.textures.acquire("next").slot() == b.slot());
}

TEMPLATE_TEST_CASE("a long drain of good and stale commands ends exactly the good ones", "", int, std::vector<int>) {
    for (const bool with_pending : {false, true}) {
        genreg::generational_registry<TestType> objects;
        std::vector<genreg::lease<TestType>> all;
        for (int index = 0; index != 20'000; ++index)
            all.push_back(with_pending && index % 7 == 0 ? objects.acquire_pending() : objects.acquire());
        std::shuffle(all.begin(), all.end(), std::mt19937(1));
        for (std::size_t index = 0; index != 10'000; ++index) {
            objects.defer_release(all[index]);
            if (index % 4 == 3) objects.defer_release(all[index / 2]);
        }

        CHECK(objects.drain() == genreg::drain_result{10'000, 2'500});
        const auto is_released = [&](auto handle) { return objects.status(handle) == status::released; };
        CHECK(std::all_of(all.begin(), all.begin() + 10'000, is_released));
        CHECK(std::none_of(all.begin() + 10'000, all.end(), is_released));
        CHECK(objects.stats().occupied == 10'000);
        CHECK(objects.acquire().slot() == all[9'999].slot());
    }
}

TEMPLATE_TEST_CASE("clear releases everything, and old handles stay dead", "", plain, fenced, concurrent) {
    fixture<TestType> f;
    texture swapchain("swapchain");
    for (int round = 0; round != 2; ++round) {
        f.destroyed.clear();
        std::vector<typename fixture<TestType>::lease> old{f.textures.acquire_pending()};
        while (old.size() != 200) old.push_back(f.textures.acquire("kept"));
        const auto transient = f.textures.create("transient"), external = f.textures.import_external(swapchain);

        f.textures.clear();
        CHECK(f.textures.empty());
        CHECK(f.destroyed.size() == (TestType::is_fenced ? 0 : 200));
        settle(f.textures);
        CHECK(f.destroyed.size() == 200);
        CHECK(names{f.at(old.front()), f.at(old.back()), f.at(transient), f.at(external)} == names(4, "(released)"));
        CHECK(f.textures.stats().occupied == 0);
    }
}

TEMPLATE_TEST_CASE("the destructor destroys the waiting, the transient and the persistent", "", plain, fenced,
                   concurrent) {
    destruction_log log;
    {
        typename fixture<TestType>::registry textures({.deleter = {&log}});
        textures.defer_release(textures.acquire("queued"));
        static_cast<void>(textures.create("transient"));
        textures.release(textures.acquire("waiting"));
    }
    CHECK(log.destroyed == names{"waiting", "transient", "queued"});
}

TEST_CASE("a deleter may be a function pointer, but not a null one") {
    using registry = genreg::fenced_registry<int*, void (*)(int*&)>;
    CHECK(message_of<std::invalid_argument>([] { const registry never; }) == "genreg: the deleter is a null pointer");
    int calls = 0;
    {
        registry counters({.deleter = [](int*& counter) { ++*counter; }});
        static_cast<void>(counters.acquire(&calls));
    }
    CHECK(calls == 1);
}

TEST_CASE("fenced_registry keeps the deleter of its traits when it is given no other") {
    destruction_log log;
    genreg::fenced_registry<texture, genreg::no_deleter, traits_with<genreg::default_layout, noting_deleter>> textures(
        {.deleter = {&log}});
    textures.release(textures.acquire("a"));
    textures.collect_all();
    CHECK(log.destroyed == names{"a"});
}

TEMPLATE_TEST_CASE("a deleter that takes a lease is given the dead identity", "", plain, fenced, concurrent) {
    struct clears_descriptor {
        std::vector<genreg::lease<int>>* seen = nullptr;
        void operator()(int& /*unused*/, genreg::lease<int> dead) const { seen->push_back(dead); }
    };
    std::vector<genreg::lease<int>> seen;
    typename TestType::template registry<int, traits_with<genreg::default_layout, clears_descriptor>> numbers(
        {.deleter = {&seen}});
    const auto first = numbers.acquire(1), second = numbers.acquire(2);
    const auto transient = numbers.create(3);
    numbers.release(first);
    numbers.begin_frame(1);
    numbers.begin_epoch();
    CHECK(seen == std::vector{first, genreg::lease<int>::from_parts(2, transient.generation(), first.epoch()), second});
}

TEST_CASE("a deleter that can be called either way is called with the object alone") {
    struct either {
        int* arguments = nullptr;
        void operator()(int& /*unused*/) const { *arguments = 1; }
        void operator()(int& /*unused*/, genreg::lease<int> /*dead*/) const { *arguments = 2; }
    };
    int arguments = 0;
    genreg::generational_registry<int, traits_with<genreg::default_layout, either>> numbers({.deleter = {&arguments}});
    numbers.release(numbers.acquire(1));
    CHECK(arguments == 1);
}
