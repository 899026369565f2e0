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

// Each of these drains for real, into a map that only the draining thread changes.
struct genreg_queue {
    void push(lease handle) { map.defer_release(handle); }
    std::size_t drain() { return map.drain(), map.collect_all(); }
    genreg::concurrent_registry<object> map{{.reserve = stream_length}};
};

using flat_map = flat_slot_map<object, 2>;

struct mutex_queue {
    void push(flat_map::handle handle) {
        const std::lock_guard locked(mutex);
        filling.push_back(handle);
    }
    std::size_t drain() {
        {
            const std::lock_guard locked(mutex);
            filling.swap(draining);
        }
        for (const auto handle : draining) map.defer_release(handle);
        draining.clear();
        return map.drain();
    }
    std::mutex mutex;
    std::vector<flat_map::handle> filling;
    alignas(64) std::vector<flat_map::handle> draining;
    flat_map map{stream_length};
};

#ifdef GENREG_HAVE_MOODYCAMEL
struct moodycamel_queue {
    void push(flat_map::handle handle) { queue.enqueue(producer, handle); }
    std::size_t drain() {
        while (const std::size_t count = queue.try_dequeue_bulk(batch.data(), batch.size()))
            for (std::size_t index = 0; index != count; ++index) map.defer_release(batch[index]);
        return map.drain();
    }
    moodycamel::ConcurrentQueue<flat_map::handle> queue;
    moodycamel::ProducerToken producer{queue};
    alignas(64) std::vector<flat_map::handle> batch = std::vector<flat_map::handle>(4096);
    flat_map map{stream_length};
};
#endif

template <class Queue> auto defer_into_drain(std::chrono::microseconds pause) {
    return [pause](stopwatch& watch) {
        Queue queue;
        std::vector<decltype(queue.map.acquire(0U))> handles(stream_length);
        while (watch.wants_more(2 * mebi)) {
            for (auto& handle : handles) handle = queue.map.acquire(0U);
            std::size_t released = 0;
            {
                const busy_thread consumer([&] {
                    released += queue.drain();
                    std::this_thread::sleep_for(pause);
                });
                watch.time(stream_length, [&] {
                    for (const auto handle : handles) queue.push(handle);
                    return 0;
                });
            }
            expect(released + queue.drain() == stream_length, "the count of released objects");
        }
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
