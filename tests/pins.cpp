#include "support/fixture.hpp"
#include "support/target.hpp"

#include <genreg/unique_lease.hpp>

#include <array>
#include <memory>

static_assert(!std::is_copy_constructible_v<genreg::pinned<texture>>);

TEMPLATE_TEST_CASE("a pin holds back its one object until the frame in which it ends is collected", "", fenced,
                   concurrent) {
    fixture<TestType> f;
    f.textures.begin_frame(1);
    const auto a = f.textures.acquire("a"), held = f.textures.acquire("held"), b = f.textures.acquire("b");
    auto first = f.textures.pin(held);
    auto second = f.textures.pin(held);
    for (const auto handle : {a, held, b}) f.textures.release(handle);
    f.textures.begin_frame(2);
    f.textures.release(f.textures.acquire("later"));
    f.textures.begin_frame(3);

    CHECK(f.textures.collect(1) == 2);
    CHECK(f.at(held) == "(released)");
    CHECK(first->name == "held");
    CHECK(f.textures.stats().waiting == 2);

    first = std::move(second);
    CHECK_FALSE(second); // NOLINT(bugprone-use-after-move)
    CHECK(f.textures.collect(1) == 0);
    first = {};
    CHECK(f.destroyed == names{"a", "b"});
    CHECK(f.textures.collect(2) == 1);
    CHECK(f.textures.collect(3) == 1);
    CHECK(f.destroyed == names{"a", "b", "later", "held"});
}

TEMPLATE_TEST_CASE("a pin does not let its object off the fence", "", fenced, concurrent) {
    fixture<TestType> f;
    f.textures.begin_frame(2);
    const auto held = f.textures.acquire("held");
    {
        const auto pin = f.textures.pin(held);
        CHECK((*pin).name == "held");
        f.textures.release(held);
    }
    CHECK(f.textures.collect(1) == 0);
}

TEMPLATE_TEST_CASE("collect_all skips many pins among many waiting objects", "", fenced, concurrent) {
    fixture<TestType> f;
    std::vector<genreg::pinned<texture>> pins;
    for (int index = 0; index != 10'000; ++index) {
        const auto handle = f.textures.acquire(index % 3 == 0 ? "held" : "free");
        if (index % 3 == 0) pins.push_back(f.textures.pin(handle));
    }
    f.textures.clear();
    f.textures.collect_all();
    CHECK(f.destroyed == names(6666, "free"));
    pins.clear();
    CHECK(f.textures.collect_all() == 3334);
}

TEMPLATE_TEST_CASE("a pin that fails says why and holds nothing", "", fenced, concurrent) {
    fixture<TestType> f;
    const auto pending = f.textures.acquire_pending(), gone = f.textures.acquire("gone");
    f.textures.release(gone);
    const auto first = f.textures.pin(pending), second = f.textures.pin(gone), third = f.textures.pin({});
    CHECK(std::vector{first.status(), second.status(), third.status()} ==
          std::vector{status::pending, status::released, status::invalid_slot});
    CHECK(second.get() == nullptr);
    CHECK(f.textures.collect_all() == 1);
}

TEMPLATE_TEST_CASE("begin_epoch with a pin held aborts, rather than destroy under it", "", fenced, concurrent) {
    SKIP_UNLESS(has_processes);
    const child_outcome child = run_in_child([] {
        fixture<TestType> f;
        const auto pin = f.textures.pin(f.textures.acquire("held"));
        f.textures.begin_epoch();
    });
    CHECK(child.aborted);
    CHECK(contains(child.output, "begin_epoch needs every pin to have ended"));
}

TEMPLATE_TEST_CASE("a pin on an external stops begin_epoch too", "", fenced, concurrent) {
    SKIP_UNLESS(has_processes);
    const child_outcome child = run_in_child([] {
        typename TestType::template registry<int> numbers;
        int external = 7;
        const auto pin = numbers.pin(numbers.import_external(external));
        numbers.begin_epoch();
    });
    CHECK(child.aborted);
    CHECK(contains(child.output, "begin_epoch needs every pin to have ended; objects still pinned: 1"));
}

TEMPLATE_TEST_CASE("a pin that outlasts its registry aborts, and the message says so", "", fenced, concurrent) {
    SKIP_UNLESS(has_processes);
    const child_outcome child = run_in_child([] {
        static genreg::pinned<texture> pin;
        const auto f = std::make_unique<fixture<TestType>>();
        pin = f->textures.pin(f->textures.acquire("held"));
    });
    CHECK(child.aborted);
    CHECK(contains(child.output, "~generational_registry needs every pin to have ended; objects still pinned: 1"));
}

TEMPLATE_TEST_CASE("a pin that one of the registry's own objects holds is no obstacle to begin_epoch", "", fenced,
                   concurrent) {
    struct node {
        genreg::pinned<node> next;
    };
    typename TestType::template registry<node> nodes;
    static_cast<void>(nodes.acquire(nodes.pin(nodes.acquire())));
    nodes.begin_epoch();
    CHECK(nodes.stats().occupied == 0);
}

TEMPLATE_TEST_CASE("an upload recorded under a pin, a frame after the release, is waited for", "", fenced, concurrent) {
    fixture<TestType> f;
    f.textures.begin_frame(1);
    const auto chunk = f.textures.acquire("chunk");
    auto loader = f.textures.pin(chunk);
    f.textures.release(chunk);
    f.textures.begin_frame(2);
    loader = {};
    f.textures.begin_frame(3);
    CHECK(f.textures.collect(1) == 0);
    CHECK(f.textures.collect(2) == 1);
}

TEMPLATE_TEST_CASE("every kind of frame handle can be pinned, and the pin outlasts the frame", "", fenced, concurrent) {
    fixture<TestType> f;
    texture swapchain("swapchain");
    f.textures.begin_frame(1);
    const auto kept = f.textures.acquire("kept");
    const std::array handles{f.textures.create("color"), f.textures.import(kept),
                             f.textures.import_external(swapchain)};
    std::vector<genreg::pinned<texture>> pins;
    for (const auto handle : handles) pins.push_back(f.textures.pin(handle));
    f.textures.release(kept);
    CHECK(f.textures.begin_frame(2).expired == 1);
    CHECK(f.textures.collect_all() == 0);
    CHECK(names{pins[0]->name, pins[1]->name, pins[2]->name} == names{"color", "kept", "swapchain"});
    CHECK(f.textures.pin(handles[0]).status() == status::wrong_frame);
    CHECK(f.textures.stats().occupied == 3);
    pins.clear();
    CHECK(f.textures.collect(2) == 2);
    CHECK(f.textures.stats().occupied == 0);
}

// A sweep that rescanned the pinned objects would run for minutes.
TEMPLATE_TEST_CASE("a chain of owners is collected in one go beside many pinned objects", "", fenced, concurrent) {
    struct link {
        genreg::unique_lease<typename TestType::template registry<link>> next;
    };
    typename TestType::template registry<link> links;
    std::vector<genreg::pinned<link>> pins;
    genreg::lease<link> head;
    for (int index = 0; index != 100'000; ++index) {
        const auto held = links.acquire();
        pins.push_back(links.pin(held));
        links.release(held);
        head = links.acquire(link{{links, head}});
    }
    links.release(head);
    CHECK(links.collect_all() == 100'000);
    CHECK(links.stats().waiting == 100'000);
}
