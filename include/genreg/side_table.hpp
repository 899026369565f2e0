// Another system's data for each lease: barrier state, a bind-group cache, an editor's notes.
#ifndef GENREG_SIDE_TABLE_HPP
#define GENREG_SIDE_TABLE_HPP

#include "generational_registry.hpp"

#include "detail/by_slot.hpp"
#include "detail/door.hpp"

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <new>
#include <type_traits>
#include <utility>

namespace genreg {

/// A value is found only while its lease is live or pending, and keeps its address until it is dropped. One
/// thread changes a table at a time. A value's destructor may use the table, and the table may outlive the
/// registry if it is not used.
template <class Registry, class V> class side_table {
    struct entry;
    template <class Value> class basic_iterator;

public:
    using lease_type = typename Registry::lease_type;
    using iterator = basic_iterator<V>;
    using const_iterator = basic_iterator<const V>;

    explicit side_table(const Registry& registry) noexcept : registry_(&registry) {}
    side_table(const side_table&) = delete;
    side_table& operator=(const side_table&) = delete;
    ~side_table() {
        while (size_ != 0) drop_each([](const entry& each) { return static_cast<bool>(each.owner); });
    }

    /// The lease's value, made from `args` unless it has one. Null unless the lease is live or pending.
    template <class... Args> V* try_emplace(lease_type lease, Args&&... args) {
        if (!detail::door::has_identity(*registry_, lease)) return nullptr;
        entry& place = entries_.provide(lease.slot());
        if (place.owner == lease) return std::addressof(*place);
        if (place.busy) return nullptr;
        if (place.owner) return replace(place, lease, std::forward<Args>(args)...);
        place.busy = true;
        const detail::at_exit finish([&] { place.busy = false; });
        detail::construct_from<V>(std::forward<Args>(args)...)(place.bytes);
        place.owner = lease;
        ++size_;
        return std::addressof(*place);
    }

    /// Null from the moment that the lease ends.
    [[nodiscard]] V* find(lease_type lease) noexcept { return look_up(lease); }
    [[nodiscard]] const V* find(lease_type lease) const noexcept { return look_up(lease); }

    /// Drops the lease's value, also if the lease has ended, and never a successor's. Returns whether it had one.
    bool erase(lease_type lease) noexcept {
        entry* const place = entries_.find(lease.slot());
        if (!lease || place == nullptr || place->owner != lease) return false;
        drop(*place);
        return true;
    }
    /// Drops the values of ended leases, and returns how many.
    std::size_t prune() noexcept {
        return drop_each([this](const entry& each) { return each.owner && !is_current(each); });
    }

    /// The values held, with those of ended leases that are not yet dropped.
    [[nodiscard]] std::size_t size() const noexcept { return size_; }
    [[nodiscard]] bool empty() const noexcept { return size_ == 0; }

    /// (lease, value) for each value that `find` would give, in slot order. The loop may erase and emplace.
    [[nodiscard]] iterator begin() noexcept { return {this, 0}; }
    [[nodiscard]] iterator end() noexcept { return {}; }
    [[nodiscard]] const_iterator begin() const noexcept { return {this, 0}; }
    [[nodiscard]] const_iterator end() const noexcept { return {}; }

private:
    struct entry {
        V& operator*() noexcept { return *std::launder(reinterpret_cast<V*>(bytes)); }
        lease_type owner; // null where there is no value
        alignas(V) std::byte bytes[sizeof(V)];
        bool busy = false; // a constructor or destructor is running in `bytes`
    };

    template <class Value> class basic_iterator {
    public:
        using value_type = std::pair<lease_type, Value&>;
        using reference = value_type;
        using pointer = void;
        using difference_type = std::ptrdiff_t;
        using iterator_concept = std::forward_iterator_tag;
        using iterator_category = std::input_iterator_tag;

        basic_iterator() = default;
        basic_iterator(const side_table* of, std::size_t from) noexcept
            : of_(of), slot_(of->entries_.search(from, [of](const entry& each) { return of->is_current(each); })) {}
        value_type operator*() const noexcept {
            entry& place = *of_->entries_.find(slot_);
            return {place.owner, *place};
        }
        bool operator==(const basic_iterator& other) const noexcept { return slot_ == other.slot_; }
        basic_iterator& operator++() noexcept { return *this = {of_, slot_ + 1}; }
        basic_iterator operator++(int) noexcept { return std::exchange(*this, {of_, slot_ + 1}); }

    private:
        const side_table* of_ = nullptr;
        std::size_t slot_ = SIZE_MAX;
    };

    [[nodiscard]] bool is_current(const entry& each) const noexcept {
        return each.owner && detail::door::has_identity(*registry_, each.owner);
    }
    [[nodiscard]] V* look_up(lease_type lease) const noexcept {
        if (!detail::door::has_identity(*registry_, lease)) return nullptr;
        entry* const place = entries_.find(lease.slot());
        return place != nullptr && place->owner == lease ? std::addressof(**place) : nullptr;
    }
    /// `place` has an ended lease's value, whose destructor may do anything, so try_emplace starts again.
    template <class... Args> V* replace(entry& place, lease_type lease, Args&&... args) {
        if constexpr (std::is_move_constructible_v<V> && std::is_constructible_v<V, Args...>) {
            V made = V(std::forward<Args>(args)...); // first, as the arguments may refer to the old value
            drop(place);
            return try_emplace(lease, std::move(made));
        } else {
            drop(place);
            return try_emplace(lease, std::forward<Args>(args)...);
        }
    }
    void drop(entry& place) noexcept {
        place.owner = {};
        --size_;
        place.busy = true;
        (*place).~V();
        place.busy = false;
    }
    std::size_t drop_each(auto wanted) noexcept {
        std::size_t dropped = 0;
        entries_.for_each(wanted, [&](std::size_t /*slot*/, entry& each) { drop(each), ++dropped; });
        return dropped;
    }

    const Registry* registry_;
    detail::by_slot<entry> entries_;
    std::size_t size_ = 0;
};

} // namespace genreg

#endif
