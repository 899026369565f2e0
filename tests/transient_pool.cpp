#include "support/engine.hpp"
#include "support/heap.hpp"

#include <genreg/registry_group.hpp>
#include <genreg/transient_pool.hpp>

#include <algorithm>
#include <array>
#include <functional>
#include <memory>
#include <set>
#include <string>

namespace {

using genreg::resolve_status;
using genreg::reuse;
template <class Engine> using pool_of = genreg::transient_pool<typename Engine::registry, int>;
using ids = std::vector<std::uint64_t>;

} // namespace

TEMPLATE_TEST_CASE("an eight-pass ping-pong takes two images, ever", "", fenced, concurrent, watched) {
    engine<TestType> e;
    pool_of<decltype(e)> targets(e.buffers, reuse::in_queue_order);
    e.run_frames(100, [&] {
        typename decltype(targets)::frame_handle_type input;
        ids written;
        for (int pass = 0; pass != 8; ++pass) {
            const auto output = targets.create(1, e.maker());
            written.push_back(e.render_to(output));
            if (input) targets.release(input);
            input = output;
        }
        REQUIRE(written == ids{1, 2, 1, 2, 1, 2, 1, 2});
    });
    CHECK(e.gpu.made() == 2);
    CHECK(std::tuple(targets.size(), e.buffers.size(), e.buffers.stats().waiting) == std::tuple(2U, 0U, 0U));
    if constexpr (std::is_same_v<TestType, watched>) CHECK(genreg::diagnose(e.buffers).findings.empty());
}

TEMPLATE_TEST_CASE("a recycled object keeps its slot, and every older handle is refused", "", plain, fenced,
                   concurrent) {
    typename TestType::template registry<std::string> names;
    genreg::transient_pool<decltype(names), std::string> pool(names, reuse::in_queue_order);
    const auto copy = [](const std::string& description) { return description; };
    const auto bloom = pool.create("half", copy);
    CHECK(pool.release(bloom));
    CHECK(pool.release(bloom).status() == resolve_status::released);
    CHECK(pool.create("full", copy).slot() != bloom.slot());
    const auto blur = pool.create("half", copy);
    CHECK(std::pair(blur.slot(), blur.generation()) == std::pair(bloom.slot(), bloom.generation() + 1));
    CHECK(pool.release(bloom).status() == resolve_status::reused_slot);
    CHECK(*names.resolve(blur) == "half");

    CHECK(pool.release(names.create("not the pool's")));
    CHECK(names.begin_frame(1).expired == 2);
    pool.clear();
    settle(names);
    CHECK(names.stats().occupied == 0);
}

TEMPLATE_TEST_CASE("after_fence hands out nothing that a queue may still use", "", fenced, concurrent, watched) {
    for (std::uint64_t lag = 0; lag != 4; ++lag) {
        engine<TestType> e(lag);
        pool_of<decltype(e)> staging(e.buffers, reuse::after_fence);
        e.run_frames(50, [&] {
            for (int upload = 0; upload != 2; ++upload) {
                const auto buffer = staging.create(1, e.maker());
                e.render_to(buffer, fake_gpu::cpu);
                staging.release(buffer);
            }
        });
        CHECK(e.gpu.made() == 2 * (lag + 1));
    }
}

TEST_CASE("the fake GPU catches in_queue_order for what the CPU writes") {
    fake_gpu gpu(2);
    const gpu_buffer buffer = gpu.make();
    gpu.use(buffer, 1);
    gpu.submit(1);
    gpu.hand_out(buffer, fake_gpu::graphics);
    CHECK(gpu.faults() == 0);
    gpu.hand_out(buffer, fake_gpu::cpu);
    CHECK(gpu.faults() == 1);
}

TEST_CASE("what after_fence made in frame 0 waits for the first frame above 0") {
    genreg::fenced_registry<int> numbers;
    genreg::transient_pool<decltype(numbers), int> pool(numbers, reuse::after_fence);
    const auto same = [](int description) { return description; };
    const auto loaded = pool.create(1, same);
    numbers.begin_frame(10);
    if (GENERATE(false, true)) numbers.begin_frame(20);
    numbers.collect(9);
    CHECK(pool.create(1, same).slot() != loaded.slot());
    numbers.collect(10);
    CHECK(pool.create(1, same).slot() == loaded.slot());
}

