// Keeps holders until a counter passes: a transfer or compute queue's, or a game thread's.
#ifndef GENREG_TIMELINE_HPP
#define GENREG_TIMELINE_HPP

#include "generational_registry.hpp"

#include "detail/door.hpp"
#include "detail/hints.hpp"
#include "detail/spin_lock.hpp"
#include "pinned.hpp"
#include "unique_lease.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <type_traits>
#include <utility>
#include <vector>

namespace genreg {
namespace detail {

/// Entries by rising `value`, and in order of arrival within one. Those that come in order, as nearly all do,
/// pass through a queue; the others through a heap.
template <class Entry> class entries_by_value {
public:
    [[nodiscard]] std::size_t size() const noexcept { return in_order_.size() - passed_ + late_.size(); }

    /// After this, `extra` pushes cannot fail.
    GENREG_HOT void make_room(std::size_t extra) {
        if (in_order_.capacity() - in_order_.size() >= extra && late_.capacity() - late_.size() >= extra) [[likely]]
            return;
        detail::out_of_line([this, extra] {
            in_order_.erase(in_order_.begin(), in_order_.begin() + std::ptrdiff_t(std::exchange(passed_, 0U)));
            grow(in_order_, extra);
            grow(late_, extra);
        });
    }
    GENREG_HOT void push(Entry entry) noexcept {
        if (entry.value >= highest_ || size() == 0) [[likely]] {
            highest_ = entry.value;
            in_order_.emplace_back() = entry; // push_back goes through the stack, and stalls
            return;
        }
        late_.emplace_back() = {entry, arrivals_++};
        detail::out_of_line([this] { std::push_heap(late_.begin(), late_.end()); });
    }
    /// Takes the first entry, if its value is at most `limit`.
    GENREG_HOT bool pop(std::uint64_t limit, Entry& out) noexcept {
        const bool has_next = passed_ != in_order_.size();
        if (!late_.empty() && (!has_next || late_.front().entry.value < in_order_[passed_].value)) [[unlikely]] {
            if (late_.front().entry.value > limit) return false;
            std::pop_heap(late_.begin(), late_.end());
            out = late_.back().entry;
            late_.pop_back();
            return true;
        }
        if (!has_next || in_order_[passed_].value > limit) return false;
        out = in_order_[passed_++];
        return true;
    }

private:
    struct late_entry {
        Entry entry;
        std::uint64_t arrival;
        bool operator<(const late_entry& other) const noexcept { // the heap's greatest is the first to go
            return entry.value != other.entry.value ? entry.value > other.entry.value : arrival > other.arrival;
        }
    };
    static void grow(auto& entries, std::size_t extra) {
        if (entries.capacity() < entries.size() * 2 + extra) entries.reserve(entries.size() * 3 + extra + 16);
    }

    std::vector<Entry> in_order_;
    std::vector<late_entry> late_;
    std::size_t passed_ = 0;
    std::uint64_t highest_ = 0, arrivals_ = 0;
};

} // namespace detail

/// Any thread may call any of it. Holders are dropped on the thread that collects, with no lock held, so their
/// destructors may call `keep`. The destructor drops all that are left.
class timeline {
public:
    timeline() = default;
    timeline(const timeline&) = delete;
    timeline& operator=(const timeline&) = delete;
    ~timeline() { collect_all(); }

    /// Keeps `holder` until a `collect` reaches `value`. If this throws, the caller still has the holder.
    template <class Holder> GENREG_HOT void keep(Holder&& holder, std::uint64_t value) {
        using held = std::decay_t<Holder>;
        static_assert(std::is_constructible_v<held, Holder>, "timeline::keep takes the holder over: use std::move");
        std::unique_lock locked(lock_);
        entries_.make_room(boxing_ + 1);
        if constexpr (is_own_holder<held>::value) {
            entries_.push(unwrap(holder, value));
        } else { // the holder's constructor is a user's code, so it runs unlocked, with its room set aside
            ++boxing_;
            locked.unlock();
            box* made = nullptr;
            const detail::at_exit finish([&] {
                locked.lock();
                --boxing_;
                if (made != nullptr) entries_.push({value, made, 0, kind::box});
            });
            made = new box_of<held>(0, std::forward<Holder>(holder));
        }
    }

    /// Drops each holder whose value is at most `completed`, lowest value first, and returns how many.
    std::size_t collect(std::uint64_t completed) noexcept {
        for (std::size_t dropped = 0;;) {
            entry ripe[64];
            std::size_t count = 0;
            for (const std::lock_guard locked(lock_); count != 64 && entries_.pop(completed, ripe[count]);) ++count;
            if (count == 0) return dropped;
            for (std::size_t index = 0; index != count; ++index) drop(ripe[index]);
            dropped += count;
        }
    }
    std::size_t collect_all() noexcept { return collect(UINT64_MAX); }

    [[nodiscard]] std::size_t size() const noexcept {
        const std::lock_guard locked(lock_);
        return entries_.size();
    }

private:
    // Pins and unique_leases are kept as plain values. So they cost no allocation, and name no code of the
    // module that called `keep`, which may be unloaded. Any other holder goes in a box.
    enum class kind : std::uint8_t { nothing, pin, lease, box };
    struct entry {
        std::uint64_t value;
        const void* target;
        std::uint64_t slot_or_bits;
        kind is;
    };
    struct box {
        virtual ~box() = default;
    };
    template <class Held> struct box_of final : box {
        template <class Holder> box_of(int /*in place*/, Holder&& holder) : held(std::forward<Holder>(holder)) {}
        Held held;
    };

    template <class Held> struct is_own_holder : std::false_type {}; // a class derived from one is not
    template <class T> struct is_own_holder<pinned<T>> : std::true_type {};
    template <class Registry> struct is_own_holder<unique_lease<Registry>> : std::true_type {};

    template <class T> static entry unwrap(pinned<T>& pin, std::uint64_t value) noexcept {
        const bool holds = std::exchange(pin.object_, nullptr) != nullptr;
        pin.status_ = resolve_status::invalid_slot;
        return {value, pin.registry_, pin.slot_, holds ? kind::pin : kind::nothing};
    }
    template <class Registry> static entry unwrap(unique_lease<Registry>& owner, std::uint64_t value) noexcept {
        return {value, owner.registry_.detach(), owner.detach().to_bits(), kind::lease};
    }
    static void drop(const entry& ripe) noexcept {
        if (ripe.is == kind::pin) {
            const auto& to = *static_cast<const detail::tether*>(ripe.target);
            to.unpin(to.registry, static_cast<std::uint32_t>(ripe.slot_or_bits));
        } else if (ripe.is == kind::lease) {
            auto* const shared = static_cast<detail::anchor*>(const_cast<void*>(ripe.target));
            detail::registry_link(shared).release_and_drop(ripe.slot_or_bits);
        } else if (ripe.is == kind::box) {
            delete static_cast<const box*>(ripe.target);
        }
    }

    mutable detail::spin_lock lock_;
    detail::entries_by_value<entry> entries_;
    std::size_t boxing_ = 0;
};

} // namespace genreg

#endif
