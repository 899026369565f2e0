// One timed thread beside one busy thread: resolving during churn, and deferring into a drain.
#include "support/contenders.hpp"
#include "support/handle_stream.hpp"

#include <genreg/concurrent.hpp>

#ifdef GENREG_HAVE_MOODYCAMEL
#include <concurrentqueue/concurrentqueue.h>
#endif

#include <atomic>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <thread>

namespace bench {
namespace {

using object = plain_object<64>;
using lease = genreg::lease<object>;

/// Repeats `step` on the second core while it lives.
class busy_thread {
public:
    template <class Step>
    explicit busy_thread(Step step)
        : thread_([this, step]() mutable {
              stay_on_core(1);
              for (started_ = true; !stop_;) step();
          }) {
        while (!started_) std::this_thread::yield();
    }
    busy_thread(const busy_thread&) = delete;
    busy_thread& operator=(const busy_thread&) = delete;
    ~busy_thread() {
        stop_ = true;
        thread_.join();
    }

private:
    std::atomic<bool> started_ = false, stop_ = false;
    std::thread thread_;
};

struct concurrent_map : genreg_map<genreg::concurrent_registry<object>> {
    explicit concurrent_map(std::size_t capacity) : genreg_map(capacity + 1) {}
    void release(handle wanted) {
        genreg_map::release(wanted);
        collect_all();
    }
};

class locked_flat_map {
public:
    using handle = flat_slot_map<object>::handle;
    explicit locked_flat_map(std::size_t capacity) : map_(capacity + 1) {}
    handle acquire(std::uint64_t value) {
        const std::lock_guard locked(mutex_);
        return map_.acquire(value);
    }
    void release(handle wanted) {
        const std::lock_guard locked(mutex_);
        map_.release(wanted);
    }
    object* resolve(handle wanted) {
        const std::shared_lock locked(mutex_);
        return map_.resolve(wanted);
    }

private:
    std::shared_mutex mutex_;
    flat_slot_map<object> map_;
};

template <class Map> auto resolve_during_churn(cell shape) {
    return [shape](stopwatch& watch) {
        handle_stream<Map> stream(shape);
        // A writer that never pauses drives shared_mutex into the kernel on every resolve, which flatters us.
        const busy_thread churn([&map = stream.map] {
            for (int pair = 0; pair != 10; ++pair) map.release(map.acquire(0U));
            const auto resume = std::chrono::steady_clock::now() + std::chrono::microseconds(100);
            while (std::chrono::steady_clock::now() < resume) {
            }
        });
        time_resolves(stream, watch, stream_length);
    };
}

struct genreg_queue {
    void push(lease handle) { registry.defer_release(handle); }
    std::size_t take_all() { return registry.drain().stale; }
    genreg::concurrent_registry<object> registry;
};

struct mutex_queue {
    void push(lease handle) {
        const std::lock_guard locked(mutex);
        filling.push_back(handle);
    }
    std::size_t take_all() {
        draining.clear();
        const std::lock_guard locked(mutex);
        filling.swap(draining);
        return draining.size();
    }
    std::mutex mutex;
    std::vector<lease> filling, draining;
};

#ifdef GENREG_HAVE_MOODYCAMEL
struct moodycamel_queue {
    void push(lease handle) { queue.enqueue(handle); }
    std::size_t take_all() {
        std::size_t total = 0;
        while (const std::size_t count = queue.try_dequeue_bulk(batch.data(), batch.size())) total += count;
        return total;
    }
    moodycamel::ConcurrentQueue<lease> queue;
    std::vector<lease> batch = std::vector<lease>(4096);
};
#endif

template <class Queue> auto defer_into_drain(std::chrono::microseconds pause) {
    return [pause](stopwatch& watch) {
        Queue queue;
        std::size_t pushed = 0, taken = 0;
        {
            const busy_thread consumer([&] {
                taken += queue.take_all();
                std::this_thread::sleep_for(pause);
            });
            while (watch.wants_more(4 * mebi)) {
                pushed += watch.time(stream_length, [&queue] {
                    for (std::size_t index = 0; index != stream_length; ++index) queue.push(lease::from_bits(index));
                    return stream_length;
                });
            }
        }
        expect(taken + queue.take_all() == pushed, "the count of queued commands");
    };
}

} // namespace

void add_threads() {
    for (const cell shape : cells()) {
        const std::string name = shape.name(object::name());
        add("resolve during churn", name, "genreg", resolve_during_churn<concurrent_map>(shape));
        add("resolve during churn", name, "shared_mutex + flat map", resolve_during_churn<locked_flat_map>(shape));
    }
    for (const int microseconds : {50, 1000}) {
        const std::chrono::microseconds pause(microseconds);
        const std::string name = std::to_string(microseconds) + " us between drains";
        add("defer_release from a thread", name, "genreg", defer_into_drain<genreg_queue>(pause));
        add("defer_release from a thread", name, "mutex + vector", defer_into_drain<mutex_queue>(pause));
#ifdef GENREG_HAVE_MOODYCAMEL
        add("defer_release from a thread", name, "moodycamel", defer_into_drain<moodycamel_queue>(pause));
#endif
    }
}

} // namespace bench
