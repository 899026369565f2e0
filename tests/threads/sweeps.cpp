// Sweeps beside other threads.
#include "support.hpp"

#include <string>

using namespace threads;

TEST_CASE("several producers deferring into one drain lose no command", "[threads]") {
    SKIP_UNLESS(has_threads);
    constexpr std::size_t objects = 20'000, producers = 3;
    census counts;
    registry assets;
    std::vector<lease> all;
    while (all.size() != objects) all.push_back(assets.acquire(counts, 0U));
    std::vector<std::future<void>> running;
    while (running.size() != producers)
        running.push_back(std::async(std::launch::async, [&] {
            for (const lease each : all) assets.defer_release(each);
        }));

    genreg::drain_result total;
    for (bool last = false; !last; std::this_thread::yield()) {
        last = std::all_of(running.begin(), running.end(), [](auto& each) {
            return each.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
        });
        const auto drained = assets.drain();
        total = {total.released + drained.released, total.stale + drained.stale};
        assets.collect_all();
    }
    CHECK(total == genreg::drain_result{objects, objects * (producers - 1)});
    CHECK(counts.destroyed == static_cast<int>(objects));
    CHECK(counts.faults == 0);
}

TEST_CASE("no thread waits on another's constructor, and collect skips what is being built", "[threads]") {
    SKIP_UNLESS(has_threads);
    census counts;
    registry assets;
    assets.begin_frame(1);
    const lease chunk = assets.acquire_pending();
    std::promise<void> started, may_finish;
    auto loader = std::async(std::launch::async, [&] {
        return assets.emplace(chunk, counts, [&] { started.set_value(), may_finish.get_future().wait(); }).status();
    });
    started.get_future().wait();

    assets.release(chunk);
    assets.release(assets.acquire(counts, 0U));
    assets.begin_frame(2);
    CHECK(assets.collect(1) == 1);
    CHECK(assets.collect_all() == 0);
    may_finish.set_value();
    CHECK(loader.get() == resolve_status::released);
    CHECK(assets.collect(1) == 0); // the constructor may have recorded an upload in frame 2
    CHECK(assets.collect(2) == 1);
}

TEST_CASE("no thread waits on another's deleter, and what it adds may wait for the next sweep", "[threads]") {
    SKIP_UNLESS(has_threads);
    census counts;
    registry* self = nullptr;
    const auto churn_elsewhere = [&] {
        if (self != nullptr) std::thread([&] { self->release(self->acquire(counts, 0U)); }).join();
    };
    registry assets({.deleter = {churn_elsewhere}});
    self = &assets;
    assets.release(assets.acquire(counts, 0U));
    CHECK(assets.collect_all() == 1);
    CHECK(assets.stats().waiting == 1);
    self = nullptr;
}

TEST_CASE("a sweep finishes its own deleters' chains, however many owners other threads add", "[threads]") {
    SKIP_UNLESS(has_threads);
    struct node {
        std::function<void()> when_destroyed;
        ~node() { when_destroyed(); }
    };
    genreg::concurrent_registry<node> nodes;
    bool producing = true;
    int children_destroyed = 0;
    std::function<void()> release_an_owner = [&] {
        const auto child = nodes.acquire([&] { ++children_destroyed; });
        nodes.release(nodes.acquire([&, child] {
            for (int count = 0; producing && count != 2; ++count) std::thread(release_an_owner).join();
            nodes.release(child);
        }));
    };
    nodes.begin_frame(1);
    release_an_owner();
    CHECK(nodes.collect(1) == 2);
    CHECK(children_destroyed == 1);

    producing = false;
    nodes.begin_frame(2);
    CHECK(nodes.collect(1) == 2); // the other threads' owners, whose children now wait for frame 2
    CHECK(nodes.collect(2) == 2);
}

TEST_CASE("a sweep finishes its own chain in order, while another thread hands in thousands") {
    SKIP_UNLESS(has_threads);
    struct node {
        std::function<void()> when_destroyed;
        ~node() { when_destroyed(); }
    };
    genreg::concurrent_registry<node> nodes;
    std::vector<int> destroyed;
    const auto release_many = [&](int first) {
        for (int index = first; index != first + 1000; ++index)
            nodes.release(nodes.acquire([&, index] { destroyed.push_back(index); }));
    };
    nodes.release(nodes.acquire([&] { std::thread(release_many, 1000).join(), release_many(0); }));
    CHECK(nodes.collect_all() == 1001);
    CHECK(nodes.collect_all() == 1000);
    CHECK(std::is_sorted(destroyed.begin(), destroyed.end()));
}

TEST_CASE("collect may run on workers while the render thread begins frames") {
    SKIP_UNLESS(has_threads);
    struct texture {
        std::uint64_t last_use;
    };
    std::atomic<std::uint64_t> completed = 0;
    int destroyed = 0, early = 0; // not atomic: deleters never run side by side
    const auto deleter = [&](texture& dying) {
        ++destroyed, early += dying.last_use > completed ? 1 : 0, std::this_thread::yield();
    };
    genreg::concurrent_registry<texture, std::function<void(texture&)>> textures({.deleter = deleter});
    together(3, [&](std::size_t thread) {
        while (thread != 0 && completed != 1998) textures.collect(completed), std::this_thread::yield();
        for (std::uint64_t frame = 1; thread == 0 && frame <= 2000; ++frame) {
            textures.begin_frame(frame);
            static_cast<void>(textures.create(frame));
            textures.release(textures.acquire(frame));
            textures.defer_release(textures.acquire(frame));
            textures.drain();
            if (frame > 2) completed = frame - 2;
        }
    });
    textures.collect(completed);
    CHECK(std::pair(destroyed, early) == std::pair(3 * 1998, 0));
    completed = 2000;
}

TEST_CASE("what a deleter releases after another thread has begun a frame waits for that frame") {
    SKIP_UNLESS(has_threads);
    census counts;
    std::function<void()> once;
    registry assets({.deleter = {[&] { once ? std::exchange(once, nullptr)() : void(); }}});
    assets.begin_frame(1);
    const lease child = assets.acquire(counts, 0U);
    assets.release(assets.acquire(counts, 0U));
    once = [&] { std::thread([&] { assets.begin_frame(2); }).join(), assets.release(child); };
    CHECK(assets.collect(1) == 1);
    CHECK(assets.collect(2) == 1);
}

TEST_CASE("begin_epoch while another thread is in a constructor aborts, and says so") {
    SKIP_UNLESS(has_threads && has_processes);
    for (const int call : {0, 1, 2}) {
        const child_outcome child = run_in_child([call] {
            census counts;
            registry assets;
            const std::function<void()> lose_device = [&] { std::thread([&] { assets.begin_epoch(); }).join(); };
            if (call == 0) static_cast<void>(assets.acquire(counts, lose_device));
            if (call == 1) static_cast<void>(assets.create(counts, lose_device));
            if (call == 2) assets.emplace(assets.acquire_pending(), counts, lose_device);
        });
        CHECK(child.aborted);
        CHECK(child.output.starts_with(
            "genreg: begin_epoch was called while a constructor was running on another thread\n"));
    }
}
