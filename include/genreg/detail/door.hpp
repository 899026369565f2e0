// The one way in which the optional headers reach past a registry's public calls.
#ifndef GENREG_DETAIL_DOOR_HPP
#define GENREG_DETAIL_DOOR_HPP

#include "../generational_registry.hpp"

#include "hints.hpp"

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <new>
#include <utility>

namespace genreg::detail {

/// A share in a registry's anchor. It may outlive the registry, and other threads may drop theirs meanwhile.
class registry_link {
public:
    registry_link() = default;
    /// Takes over a share that `detach` gave.
    explicit registry_link(anchor* shared) noexcept : anchor_(shared) {}
    registry_link(registry_link&& other) noexcept : anchor_(other.detach()) {}
    registry_link& operator=(registry_link&& other) noexcept {
        std::swap(anchor_, other.anchor_);
        return *this;
    }
    registry_link(const registry_link&) = delete;
    registry_link& operator=(const registry_link&) = delete;
    ~registry_link() {
        if (anchor_ != nullptr) anchor_->drop(anchor::share);
    }

    explicit operator bool() const noexcept { return anchor_ != nullptr; }
    [[nodiscard]] anchor* detach() noexcept { return std::exchange(anchor_, nullptr); }

    /// Calls `use(calls)` if the registry is still there, and gives up the share.
    void use_and_drop(auto use) noexcept {
        anchor* const shared = detach();
        if (shared == nullptr) return;
        if (!shared->to.concurrent && (shared->state & anchor::closed) == 0) [[likely]] {
            ++shared->returned; // whoever may use this registry has it to themselves
            return use(shared->to);
        }
        // A concurrent registry's destructor waits for its visitors.
        if ((shared->state.fetch_add(anchor::visitor) & anchor::closed) == 0) use(shared->to);
        shared->drop(anchor::share + anchor::visitor);
    }
    void release_and_drop(std::uint64_t lease_bits) noexcept {
        use_and_drop([=](const tether& to) { to.release(to.registry, lease_bits); });
    }

private:
    anchor* anchor_ = nullptr;
};

/// Why a pool's object can or cannot serve again.
enum class kept_state : std::uint8_t {
    idle,
    busy,       // its handle is live, or it is pinned
    unpinned,   // idle, but a pin outlasted its handle; until `forget_pins`
    needs_room, // the list of transients is full
    gone,       // the registry has taken it, or its slot's generations are spent
};

struct door {
    static registry_link link_to(auto& registry) noexcept {
        registry.anchor_->state.fetch_add(anchor::share, std::memory_order_relaxed);
        return registry_link(registry.anchor_);
    }
    static const tether& tether_of(const auto& registry) noexcept { return registry.anchor_->to; }

    /// Resolves, and holds the object if there is one. The tether's `unpin` lets it go.
    template <class Registry> GENREG_HOT static auto pin(Registry& registry, auto handle, auto site) noexcept {
        using object = typename Registry::value_type;
        auto found = registry.template look_up<object, true>(handle);
        if (found) {
            auto&& lane = registry.pipeline_.enter(handle.slot());
            // Now no release can come between.
            if (Registry::threading::concurrent) found = registry.template look_up<object, true>(handle);
            if (found) {
                registry.pipeline_.hold(lane, handle.slot(), 1);
                registry.observer_.note_pins(handle.slot(), 1);
            }
        }
        if (!found) registry.reject(handle, found.status(), "pin", site);
        return found;
    }

    /// After this has returned, `begin_frame(id)` cannot fail.
    static void prepare_frame(auto& registry, std::uint64_t id) {
        [[maybe_unused]] auto&& all = registry.pipeline_.enter_all();
        registry.prepare_frame(id);
    }

    /// As `begin_frame` would, but the frame stays. Returns how many had an object.
    static std::size_t end_transients(auto& registry) noexcept {
        auto&& all = registry.begin_sweep("settle");
        const std::size_t ended = registry.end_transients(all, ended_by::clear);
        registry.destroy_unless_fenced();
        return ended;
    }

