// Slots as they move between threads.
#include "support.hpp"

using namespace threads;

TEST_CASE("a registry is full only when no thread has a free slot") {
    SKIP_UNLESS(has_threads);
    for (const std::size_t max_slots : {1U, 70U, 1000U}) {
        genreg::concurrent_registry<int> numbers({.max_slots = max_slots});
        for (int round = 0; round != 3; ++round) {
            together(20, [&](std::size_t /*thread*/) { numbers.release(numbers.try_acquire(0)); });
            numbers.collect_all();
            std::atomic<std::size_t> made = 0;
            together(round == 0 ? 1 : 5, [&](std::size_t /*thread*/) {
                while (numbers.try_acquire(0)) ++made;
            });
            CHECK(std::pair(made.load(), numbers.stats().slots) == std::pair(max_slots, max_slots));
            numbers.clear();
            numbers.collect_all();
        }
    }
}

TEST_CASE("thousands of short-lived threads lose no slot and no transient") {
    SKIP_UNLESS(has_threads);
    census counts;
    registry assets({.max_slots = 80});
    std::size_t expired = 0;
    for (std::uint64_t frame = 1; frame <= 60; ++frame) {
        together(40, [&](std::size_t /*thread*/) {
            counts.expect(assets.try_create(counts, 0U) && assets.release(assets.try_acquire(counts, 0U)));
        });
        expired += assets.begin_frame(frame).expired;
        assets.collect(frame);
    }
    CHECK(std::tuple(expired, counts.destroyed.load(), counts.faults.load()) == std::tuple(2400U, 4800, 0));
    CHECK(assets.stats().occupied == 0);
}

TEST_CASE("a thread takes the slots that another has left before the registry grows") {
    SKIP_UNLESS(has_threads);
    genreg::concurrent_registry<int> numbers({.reserve = 5000});
    const auto fill_and_empty = [&] {
        while (numbers.size() != 5000) static_cast<void>(numbers.acquire(0));
        numbers.clear();
        numbers.collect_all();
    };
    fill_and_empty();
    std::thread(fill_and_empty).join();
    fill_and_empty();
    CHECK(numbers.stats() == genreg::registry_stats{.slots = 5000, .capacity = 5000});
}

TEST_CASE("one thread's releases are destroyed in their order, whichever threads made the objects") {
    SKIP_UNLESS(has_threads);
    std::vector<std::size_t> destroyed;
    genreg::concurrent_registry<std::size_t, std::function<void(std::size_t&)>> numbers(
        {.deleter = [&](std::size_t& dying) { destroyed.push_back(dying); }});
    std::vector<genreg::lease<std::size_t>> all(999);
    together(3, [&](std::size_t thread) {
        for (std::size_t index = thread; index < all.size(); index += 3) all[index] = numbers.acquire(index);
    });
    CHECK(numbers.stats().slots == all.size());
    for (const auto each : all) numbers.release(each);
    CHECK(numbers.collect_all() == all.size());
    CHECK(std::is_sorted(destroyed.begin(), destroyed.end()));
}

TEST_CASE("a release waits for the lane that made the object, from a lane on either side of it") {
    SKIP_UNLESS(has_threads);
    struct slow : genreg::no_observer {
        void on_made(genreg::lease<int> /*made*/, const int& value) noexcept {
            if (value == 0) return;
            inside = true; // with this thread's lane locked
            std::this_thread::sleep_for(std::chrono::milliseconds(30));
        }
        std::atomic<bool> inside = false;
    };
    struct traits : genreg::default_traits {
        using observer = slow;
    };
    genreg::concurrent_registry<int, genreg::no_deleter, traits> numbers;
    const auto early = numbers.acquire(0);
    auto other = std::async(std::launch::async, [&] {
        const auto own = numbers.acquire(0);
        while (!numbers.observer().inside) std::this_thread::yield();
        return std::pair(numbers.release(early).status(), own);
    });
    while (numbers.size() != 2) std::this_thread::yield();
    static_cast<void>(numbers.acquire(1));
    const auto [status, theirs] = other.get();
    CHECK(status == resolve_status::resolved);
    CHECK(numbers.release(theirs));
}

TEST_CASE("collect_all leaves what other threads release meanwhile, also those that share its lane") {
    SKIP_UNLESS(has_threads);
    constexpr int others = 96, most_rounds = 3; // so many threads that every lane is shared
    std::atomic<int> round = 0, released = 0;
    std::atomic<bool> collected = false;
    genreg::concurrent_registry<int, std::function<void(int&)>> numbers({.deleter = [&](int& /*dying*/) {
        if (collected || round == most_rounds) return;
        for (++round; released != round * others;) std::this_thread::yield();
    }});
    numbers.release(numbers.acquire(0));
    std::size_t destroyed = 0;
    together(others + 1, [&](std::size_t thread) {
        if (thread == 0) {
            destroyed = numbers.collect_all();
            collected = true;
        }
        for (int done = 0; !collected; std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
            if (done == round) continue;
            numbers.release(numbers.acquire(++done));
            ++released;
        }
    });
    CHECK(destroyed == 1);
    CHECK(numbers.collect_all() == others);
}

TEST_CASE("a resolve that races the freeing of its page gives an address or a reason") {
    SKIP_UNLESS(has_threads);
    genreg::concurrent_registry<int> numbers;
    std::atomic<std::uint64_t> latest = 0;
    std::atomic<int> found = 0, faults = 0;
    std::atomic<bool> finished = false;
    together(2, [&](std::size_t thread) {
        for (int step = 0; thread == 0 && (step < 2000 || found == 0); ++step) {
            const auto made = numbers.acquire(step);
            latest = made.to_bits();
            if (step % 16 == 0) std::this_thread::yield();
            numbers.release(made);
            numbers.collect_all();
            numbers.shrink_to_fit();
        }
        if (thread == 0) finished = true;
        for (int step = 0; !finished; ++step) {
            const auto result = numbers.resolve(genreg::lease<int>::from_bits(latest));
            found += result ? 1 : 0;
            faults += static_cast<bool>(result) != (result.status() == resolve_status::resolved) ? 1 : 0;
            if (step % 256 == 0) std::this_thread::yield();
        }
    });
    CHECK(faults == 0);
}
