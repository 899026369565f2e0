#include "support/counting_allocator.hpp"
#include "support/fixture.hpp"

#include <genreg/diagnostics.hpp>
#include <genreg/registry_group.hpp>

#include <array>
#include <memory>

TEST_CASE("one call runs the frame of ten registries, dependants first") {
    destruction_log log;
    using registry = genreg::fenced_registry<texture, noting_deleter>;
    std::array<std::optional<registry>, 10> all;
    for (auto& each : all) each.emplace(registry::options{.deleter = {&log}});
    genreg::registry_group resources = std::apply([](auto&... each) { return genreg::registry_group(*each...); }, all);

    resources.begin_frame(1);
    for (std::size_t index = 0; index != all.size(); ++index)
        static_cast<void>(all[index]->create(std::to_string(index)));
    CHECK(resources.begin_frame(2).expired == 10);
    CHECK(resources.frame() == 2);
    CHECK(resources.collect(1) == 10);
    CHECK(log.destroyed == names{"9", "8", "7", "6", "5", "4", "3", "2", "1", "0"});
}

TEST_CASE("a group sums the results of registries of every kind, and collect leaves its timelines alone") {
    fixture<plain> a;
    fixture<fenced> b;
    fixture<concurrent> c;
    genreg::timeline uploads;
    genreg::registry_group resources(a.textures, uploads, b.textures, c.textures);
    const auto defer_twice = [](auto&... each) {
        const auto one = [](auto& textures) {
            const auto handle = textures.acquire("twice");
            textures.defer_release(handle), textures.defer_release(handle);
        };
        (one(each.textures), ...);
    };
    uploads.keep(1, 1);
    defer_twice(a, b, c);
    CHECK(resources.drain() == genreg::drain_result{3, 3});
    defer_twice(a, c);
    CHECK(resources.begin_frame(5) == genreg::frame_result{2, 2, 0});
    CHECK(resources.collect(5) == 3);
    resources.clear();
    CHECK(uploads.size() == 1);
    CHECK(resources.collect_all() == 0);
    CHECK(uploads.size() == 0);
    CHECK(genreg::registry_group(uploads).frame() == 0);
}

TEST_CASE("an empty member needs no memory for the frame, even if another's deleter fills it meanwhile") {
    allocations memory;
    genreg::fenced_registry<int, genreg::no_deleter, counting_traits> empty({.allocator = &memory});
    genreg::generational_registry<std::shared_ptr<void>> owners;
    genreg::registry_group resources(empty, owners);
    resources.begin_frame(1);
    static_cast<void>(owners.create(nullptr, [&](void* /*none*/) {
        empty.release(empty.acquire(1));
        memory.failing_call = memory.calls;
    }));
    resources.begin_frame(2);
    CHECK(std::pair(empty.frame(), owners.frame()) == std::pair<std::uint64_t, std::uint64_t>(2, 2));
    CHECK(resources.collect(1) == 1);
}

TEST_CASE("a bad frame id, or a lack of memory, changes no member") {
    allocations memory;
    genreg::fenced_registry<int, genreg::no_deleter, counting_traits> first({.allocator = &memory});
    genreg::fenced_registry<int> ahead, last;
    genreg::registry_group resources(first, ahead, last);
    auto transient = last.create(1);
    static_cast<void>(first.create(1));
    ahead.begin_frame(7);
    CHECK_THROWS_AS(resources.begin_frame(7), std::invalid_argument);
    CHECK(std::tuple(first.frame(), ahead.frame(), last.frame()) == std::tuple(0U, 7U, 0U));

    std::uint64_t frame = 7;
    const auto run_until_the_fences_need_memory = [&] {
        for (; frame != 100; ++frame) {
            memory.failing_call = memory.calls;
            resources.begin_frame(frame + 1);
            memory.failing_call = SIZE_MAX;
            transient = last.create(1);
            static_cast<void>(first.create(1));
        }
    };
    CHECK_THROWS_AS(run_until_the_fences_need_memory(), std::bad_alloc);
    CHECK(std::tuple(first.frame(), ahead.frame(), last.frame()) == std::tuple(frame, frame, frame));
    CHECK(last.resolve(transient));
    CHECK(resources.begin_frame(frame + 1).expired == 2);
}

TEMPLATE_TEST_CASE("a group empties every registry, whatever owns what", "", fenced, concurrent) {
    struct node;
    using registry = typename TestType::template registry<node>;
    struct node {
        genreg::pinned<node> pin;
        genreg::unique_lease<registry> child;
    };
    for (const bool device_lost : {false, true}) {
        registry first, second;
        genreg::timeline uploads;
        genreg::registry_group resources(first, second, uploads);
        genreg::lease<node> head = second.acquire();
        for (int pair = 0; pair != 5; ++pair) {
            head = first.acquire(node{second.pin(head), {second, head}});
            head = second.acquire(node{first.pin(head), {first, head}});
        }
        uploads.keep(second.pin(head), 99);
        if (device_lost) resources.begin_epoch();
        else resources.clear();
        CHECK(resources.collect_all() == (device_lost ? 0 : 11));
        CHECK(first.stats().occupied + second.stats().occupied == 0);
    }
}

TEST_CASE("after settle, the live leases are only the real leaks") {
    using textures_type = genreg::fenced_registry<int, genreg::no_deleter, genreg::diagnosed<>>;
    struct material {
        genreg::unique_lease<textures_type> albedo;
    };
    textures_type textures;
    genreg::fenced_registry<material> materials;
    genreg::registry_group resources(textures, materials);
    resources.begin_frame(1);
    for (int index = 0; index != 39; ++index) {
        const auto owner = materials.acquire(material{{textures, textures.acquire(index)}});
        if (index % 2 == 0) materials.release(owner);
        else materials.defer_release(owner);
    }
    static_cast<void>(materials.create(material{{textures, textures.acquire(0)}}));
    genreg::set_name(textures, textures.acquire(0), "forgotten");
    CHECK(genreg::diagnose(textures).live_leases.size() == 41);

    resources.settle();
    const genreg::report report = genreg::diagnose(textures);
    REQUIRE(report.live_leases.size() == 1);
    CHECK(report.live_leases[0].name == "forgotten");
}