TEMPLATE_TEST_CASE("the same calls get the same objects in each frame, however the handles end", "", fenced,
                   concurrent) {
    engine<TestType> e;
    pool_of<decltype(e)> targets(e.buffers, reuse::in_queue_order);
    std::set<ids> frames;
    e.run_frames(20, [&] {
        ids written;
        for (int call = 0; call != 40; ++call) {
            const auto target = targets.create(call * call % 5, e.maker());
            written.push_back(e.render_to(target));
            if (call % 4 == 0) targets.release(target);
            if (call % 4 == 1) e.buffers.release(target);
            if (call % 4 == 2) e.buffers.defer_release(target);
        }
        frames.insert(written);
    });
    CHECK(frames.size() == 1);
}

TEMPLATE_TEST_CASE("a pinned object is not handed out until its pin has ended", "", fenced, concurrent, watched) {
    engine<TestType> e;
    pool_of<decltype(e)> targets(e.buffers, reuse::in_queue_order);
    const auto first = targets.create(1, e.maker());
    auto pin = e.buffers.pin(first);
    targets.release(first);
    CHECK(e.render_to(targets.create(1, e.maker())) == 2);
    e.next_frame();
    CHECK(e.render_to(targets.create(1, e.maker())) == 2);
    pin = {};
    CHECK(e.render_to(targets.create(1, e.maker())) == 1);
}

TEMPLATE_TEST_CASE("after_fence also waits for the frame in which a pin ended", "", fenced, concurrent) {
    engine<TestType> e(2);
    pool_of<decltype(e)> staging(e.buffers, reuse::after_fence, 100);
    auto pin = e.buffers.pin(staging.create(1, e.maker()));
    e.run_frames(5, [] {});
    e.gpu.use(*pin, e.buffers.frame());
    pin = {};
    ids written;
    e.run_frames(4, [&] { written.push_back(e.render_to(staging.create(1, e.maker()), fake_gpu::cpu)); });
    CHECK(written == ids{2, 3, 4, 1});
}

TEMPLATE_TEST_CASE("after_fence does not wait for a pin that ended before its handle", "", fenced, concurrent) {
    const auto written = [](bool with_pins) {
        engine<TestType> e(2);
        pool_of<decltype(e)> staging(e.buffers, reuse::after_fence);
        ids each_frame;
        e.run_frames(12, [&] {
            const auto buffer = staging.create(1, e.maker());
            if (with_pins) CHECK(e.buffers.pin(buffer));
            const auto other = staging.create(2, e.maker());
            const auto outlasting = e.buffers.pin(other); // so there is a recent frame to wait for by mistake
            staging.release(other);
            each_frame.push_back(e.render_to(buffer, fake_gpu::cpu));
        });
        return each_frame;
    };
    CHECK(written(true) == written(false));
}

TEMPLATE_TEST_CASE("after_fence does not wait for pins on objects outside a pool", "", fenced, concurrent) {
    engine<TestType> e(2);
    pool_of<decltype(e)> staging(e.buffers, reuse::after_fence);
    auto pin = e.buffers.pin(staging.create(1, e.maker()));
    e.next_frame();
    pin = {};
    const auto mesh = e.buffers.acquire(e.gpu.make());
    e.run_frames(5, [&] { CHECK(e.buffers.pin(mesh)); });
    CHECK(e.render_to(staging.create(1, e.maker()), fake_gpu::cpu) == 1);
}

TEMPLATE_TEST_CASE("an object leaves through the fence after max_age frames in which the pool was used", "", fenced,
                   concurrent) {
    engine<TestType> e(0);
    pool_of<decltype(e)> targets(e.buffers, reuse::in_queue_order, 3);
    const gpu_buffer rare{e.render_to(targets.create(1, e.maker()))};
    e.run_frames(100, [] {});
    const auto use_another = [&] { e.render_to(targets.create(2, e.maker())); };
    e.run_frames(4, use_another);
    CHECK(targets.size() == 2);
    use_another();
    CHECK(std::pair(targets.size(), e.buffers.stats().waiting) == std::pair<std::size_t, std::size_t>(1, 1));
    e.next_frame();
    CHECK_FALSE(e.gpu.is_alive(rare));
}

