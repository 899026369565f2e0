// Gives genreg, the raw array and EnTT the flat map's interface, so that each workload is written once.
#pragma once

#include "flat_slot_map.hpp"

#include <genreg/generational_registry.hpp>

#ifdef GENREG_HAVE_ENTT
#include <entt/entity/storage.hpp>
#endif

#include <type_traits>

namespace bench {

template <class Registry, bool Reserved = true> class genreg_map : public Registry {
public:
    using handle = typename Registry::lease_type;
    explicit genreg_map(std::size_t capacity) : Registry({.reserve = Reserved ? capacity : 0}) {}

    std::size_t drain() { return Registry::drain().released; }
    std::size_t begin_frame(std::uint64_t id) { return Registry::begin_frame(id).expired; }
    void begin_fenced_frame(std::uint64_t id) { Registry::begin_frame(id); }
    void release_after_fence(handle wanted) { Registry::release(wanted); }
};
template <class T> using reserved_genreg = genreg_map<genreg::generational_registry<T>>;
template <class T> using grown_genreg = genreg_map<genreg::generational_registry<T>, false>;

template <class Map, class Item, class Visit, class Member>
std::size_t resolve_one_by_one(Map& map, const std::vector<Item>& items, Visit visit, Member member) {
    std::size_t rejected = 0;
    for (const Item& item : items) {
        if (auto* const found = map.resolve(item.*member)) visit(item, *found);
        else ++rejected;
    }
    return rejected;
}

/// The limit for one resolve: it checks nothing, so it is only given handles that are good.
template <class T> class raw_array {
public:
    struct handle {
        std::uint64_t slot;
    };
    explicit raw_array(std::size_t capacity) { objects_.reserve(capacity); }
    handle acquire(std::uint64_t value) {
        objects_.emplace_back(value);
        return {objects_.size() - 1};
    }
    handle create(std::uint64_t value) { return acquire(value); }
    [[gnu::returns_nonnull]] T* resolve(handle wanted) { return &objects_[wanted.slot]; }
    bool release(handle /*wanted*/) { return false; }
    std::size_t resolve_each(const auto& items, auto visit, auto member) {
        return resolve_one_by_one(*this, items, visit, member);
    }

private:
    std::vector<T> objects_;
};

#ifdef GENREG_HAVE_ENTT
template <class T> class entt_map {
public:
    enum class handle : std::uint64_t {}; // EnTT's default entity stops just short of 1 Mi
    struct frame_handle {
        std::uint64_t frame;
        handle named;
    };
    explicit entt_map(std::size_t capacity) {
        entities_.reserve(capacity);
        objects_.reserve(capacity);
    }

    handle acquire(std::uint64_t value) {
        const handle made = entities_.generate();
        objects_.emplace(made, value);
        return made;
    }
    frame_handle create(std::uint64_t value) { return {frame_, acquire(value)}; }
    T* resolve(handle wanted) { return objects_.contains(wanted) ? &objects_.get(wanted) : nullptr; }
    T* resolve(frame_handle wanted) { return wanted.frame == frame_ ? resolve(wanted.named) : nullptr; }
    std::size_t resolve_each(const auto& items, auto visit, auto member) {
        return resolve_one_by_one(*this, items, visit, member);
    }
    bool release(handle wanted) {
        if (!objects_.remove(wanted)) return false;
        entities_.erase(wanted);
        return true;
    }
    void defer_release(handle wanted) { queue_.push_back(wanted); }
    std::size_t drain() {
        std::size_t released = 0;
        for (const handle wanted : queue_) released += release(wanted);
        queue_.clear();
        return released;
    }

private:
    entt::basic_storage<handle, handle> entities_;
    entt::basic_storage<T, handle> objects_;
    std::vector<handle> queue_;
    std::uint64_t frame_ = 0;
};
#endif

/// Calls `add(std::type_identity<Map>, name)` for each flat map that prefetches.
template <class T> void for_each_prefetching_peer(auto add) {
    add(std::type_identity<flat_slot_map<T, 1>>{}, "flat map, prefetch 1");
    add(std::type_identity<flat_slot_map<T, 2>>{}, "flat map, prefetch 2");
}

/// The same for the flat map without, and for EnTT where it is installed.
template <class T> void for_each_checked_peer(auto add) {
    add(std::type_identity<flat_slot_map<T>>{}, "flat map");
#ifdef GENREG_HAVE_ENTT
    add(std::type_identity<entt_map<T>>{}, "EnTT");
#endif
}

} // namespace bench
