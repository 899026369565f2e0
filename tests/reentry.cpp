#include "support/fixture.hpp"
#include "support/target.hpp"

#include <genreg/unique_lease.hpp>

TEST_CASE("a release inside a deleter ends the identity at once, and destroys after that deleter") {
    fixture<plain> f;
    const auto parent = f.textures.acquire("parent"), child = f.textures.acquire("child");
    f.on_destroy = [&](texture& dying) {
        if (dying.name != "parent") return;
        CHECK(f.textures.release(parent).status() == status::released);
        CHECK(f.textures.release(child));
        CHECK(f.at(child) == "(released)");
        CHECK(f.destroyed == names{"parent"});
        CHECK(f.textures.acquire("newcomer").slot() == 2); // neither slot is free yet
    };
    f.textures.release(parent);
    CHECK(f.destroyed == names{"parent", "child"});
}

TEMPLATE_TEST_CASE("size leaves out an object that is being constructed or destroyed", "", plain, fenced, concurrent) {
    fixture<TestType> f;
    std::vector<std::size_t> sizes;
    const auto note_size = [&] { sizes.push_back(f.textures.size()); };
    static_cast<void>(f.textures.acquire("resident"));
    f.on_destroy = [&](texture&) { note_size(); };

    const auto pending = f.textures.acquire_pending();
    f.textures.release(f.textures.acquire("acquired", note_size));
    settle(f.textures);
    f.textures.emplace(pending, "emplaced", [&] {
        note_size();
        static_cast<void>(f.textures.acquire("nested", note_size));
        note_size();
    });
    note_size();
    CHECK(sizes == std::vector<std::size_t>{1, 1, 1, 1, 2, 3});
}

TEMPLATE_TEST_CASE("a chain of a million owners does not overflow the stack", "", plain, fenced, concurrent) {
    struct link {
        genreg::unique_lease<typename TestType::template registry<link>> next;
    };
    typename TestType::template registry<link> chain;
    genreg::lease<link> head;
    for (int index = 0; index != 1'000'000; ++index) head = chain.acquire(link{{chain, head}});
    chain.release(head);
    settle(chain);
    CHECK(chain.stats().occupied == 0);
}

TEMPLATE_TEST_CASE("a material's deleter releases its textures during collect", "", fenced, concurrent) {
    fixture<TestType> f;
    f.textures.begin_frame(1);
    const auto albedo = f.textures.acquire("albedo");
    f.on_destroy = [&](texture&) { f.textures.release(albedo); };
    f.textures.release(f.textures.acquire("material"));
    f.textures.begin_frame(2);

    SECTION("the textures wait for the frame in which that happened") {
        CHECK(f.textures.collect(1) == 1);
        f.textures.begin_frame(3);
        CHECK(f.textures.collect(1) == 0);
        CHECK(f.textures.collect(2) == 1);
    }
    SECTION("they go in the same call if that frame is complete too") { CHECK(f.textures.collect(2) == 2); }
    SECTION("or if the device is idle") { CHECK(f.textures.collect_all() == 2); }
    CHECK(f.destroyed == names{"material", "albedo"});
}

TEST_CASE("a drain repeats for what its deleters queue") {
    fixture<plain> f;
    const auto child = f.textures.acquire("child");
    f.on_destroy = [&](texture&) { f.textures.defer_release(child); };
    f.textures.defer_release(f.textures.acquire("parent"));
    CHECK(f.textures.drain() == genreg::drain_result{2, 1});
    CHECK(f.textures.stats().queued == 0);
}

TEST_CASE("begin_frame sweeps what its deleters add, and changes the frame last") {
    fixture<plain> f;
    f.textures.begin_frame(1);
    const auto kept = f.textures.acquire("kept");
    static_cast<void>(f.textures.create("first"));
    f.on_destroy = [&](texture& dying) {
        CHECK(f.textures.frame() == 1);
        if (dying.name == "first") static_cast<void>(f.textures.create("second"));
        if (dying.name == "second") f.textures.defer_release(kept);
    };
    CHECK(f.textures.begin_frame(2) == genreg::frame_result{.released = 1, .stale = 0, .expired = 2});
    CHECK(f.destroyed == names{"first", "second", "kept"});
}

TEMPLATE_TEST_CASE("begin_epoch sweeps what its deleters add, and changes the epoch last", "", plain, fenced,
                   concurrent) {
    fixture<TestType> f;
    const std::uint32_t epoch = f.textures.acquire("x").epoch();
    f.on_destroy = [&](texture& dying) {
        CHECK(f.textures.epoch() == epoch);
        if (dying.name.size() != 3) f.textures.defer_release(f.textures.acquire(dying.name + "x"));
    };
    f.textures.begin_epoch();
    CHECK(f.destroyed == names{"x", "xx", "xxx"});
    CHECK(f.textures.stats().queued == 0);
}

TEST_CASE("clear sweeps what its deleters add, while they make the registry grow") {
    fixture<plain> f;
    for (int index = 0; index != 10'000; ++index) static_cast<void>(f.textures.acquire("old"));
    f.on_destroy = [&](texture& dying) {
        for (int index = 0; index != 3 && dying.name == "old"; ++index) static_cast<void>(f.textures.acquire("new"));
    };
    f.textures.clear();
    CHECK(f.destroyed.size() == 40'000);
    CHECK(f.textures.stats().occupied == 0);
}

TEMPLATE_TEST_CASE("a constructor may create, deeply, and its own slot stays its own", "", plain, fenced, concurrent) {
    fixture<TestType> f;
    std::function<void(int)> nest = [&](int depth) {
        const auto made = f.textures.create(std::to_string(depth), [&] {
            if (depth != 100) nest(depth + 1);
        });
        CHECK(f.at(made) == std::to_string(depth));
    };
    nest(1);
    CHECK(f.textures.begin_frame(1).expired == 100);
}

TEMPLATE_TEST_CASE("a sweep called from a deleter names the call and aborts", "", plain, fenced, concurrent) {
    SKIP_UNLESS(has_processes);
    const auto expect_abort = [](const std::string& call, auto sweep) {
        const child_outcome child = run_in_child([&] {
            fixture<TestType> f;
            f.on_destroy = [&](texture&) { sweep(f.textures); };
            f.textures.release(f.textures.acquire("a"));
            settle(f.textures);
        });
        CHECK(child.aborted);
        CHECK(contains(child.output, "genreg: " + call + " was called while"));
    };
    expect_abort("begin_frame", [](auto& textures) { textures.begin_frame(1); });
    expect_abort("drain", [](auto& textures) { textures.drain(); });
    expect_abort("clear", [](auto& textures) { textures.clear(); });
    expect_abort("begin_epoch", [](auto& textures) { textures.begin_epoch(); });
    if constexpr (TestType::is_fenced) {
        expect_abort("collect", [](auto& textures) { textures.collect(0); });
        expect_abort("collect_all", [](auto& textures) { textures.collect_all(); });
    }
}

TEST_CASE("a sweep called from a constructor aborts") {
    SKIP_UNLESS(has_processes);
    const child_outcome child = run_in_child([] {
        fixture<plain> f;
        static_cast<void>(f.textures.acquire("a", [&] { f.textures.clear(); }));
    });
    CHECK(child.aborted);
    CHECK(contains(child.output, "clear was called while a constructor"));
}