TEMPLATE_TEST_CASE("a window that is resized in every frame stays bounded", "", fenced, concurrent, watched) {
    for (const reuse when : {reuse::in_queue_order, reuse::after_fence}) {
        engine<TestType> e;
        pool_of<decltype(e)> targets(e.buffers, when);
        std::size_t most = 0;
        e.run_frames(5000, [&] {
            for (int target = 0; target != 3; ++target)
                e.render_to(targets.create(static_cast<int>(e.buffers.frame()), e.maker()));
            most = std::max(most, e.gpu.alive());
        });
        CHECK(most == std::size_t{3} * (1 + 9 + 3)); // this frame's, the idle, and those behind the fence
        CHECK(e.buffers.stats().slots == most);
    }
}

TEMPLATE_TEST_CASE("after a device loss with pins on a timeline and idle objects, nothing old is handed out", "",
                   fenced, concurrent, watched) {
    for (const reuse when : {reuse::in_queue_order, reuse::after_fence}) {
        for (const int frames_before : {0, 7}) {
            engine<TestType> e;
            genreg::timeline uploads;
            genreg::registry_group resources(e.buffers, uploads);
            pool_of<decltype(e)> targets(e.buffers, when);
            const auto draw = [&] { e.render_to(targets.create(1, e.maker())); };
            e.run_frames(frames_before, draw);
            uploads.keep(e.buffers.pin(targets.create(2, e.maker())), 5);
            targets.release(targets.create(1, e.maker()));

            e.gpu.lose_device();
            resources.begin_epoch();
            CHECK(std::tuple(e.gpu.alive(), targets.size(), uploads.size()) == std::tuple(0U, 0U, 0U));
            resources.begin_frame(1);
            e.run_frames(20, draw);
            CHECK(targets.size() == (when == reuse::in_queue_order ? 1 : 3));
        }
    }
}

TEMPLATE_TEST_CASE("a pooled slot spends its generations, and retires", "", fenced, concurrent) {
    engine<TestType, genreg::handle_layout<8, 3, 0>> e;
    pool_of<decltype(e)> targets(e.buffers, reuse::in_queue_order);
    std::set<std::pair<std::uint32_t, std::uint32_t>> issued;
    e.run_frames(14, [&] {
        for (int pass = 0; pass != 5; ++pass) {
            const auto target = targets.create(1, e.maker());
            e.render_to(target);
            issued.emplace(target.slot(), target.generation());
            targets.release(target);
        }
    });
    e.run_frames(3, [] {});
    CHECK(std::tuple(issued.size(), e.gpu.made(), e.buffers.stats().retired) == std::tuple(70U, 10U, 9U));
}

TEMPLATE_TEST_CASE("a registry, a pool and a holder may go in any order", "", plain, fenced, concurrent, watched) {
    using registry =
        typename TestType::template registry<gpu_buffer, traits_with<genreg::default_layout, fake_gpu::deleter>>;
    std::array order{0, 1, 2};
    do {
        checked_gpu gpu(0);
        auto buffers = std::make_unique<registry>(typename registry::options{.deleter = {&gpu}});
        auto pool = std::make_unique<genreg::transient_pool<registry, int>>(*buffers, reuse::in_queue_order);
        genreg::unique_lease holder(*buffers, buffers->acquire(gpu.make()));
        const auto live = pool->create(1, [&](int) { return gpu.make(); });
        pool->release(pool->create(1, [&](int) { return gpu.make(); }));
        for (const int next : order) {
            if (next == 0) buffers.reset();
            if (next == 1) pool.reset();
            if (next == 2) holder.reset();
            if (buffers) CHECK(buffers->resolve(live));
        }
    } while (std::next_permutation(order.begin(), order.end()));
}

TEMPLATE_TEST_CASE("whichever allocation or make fails, the pool loses nothing", "", fenced, concurrent) {
    int failures = 0;
    for (std::size_t failing = 0; failing != 60; ++failing) {
        const auto token = std::make_shared<int>();
        typename TestType::template registry<std::shared_ptr<int>> objects;
        genreg::transient_pool<decltype(objects), int> pool(objects, reuse::in_queue_order);
        const auto make = [&](int /*description*/) { return std::make_unique<int>(), token; };
        std::array<genreg::frame_handle<std::shared_ptr<int>>, 24> handles;
        {
            const heap_watch heap(failing);
            for (std::size_t call = 0; call != handles.size();) {
                try {
                    handles[call] = pool.create(static_cast<int>(call % 12), make);
                    ++call;
                } catch (const std::bad_alloc&) {
                    ++failures;
                }
            }
        }
        objects.collect_all();
        CHECK(objects.resolve_each(handles, [](auto, auto&) {}) == 0);
        CHECK(std::tuple(pool.size(), objects.size(), token.use_count()) == std::tuple(24U, 24U, 25));
    }
    CHECK(failures > 40);
}

