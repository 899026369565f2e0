// The fenced registry for many threads. This header adds a policy only; the logic is the core's.
//
// Resolving takes no lock. Every change is made under the lock of a lane (see detail/lanes.hpp), which is
// let go around constructors and deleters. The release queue has a lock of its own.
#ifndef GENREG_CONCURRENT_HPP
#define GENREG_CONCURRENT_HPP

#include "generational_registry.hpp"

#include "detail/hints.hpp"
#include "detail/lanes.hpp"
#include "detail/spin_lock.hpp"
#include "pinned.hpp"

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <thread>
#include <utility>

namespace genreg {
namespace detail {

/// A value that writers change under a lock and that resolve reads without one.
template <class Value> class published_value {
public:
    published_value() = default;
    explicit published_value(Value value) noexcept : value_(value) {}
    published_value(const published_value&) = delete;
    published_value& operator=(const published_value&) = delete;
    ~published_value() = default;

    // Release: whatever the value leads to (an object, a longer array, the ends of the last frame's
    // identities) was written before it, and must be visible to whoever sees it.
    published_value& operator=(Value value) noexcept {
        value_.store(value, std::memory_order_release);
        return *this;
    }
    // Acquire: pairs with that store. It also keeps a reader's loads in order, so that the slot count is
    // read before the array that it bounds, and an external's word again after its pointer.
    operator Value() const noexcept { return value_.load(std::memory_order_acquire); }

private:
    std::atomic<Value> value_{};
};

struct multi_threaded {
    static constexpr bool concurrent = true;
    static constexpr std::uint32_t max_slot = INT32_MAX - 1; // so that no link to a free slot looks like a pool's hold
    template <class Value> using published = published_value<Value>;
    using counter = std::atomic<std::size_t>;
    template <class State, class Allocator> using lanes = lanes_of_threads<State, Allocator>;
    static void pause() noexcept { std::this_thread::yield(); }

    /// Producers fill one list while a drain reads the other. It has cache lines of its own, so that
    /// deferring does not slow the threads that acquire and release.
    template <class Key, class Allocator> class alignas(cache_line) queue {
    public:
        explicit queue(const Allocator& allocator) noexcept : one_(allocator), other_(allocator) {}

        [[nodiscard]] bool try_push(Key target) noexcept {
            const std::lock_guard locked(lock_);
            // The last drain read these lines on another core, and the next lock would wait for each write.
            if (filling_->room() > keys_ahead) prefetch_to_write(filling_->end() + keys_ahead);
            return filling_->try_push(target);
        }
        void make_room(std::size_t extra) {
            const std::lock_guard locked(lock_);
            filling_->make_room(extra);
        }
        [[nodiscard]] std::size_t size() const noexcept {
            const std::lock_guard locked(lock_);
            return filling_->size();
        }
        void consume(auto use) noexcept { swap_lists().consume(use); }

    private:
        using keys = list<Key, Allocator>;
        static constexpr std::size_t keys_ahead = 64;

        keys& swap_lists() noexcept {
            const std::lock_guard locked(lock_);
            return *std::exchange(filling_, filling_ == &one_ ? &other_ : &one_);
        }

        mutable spin_lock lock_;
        keys one_, other_;
        keys* filling_ = &one_;
    };
};

template <class Traits> struct concurrent_traits : Traits {
    using threading = multi_threaded;
};

} // namespace detail

/// A fenced registry that any thread may use. Deleters run on the thread that collects.
/// `begin_epoch`, `leases` and the destructor need every other thread to be outside.
template <class T, class Deleter = no_deleter, class Traits = default_traits>
using concurrent_registry = fenced_registry<T, Deleter, detail::concurrent_traits<Traits>>;

} // namespace genreg

#endif
