// A whole life, from its making to its collection: on one thread and on two, and with diagnostics.
#include "support/contenders.hpp"
#include "support/harness.hpp"

#include <genreg/concurrent.hpp>
#include <genreg/diagnostics.hpp>

#include <atomic>
#include <mutex>
#include <thread>

namespace bench {
namespace {

/// Tests before it tries, and yields: with two threads, one then runs undisturbed for long stretches.
class yielding_spin_lock {
public:
    void lock() {
        while (taken_.exchange(true, std::memory_order_acquire))
            while (taken_.load(std::memory_order_relaxed)) std::this_thread::yield();
    }
    void unlock() { taken_.store(false, std::memory_order_release); }

private:
    std::atomic<bool> taken_ = false;
};

/// A backend's handles and sizes, as most engines store them: making one runs none of the user's code.
struct plain_handles {
    std::uint64_t image, others[7]{};
};

template <class Object, class Lock> class locked_map {
    using map_type = flat_slot_map<Object, 1>;

public:
    explicit locked_map(std::size_t capacity) : map_(capacity) {}
    auto acquire(std::uint64_t value) {
        const std::lock_guard locked(lock_);
        return map_.acquire(value);
    }
    auto create(std::uint64_t value) {
        const std::lock_guard locked(lock_);
        return map_.create(value);
    }
    void release_after_fence(typename map_type::handle wanted) {
        const std::lock_guard locked(lock_);
        map_.release_after_fence(wanted);
    }
    void begin_fenced_frame(std::uint64_t id) {
        const std::lock_guard locked(lock_);
        map_.begin_fenced_frame(id);
    }
    std::size_t collect(std::uint64_t completed) {
        const std::lock_guard locked(lock_);
        return map_.collect(completed);
    }

private:
    alignas(64) Lock lock_;
    map_type map_;
};

/// Each thread makes `count` objects a frame and releases them, or leaves them to the frame's end. The first
/// also begins frames, and collects two frames behind. Neither gets more than a frame ahead of the other.
template <class Map, bool Transients> auto lives(std::size_t threads, std::size_t count) {
    return [=](stopwatch& watch) {
        Map map(count * threads * 8);
        const std::size_t frames = chosen().check_only ? 4 : mebi / 2 / count + 4;
        std::uint64_t frame = 2;
        std::size_t made = 0, destroyed = 0;
        const auto next_frame = [&] {
            map.begin_fenced_frame(++frame);
            destroyed += map.collect(frame - 2);
        };
        const genreg::pass_scope pass("a whole life");
        while (watch.wants_more(mebi)) {
            struct alignas(64) progress {
                std::atomic<std::size_t> frames = 0;
            } done[2];
            const auto work = [&](std::size_t self) {
                std::vector<decltype(map.acquire(0U))> handles(count);
                for (std::size_t step = 0; step != frames; done[self].frames = ++step) {
                    while (threads == 2 && done[1 - self].frames + 1 < step) std::this_thread::yield();
                    if constexpr (Transients) {
                        for (std::size_t index = 0; index != count; ++index) static_cast<void>(map.create(1U));
                    } else {
                        for (auto& handle : handles) handle = map.acquire(1U);
                        for (const auto handle : handles) map.release_after_fence(handle);
                    }
                    if (self == 0) next_frame();
                }
            };
            made += watch.time(frames * count * threads, [&] {
                std::thread other;
                if (threads == 2) other = std::thread([&] { stay_on_core(1), work(1); });
                work(0);
                if (threads == 2) other.join();
                return frames * count * threads;
            });
        }
        next_frame(), next_frame();
        expect(destroyed == made, "the count of collected objects");
    };
}

/// How long a cache line takes from one core to the other. A virtual machine's cores may move apart during a run.
void trip_between_cores(stopwatch& watch) {
    constexpr std::size_t trips = 4 * kibi;
    while (watch.wants_more(trips)) {
        alignas(64) std::atomic<std::size_t> turn = 0;
        const auto play = [&](std::size_t first, std::size_t last) {
            for (std::size_t mine = first; mine < last; turn = mine + 1, mine += 2)
                for (int tries = 0; turn != mine; ++tries)
                    if (tries > 4096) std::this_thread::yield(); // there may be only one core
            return last;
        };
        std::thread other([&] { stay_on_core(1), play(1, trips + 4); });
        play(0, 4); // until the other has started
        watch.time(trips, [&] { return play(4, trips + 4); });
        other.join();
    }
}

template <class Object, bool Transients>
void add_threaded(const std::string& name, std::size_t count, const char* variant = "") {
    for (const std::size_t threads : {2U, 1U}) {
        const std::string workload = std::string(Transients ? "a transient's" : "a lease's") + " life, " +
                                     (threads == 2 ? "two threads" : "one thread") + variant;
        add(workload, name, "genreg",
            lives<genreg_map<genreg::concurrent_registry<Object>>, Transients>(threads, count));
        add(workload, name, "spin lock + flat map",
            lives<locked_map<Object, yielding_spin_lock>, Transients>(threads, count));
        add(workload, name, "mutex + flat map", lives<locked_map<Object, std::mutex>, Transients>(threads, count));
        if (threads == 2) add(workload, name, "(core to core)", trip_between_cores);
    }
}

template <class Object> void add_object(std::size_t count) {
    const std::string name = Object::name() + ", " + count_name(count) + " a frame";
    add_threaded<Object, false>(name, count);
    add_threaded<Object, true>(name, count);
#ifdef __cpp_aggregate_paren_init // with which the flat map builds one
    add_threaded<plain_handles, false>("64 B, " + count_name(count) + " a frame", count, ", plain struct");
    add_threaded<plain_handles, true>("64 B, " + count_name(count) + " a frame", count, ", plain struct");
#endif

    const auto add_kind = [&]<class Registry>(std::type_identity<Registry>, const char* column) {
        add("a life with diagnostics", name, column, lives<genreg_map<Registry>, false>(1, count));
    };
    using genreg::diagnosed, genreg::no_deleter;
    add_kind(std::type_identity<genreg::fenced_registry<Object>>{}, "(fenced)");
    add_kind(std::type_identity<genreg::fenced_registry<Object, no_deleter, diagnosed<>>>{}, "(fenced, diagnosed)");
    add_kind(std::type_identity<genreg::concurrent_registry<Object>>{}, "(concurrent)");
    add_kind(std::type_identity<genreg::concurrent_registry<Object, no_deleter, diagnosed<>>>{},
             "(concurrent, diagnosed)");
}

} // namespace

void add_lives() {
    if (chosen().other_inputs)
        for (const std::size_t count : {100U, 1500U, 30000U}) add_object<owning_object<200>>(count);
    else
        for (const std::size_t count : {256U, 1024U, 8192U}) add_object<owning_object<64>>(count);
}

} // namespace bench