TEMPLATE_TEST_CASE("a steady frame of a pool allocates nothing", "", fenced, concurrent) {
    for (const reuse when : {reuse::in_queue_order, reuse::after_fence}) {
        typename TestType::template registry<int> numbers;
        genreg::transient_pool<decltype(numbers), int> pool(numbers, when);
        const auto run_frames = [&](int count) {
            const heap_watch heap;
            for (int frame = 0; frame != count; ++frame) {
                numbers.begin_frame(numbers.frame() + 3);
                numbers.collect(numbers.frame() > 6 ? numbers.frame() - 6 : 0);
                for (int call = 0; call != 300; ++call) {
                    const auto made = pool.create((call + frame) % 30, [](int description) { return description; });
                    if (call >= 150) pool.release(made);
                }
            }
            return heap.calls;
        };
        CHECK(run_frames(30) != 0);
        CHECK(run_frames(100) == 0);
    }
}

TEST_CASE("make may give an immovable object, and may use the pool or clear it") {
    struct fixed {
        explicit fixed(int from) : value(from) {}
        fixed(const fixed&) = delete;
        int value;
    };
    genreg::fenced_registry<fixed> objects;
    genreg::transient_pool<decltype(objects), int> pool(objects, reuse::in_queue_order);
    const auto outer = pool.create(1, [&](int description) {
        pool.release(pool.create(description, [](int) { return fixed(0); }));
        pool.clear();
        return fixed(7);
    });
    pool.release(outer);
    CHECK(objects.resolve(pool.create(1, [](int) { return fixed(0); }))->value == 7);
    CHECK(pool.size() == 1);
}

TEST_CASE("a full registry is an error before make is called") {
    genreg::fenced_registry<int> numbers({.max_slots = 1});
    genreg::transient_pool<decltype(numbers), int> pool(numbers, reuse::in_queue_order);
    int calls = 0;
    const auto make = [&](int /*description*/) { return ++calls; };
    static_cast<void>(pool.create(1, make));
    CHECK_THROWS_AS(pool.create(1, make), std::length_error);
    CHECK(calls == 1);
}

TEST_CASE("a frame that never ends takes a pool bounded memory") {
    genreg::fenced_registry<int> numbers;
    genreg::transient_pool<decltype(numbers), int> pool(numbers, reuse::in_queue_order);
    const auto churn = [&] {
        const heap_watch heap;
        for (int call = 0; call != 100'000; ++call) pool.release(pool.create(1, [](int) { return 0; }));
        return heap.calls;
    };
    CHECK(churn() != 0);
    CHECK(churn() == 0);
}

TEST_CASE("a frame that begins in the middle of a create leaves the pool whole") {
    using registry = genreg::concurrent_registry<int>;
    struct description { // its comparison stands in for another thread
        std::function<void()>* meanwhile;
        bool operator==(const description& /*other*/) const {
            return *meanwhile ? std::exchange(*meanwhile, nullptr)() : void(), true;
        }
    };
    struct same_hash {
        std::size_t operator()(const description& /*any*/) const { return 0; }
    };
    registry numbers;
    genreg::transient_pool<registry, description, same_hash> pool(numbers, reuse::in_queue_order, 1);
    std::function<void()> meanwhile;
    const auto create = [&] { return pool.create({&meanwhile}, [](const description&) { return 0; }); };
    numbers.begin_frame(1);
    pool.release(std::array{create(), create(), create(), create()}[1]);
    meanwhile = [&] { numbers.begin_frame(2); };
    const auto raced = create();
    REQUIRE(raced.frame() == 2);
    pool.release(create());
    pool.release(raced);
    numbers.begin_frame(3);
    std::set<std::uint32_t> slots;
    for (int count = 0; count != 4; ++count) slots.insert(create().slot());
    CHECK(slots == std::set<std::uint32_t>{0, 1, 2, 3});
}
