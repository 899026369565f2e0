// Loader threads fill in chunks while the render thread draws those that are ready and cancels those
// that the camera has passed. Only the render thread destroys.
#include <genreg/concurrent.hpp>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <iostream>
#include <mutex>
#include <thread>
#include <vector>

namespace {

struct chunk {
    chunk(std::vector<float> loaded, std::atomic<int>& constructed) : heights(std::move(loaded)) { ++constructed; }
    std::vector<float> heights;
};

struct chunk_deleter {
    int* destroyed; // no atomic: deleters run on the thread that collects
    void operator()(chunk& /*unused*/) const noexcept { ++*destroyed; }
};

using registry = genreg::concurrent_registry<chunk, chunk_deleter>;

class loader_pool {
public:
    loader_pool(registry& chunks, int threads) : chunks_(chunks) {
        for (int index = 0; index != threads; ++index) threads_.emplace_back([this] { work(); });
    }
    loader_pool(const loader_pool&) = delete;
    loader_pool& operator=(const loader_pool&) = delete;
    ~loader_pool() { join(); }

    /// The lease is usable at once. It resolves as `pending` until a loader has finished.
    registry::lease_type request() {
        const auto lease = chunks_.acquire_pending();
        push(lease);
        return lease;
    }
    void join() {
        for (std::size_t index = 0; index != threads_.size(); ++index) push({}); // a null lease stops one loader
        for (std::thread& thread : threads_) thread.join();
        threads_.clear();
    }

    std::atomic<int> constructed = 0, cancelled = 0;

private:
    void push(registry::lease_type lease) {
        const std::lock_guard locked(mutex_);
        requests_.push_back(lease);
        ready_.notify_one();
    }
    registry::lease_type pop() {
        std::unique_lock locked(mutex_);
        ready_.wait(locked, [this] { return !requests_.empty(); });
        const auto lease = requests_.front();
        requests_.pop_front();
        return lease;
    }

    void work() {
        while (const auto lease = pop()) {
            std::vector<float> heights;
            if (chunks_.status(lease) == genreg::resolve_status::pending) { // else spare the disk
                std::this_thread::sleep_for(std::chrono::milliseconds(lease.generation() % 8 == 0 ? 10 : 1));
                heights.resize(1024);
            }
            // If the lease was cancelled first, nothing is constructed. If meanwhile, the registry destroys it.
            if (!chunks_.emplace(lease, std::move(heights), constructed)) ++cancelled;

            // A loader does not follow frames, so it pins what it goes on using.
            if (const auto pinned = chunks_.pin(lease)) bake_collision(*pinned);
        }
    }
    static void bake_collision(const chunk& /*source*/) { std::this_thread::sleep_for(std::chrono::microseconds(200)); }

    registry& chunks_;
    std::mutex mutex_;
    std::condition_variable ready_;
    std::deque<registry::lease_type> requests_;
    std::vector<std::thread> threads_;
};

} // namespace

int main() {
    constexpr std::uint64_t frames = 200, frames_in_flight = 2;
    int destroyed = 0;
    std::size_t drawn = 0;
    registry chunks{{.deleter = {&destroyed}}};
    loader_pool loaders(chunks, 3);
    std::deque<registry::lease_type> visible;

    for (std::uint64_t frame = 1; frame <= frames; ++frame) {
        chunks.begin_frame(frame);
        if (frame > frames_in_flight) chunks.collect(frame - frames_in_flight); // ask the GPU, in an engine

        visible.push_back(loaders.request());
        if (visible.size() > 6) {
            chunks.release(visible.front()); // loaded, loading or not yet begun: all the same
            visible.pop_front();
        }
        chunks.resolve_each(visible, [&](registry::lease_type, const chunk&) { ++drawn; });
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }

    loaders.join();
    chunks.clear();
    chunks.collect_all();
    std::cout << frames << " requested, " << loaders.cancelled << " cancelled in time, " << drawn << " draws, "
              << loaders.constructed << " constructed, " << destroyed << " destroyed\n";
    return loaders.constructed == destroyed ? 0 : 1;
}
