// The baseline, which an engine would write for itself: one reserved vector of
// {object, generation} with an intrusive free list. It has no stable addresses, epochs or statuses.
// A change here changes every published ratio.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <deque>
#include <memory>
#include <utility>
#include <vector>

namespace bench {

/// With a `Prefetch` level, the batch calls fetch ahead: 16 items into level 1, which suits a pool that fits the
/// last cache, or 64 into level 2, which suits a larger one.
template <class T, int Prefetch = 0> class flat_slot_map {
public:
    struct handle {
        std::uint32_t slot, generation;
    };
    struct frame_handle {
        std::uint64_t frame;
        handle named;
    };

    explicit flat_slot_map(std::size_t capacity) { entries_.reserve(capacity); }
    flat_slot_map(const flat_slot_map&) = delete;
    flat_slot_map& operator=(const flat_slot_map&) = delete;
    ~flat_slot_map() {
        for (entry& each : entries_)
            if (each.generation % 2 == 1) std::destroy_at(&each.object);
    }

    [[gnu::always_inline]] handle acquire(std::uint64_t value) {
        if (free_ == none) [[unlikely]] {
            free_ = static_cast<std::uint32_t>(size_++);
            entries_.emplace_back();
        }
        const std::uint32_t slot = free_;
        entry& taken = entries_[slot];
        free_ = taken.next_free;
        std::construct_at(&taken.object, value);
        return {slot, ++taken.generation};
    }
    [[gnu::always_inline]] frame_handle create(std::uint64_t value) {
        const handle made = acquire(value);
        transients_.emplace_back() = made; // push_back goes through the stack with clang, and stalls
        return {frame_, made};
    }

    T* resolve(handle wanted) {
        entry* const entries = entries_.data();
        if (wanted.slot >= size_) return nullptr;
        entry& found = entries[wanted.slot];
        return found.generation == wanted.generation ? &found.object : nullptr;
    }
    T* resolve(frame_handle wanted) { return wanted.frame == frame_ ? resolve(wanted.named) : nullptr; }

    template <class Item, class Visit>
    std::size_t resolve_each(const std::vector<Item>& items, Visit visit, handle Item::* member) {
        std::size_t rejected = 0;
        const std::size_t count = items.size(), ahead = lookahead_end(count);
        for (std::size_t index = 0; index != count; ++index) {
            if (Prefetch != 0 && index < ahead) prefetch(items[index + distance].*member);
            if (T* const found = resolve(items[index].*member)) visit(items[index], *found);
            else ++rejected;
        }
        return rejected;
    }

    bool release(handle wanted) { return erase(entries_.data(), size_, free_, wanted); }
    void defer_release(handle wanted) { queue_.push_back(wanted); }
    std::size_t drain() { return erase_all(queue_); }
    std::size_t begin_frame(std::uint64_t id) {
        frame_ = id;
        drain();
        return erase_all(transients_);
    }

    /// A vector for each frame in flight is tighter than one deque, and can be prefetched from.
    void release_after_fence(handle wanted) { ending_.emplace_back() = wanted; }
    void begin_fenced_frame(std::uint64_t id) {
        std::vector<handle>& closed = in_flight_.emplace_back(std::exchange(frame_, id), std::move(ending_)).second;
        closed.insert(closed.end(), transients_.begin(), transients_.end());
        transients_.clear();
        ending_ = std::exchange(spare_, {});
    }
    std::size_t collect(std::uint64_t completed) {
        std::size_t erased = 0;
        for (; !in_flight_.empty() && in_flight_.front().first <= completed; in_flight_.pop_front()) {
            erased += erase_all(in_flight_.front().second);
            spare_ = std::move(in_flight_.front().second);
        }
        return erased;
    }

private:
    static constexpr std::uint32_t none = UINT32_MAX;
    static constexpr std::size_t distance = Prefetch == 1 ? 16 : 64;

    struct entry { // the generation is odd while there is an object
        entry() : next_free(none) {}
        entry(const entry&) : entry() { std::abort(); } // the vector is reserved, and never moves
        entry& operator=(const entry&) = delete;
        ~entry() {} // NOLINT(modernize-use-equals-default): a defaulted one is deleted for the union
        union {
            T object;
            std::uint32_t next_free;
        };
        std::uint32_t generation = 0;
    };

    [[gnu::always_inline]] static bool erase(entry* entries, std::size_t size, std::uint32_t& first_free,
                                             handle wanted) {
        if (wanted.slot >= size || entries[wanted.slot].generation != wanted.generation) return false;
        entry& found = entries[wanted.slot];
        std::destroy_at(&found.object);
        ++found.generation;
        found.next_free = first_free;
        first_free = wanted.slot;
        return true;
    }

    // The members are held in locals; reloading them after each store made this up to 3x slower.
    std::size_t erase_all(std::vector<handle>& handles) {
        entry* const entries = entries_.data();
        const handle* const first = handles.data();
        const std::size_t size = size_, count = handles.size(), ahead = lookahead_end(count);
        std::uint32_t first_free = free_;
        std::size_t erased = 0;
        for (std::size_t index = 0; index != count; ++index) {
            if (Prefetch != 0 && index < ahead) prefetch(first[index + distance]);
            erased += erase(entries, size, first_free, first[index]);
        }
        free_ = first_free;
        handles.clear();
        return erased;
    }

    [[nodiscard]] std::size_t lookahead_end(std::size_t count) const {
        return size_ >= 8192 && count > distance ? count - distance : 0;
    }
    [[gnu::always_inline]] void prefetch(handle wanted) const {
        __builtin_prefetch(entries_.data() + wanted.slot, 0, Prefetch == 1 ? 3 : 2);
        __builtin_prefetch(&entries_.data()[wanted.slot].generation, 0, Prefetch == 1 ? 3 : 2);
    }

    std::vector<entry> entries_;
    std::vector<handle> queue_, transients_, ending_, spare_;
    std::deque<std::pair<std::uint64_t, std::vector<handle>>> in_flight_;
    std::size_t size_ = 0; // the vector's own size() would cost a multiplication
    std::uint32_t free_ = none;
    std::uint64_t frame_ = 0;
};

} // namespace bench