    /// Whether the lease is live or pending, with none of the work of saying why not.
    GENREG_HOT static bool has_identity(const auto& registry, auto lease) noexcept {
        const auto wanted = registry.key_of(lease);
        return wanted.state != 0 && registry.table_.is_live(wanted);
    }

    // -- For pools. A pool's hold on a slot lasts until it stops keeping it, or until `clears` changes.

    static const auto& clock(const auto& registry) noexcept { return registry.clock_; }
    static std::size_t clears(const auto& registry) noexcept { return registry.clears_; }

    /// A transient made from `make()`, which stays when its handle ends. Notes the `clears` that the hold is of.
    template <class Registry> static auto create_kept(Registry& registry, std::size_t& clears_then, auto make) {
        const auto construct = [&](void* place) { ::new (place) typename Registry::value_type(make()); };
        return registry.template issue<Registry::table::transient>(
            true, construct, [&](auto& lane, std::uint32_t slot) {
                registry.pipeline_.hold(lane, slot, registry.pipeline_.kept);
                registry.observer_.note_kept(slot, true);
                clears_then = registry.clears_;
            });
    }

    /// Gives an idle object its next generation, and `handle` its name. Any other state changes no identity.
    template <class Registry>
    GENREG_HOT static kept_state recycle(Registry& registry, std::uint32_t slot, std::size_t clears_then,
                                         typename Registry::frame_handle_type& handle) noexcept {
        auto&& lane = registry.pipeline_.enter(slot);
        if (!registry.pipeline_.has_room_for_transient(lane)) [[unlikely]]
            return kept_state::needs_room;
        const kept_state state = state_of(registry, lane, slot, clears_then);
        if (state != kept_state::idle) [[unlikely]]
            return state;
        handle = registry.transient_of(registry.template publish<Registry::table::transient>(lane, slot));
        registry.observer_.note_kept(slot, true);
        return state;
    }
    static void make_room_for_transients(auto& registry) {
        auto&& all = registry.pipeline_.enter_all();
        registry.make_room_for_transient(all);
    }
    static void forget_pins(auto& registry, std::uint32_t slot, std::size_t clears_then) noexcept {
        auto&& lane = registry.pipeline_.enter(slot);
        if (registry.clears_ == clears_then) registry.pipeline_.forget_pins(lane, slot);
    }
    /// A release for a slot that the pool keeps, which spares the pipeline's questions. False if it changed nothing.
    GENREG_HOT static bool release_kept(auto& registry, auto handle, std::size_t clears_then, call_site site) noexcept {
        const auto target = registry.key_of(handle);
        if (target.state == 0) [[unlikely]]
            return false;
        auto&& lane = registry.pipeline_.enter(target.slot);
        if (registry.clears_ != clears_then || !registry.table_.end_one(target)) [[unlikely]]
            return false;
        registry.observer_.on_ended(registry.lease_of(target), ended_by::release, site);
        registry.pipeline_.route_kept(lane);
        return true;
    }
    /// The object leaves through the fence, once its handle and its pins have ended.
    static void stop_keeping(auto& registry, std::uint32_t slot, std::size_t clears_then) noexcept {
        auto&& lane = registry.pipeline_.enter(slot);
        if (registry.clears_ == clears_then) registry.let_go(lane, slot, registry.pipeline_.kept);
    }
    /// In a plain registry, destroys what `stop_keeping` left.
    static void destroy_unless_fenced(auto& registry) noexcept { registry.destroy_unless_fenced(); }

private:
    GENREG_HOT static kept_state state_of(auto& registry, auto& lane, std::uint32_t slot,
                                          std::size_t clears_then) noexcept {
        if (registry.clears_ != clears_then) [[unlikely]]
            return kept_state::gone;
        const std::uint32_t holds = registry.pipeline_.holds(lane, slot);
        if (holds == registry.pipeline_.kept && registry.table_.is(registry.table_.ended, slot)) [[likely]]
            return registry.table_.is_last_generation(registry.table_.get(slot)) ? kept_state::gone : kept_state::idle;
        return holds == (registry.pipeline_.kept | registry.pipeline_.outlived) ? kept_state::unpinned
                                                                                : kept_state::busy;
    }
};

} // namespace genreg::detail

#endif
