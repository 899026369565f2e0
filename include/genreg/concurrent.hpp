// The fenced registry for many threads. This header adds policies only; the logic is the core's.
//
// One mutex covers every change to the registry, and is let go around constructors and deleters.
// The release queue has a lock of its own. Resolving takes neither.
#ifndef GENREG_CONCURRENT_HPP
#define GENREG_CONCURRENT_HPP

#include "generational_registry.hpp"

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace genreg {
namespace detail {

inline constexpr std::size_t cache_line = 64;

/// A value that writers change under the mutex and that resolve reads without it.
template <class Value> class published_value {
public:
    published_value() = default;
    explicit published_value(Value value) noexcept : value_(value) {}
    published_value(const published_value& other) noexcept : value_(static_cast<Value>(other)) {}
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

/// For sections of a few instructions: it costs one atomic exchange, where a mutex costs two.
class spin_lock {
public:
    void lock() noexcept {
        // Acquire: pairs with unlock, so this holder sees what the last one wrote.
        while (taken_.exchange(true, std::memory_order_acquire)) wait();
    }
    // Release: hands what this holder wrote to the next one.
    void unlock() noexcept { taken_.store(false, std::memory_order_release); }

private:
    void wait() const noexcept {
        // Relaxed: only a hint of when to try again. Sleeping lets a holder of lower priority finish.
        for (int tries = 0; taken_.load(std::memory_order_relaxed); ++tries) {
            if (tries < 64) std::this_thread::yield();
            else std::this_thread::sleep_for(std::chrono::microseconds(50));
        }
    }
    std::atomic<bool> taken_{false};
};

/// What a pin calls as it ends. It keeps the allocator out of the pin's type.
struct pin_ticket {
    void (*unpin)(void* owner, std::uint32_t slot) noexcept = nullptr;
    void* owner = nullptr;
    std::uint32_t slot = 0;
};

} // namespace detail

/// What `pin` returns. It reads like a resolve_result, and while it holds an object no `collect` destroys
/// that object, although its lease may be released. It must end before `begin_epoch` and the registry.
template <class T> class [[nodiscard]] pinned {
public:
    pinned() = default;
    pinned(resolve_result<T> found, detail::pin_ticket ticket) noexcept : found_(found), ticket_(ticket) {}
    pinned(pinned&& other) noexcept : found_(std::exchange(other.found_, nothing)), ticket_(other.ticket_) {}
    pinned& operator=(pinned&& other) noexcept {
        pinned taken(std::move(other));
        std::swap(found_, taken.found_);
        std::swap(ticket_, taken.ticket_);
        return *this;
    }
    pinned(const pinned&) = delete;
    pinned& operator=(const pinned&) = delete;
    ~pinned() {
        if (found_) ticket_.unpin(ticket_.owner, ticket_.slot);
    }

    /// The status at the time of pinning; `invalid_slot` for an empty or moved-from pin.
    [[nodiscard]] resolve_status status() const noexcept { return found_.status(); }
    [[nodiscard]] T* get() const noexcept { return found_.get(); }
    explicit operator bool() const noexcept { return static_cast<bool>(found_); }
    T& operator*() const noexcept { return *found_; }
    T* operator->() const noexcept { return found_.get(); }

private:
    static constexpr resolve_result<T> nothing{nullptr, resolve_status::invalid_slot};
    resolve_result<T> found_ = nothing;
    detail::pin_ticket ticket_;
};

namespace detail {

struct multi_threaded {
    static constexpr bool concurrent = true;
    template <class Value> using published = published_value<Value>;

    /// The registry's mutex, and what only a concurrent registry keeps under it. It starts a cache line,
    /// so that writers do not evict the members before it, which every resolve reads.
    template <class Allocator> class alignas(cache_line) guard {
    public:
        explicit guard(const Allocator& allocator) noexcept : pins_(rebound<std::uint32_t, Allocator>(allocator)) {}
        void lock() noexcept { mutex_.lock(); }
        void unlock() noexcept { mutex_.unlock(); }

        [[nodiscard]] bool pinned(std::size_t slot) const noexcept { return slot < pins_.size() && pins_[slot] != 0; }

        /// Looks up and counts under one lock, so that no release and collect can come between the two.
        template <class LookUp> auto pin(std::uint32_t slot, LookUp look_up) {
            const std::lock_guard locked(mutex_);
            const auto found = look_up();
            if (found && slot >= pins_.size()) pins_.resize(std::size_t{slot} + 1);
            if (found) ++pins_[slot];
            return genreg::pinned(found, {&unpin, this, slot});
        }

        /// A sweep repeats for what its own deleters release, and leaves what other threads release meanwhile.
        void watch_other_threads(bool on) noexcept {
            sweeper_ = on ? std::this_thread::get_id() : std::thread::id();
            released_by_others_ = 0;
        }
        [[nodiscard]] std::size_t released_by_others() const noexcept { return released_by_others_; }
        /// Returns how many of the newest dying slots this release goes in front of.
        std::size_t note_release() noexcept {
            if (sweeper_ == std::thread::id()) return 0;
            if (sweeper_ == std::this_thread::get_id()) return released_by_others_;
            ++released_by_others_;
            return 0;
        }

    private:
        static void unpin(void* owner, std::uint32_t slot) noexcept {
            guard& self = *static_cast<guard*>(owner);
            const std::lock_guard locked(self.mutex_);
            --self.pins_[slot];
        }

        std::mutex mutex_;
        std::vector<std::uint32_t, rebound<std::uint32_t, Allocator>> pins_; // by slot, up to the highest pinned
        std::thread::id sweeper_;
        std::size_t released_by_others_ = 0;
    };

    /// Producers fill one list while a drain reads the other. It has cache lines of its own, so that
    /// deferring does not slow the threads that acquire and release.
    template <class Command, class Allocator> class alignas(cache_line) queue {
    public:
        explicit queue(const Allocator& allocator) noexcept : one_(allocator), other_(allocator) {}

        void push(Command command, guard<Allocator>& registry_guard) {
            if (const std::lock_guard locked(lock_); filling_->room() != 0) return filling_->push(command);
            grow_and_push(command, registry_guard);
        }
        [[nodiscard]] std::size_t size() const noexcept {
            const std::lock_guard locked(lock_);
            return filling_->size();
        }
        void consume(auto use) noexcept {
            commands& full = swap_lists();
            use(full.begin(), full.size());
            full.clear();
        }

    private:
        using commands = list<Command, Allocator>;

        commands& swap_lists() noexcept {
            const std::lock_guard locked(lock_);
            return *std::exchange(filling_, filling_ == &one_ ? &other_ : &one_);
        }
        // The allocator is only ever called under the registry's mutex, so it needs no lock of its own.
        void grow_and_push(Command command, guard<Allocator>& registry_guard) {
            const std::lock_guard first(registry_guard);
            const std::lock_guard second(lock_);
            if (filling_->room() == 0) filling_->make_room(1);
            filling_->push(command);
        }

        mutable spin_lock lock_;
        commands one_, other_;
        commands* filling_ = &one_;
    };
};

template <class Traits> struct concurrent_traits : Traits {
    using threading = multi_threaded;
};

} // namespace detail

/// A fenced registry that any thread may use. Deleters run on the one thread that calls the sweeps.
/// `begin_epoch`, `leases` and the destructor need every other thread to be outside, and no pin held.
template <class T, class Deleter = no_deleter, class Traits = default_traits>
using concurrent_registry = fenced_registry<T, Deleter, detail::concurrent_traits<Traits>>;

} // namespace genreg

#endif
