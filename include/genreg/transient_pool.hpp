// Recycles transients by description, so that a steady frame makes no object.
#ifndef GENREG_TRANSIENT_POOL_HPP
#define GENREG_TRANSIENT_POOL_HPP

#include "generational_registry.hpp"

#include "detail/by_slot.hpp"
#include "detail/door.hpp"
#include "detail/hints.hpp"
#include "detail/keyed_set.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

namespace genreg {

/// When a pool's object may serve again.
enum class reuse : std::uint8_t {
    in_queue_order, // as soon as its handle has ended: for targets that one queue writes, behind barriers
    after_fence,    // once `completed_frame()` has reached its last use: for what the CPU or another queue writes
};

/// The registry owns the objects, and its deleter destroys them. One thread uses a pool at a time. The registry's
/// `clear`, `begin_epoch` and destructor take its objects, and it may outlive the registry if it is not used.
///
/// No object is ever searched for. Each is on its description's `ready` stack, or in `taken_`, from which it comes
/// back in a later frame in the order that it left. So the same calls get the same objects. Within a frame, a
/// taken one may also be on the `released` stack, or on `blocked` if it was found pinned.
template <class Registry, class Description, class Hash = std::hash<Description>> class transient_pool {
    using door = detail::door;
    using kept_state = detail::kept_state;

public:
    using frame_handle_type = typename Registry::frame_handle_type;

    /// An object leaves when it has been idle for more than `max_age` of the frames in which the pool was used.
    transient_pool(Registry& registry, reuse when, std::size_t max_age = 8)
        : registry_(registry), when_(when), max_age_(detail::smaller(max_age, SIZE_MAX / 2)) {}
    transient_pool(const transient_pool&) = delete;
    transient_pool& operator=(const transient_pool&) = delete;
    ~transient_pool() {
        link_.use_and_drop([this](const auto& /*registry is there*/) { clear(); });
    }

    /// A transient of the registry. `make(description)` returns a T, and is called only if no idle object has an
    /// equal description. A recycled object keeps its slot and its contents. If this throws, nothing is lost.
    template <class Make>
    [[nodiscard]] GENREG_HOT frame_handle_type create(const Description& description, Make&& make) {
        // A frame usually repeats the last one, so first try what this call asked for then, and spare the hash.
        if (registry_.frame() == frame_ && next_call_ != script_.data() + script_.size()) [[likely]] {
            shelf* asked_for = *next_call_;
            if (asked_for == nullptr || !(asked_for->key == description))
                *next_call_ = asked_for = shelves_.find(description);
            frame_handle_type handle;
            if (asked_for != nullptr && recycle(*asked_for, handle) == kept_state::idle) [[likely]] {
                ++next_call_;
                return handle;
            }
        }
        return search_or_make(description, make);
    }

    /// As the registry's `release`. With `in_queue_order`, the object may serve again at once.
    GENREG_HOT release_result release(frame_handle_type handle, call_site site = call_site::here()) noexcept {
        object* const own = objects_.find(handle.slot());
        if (own == nullptr || own->home == nullptr || !door::release_kept(registry_, handle, clears_, site))
            [[unlikely]]
            return release_in_registry(handle, site);
        if (when_ == reuse::in_queue_order) own->next = std::exchange(own->home->released, own);
        return release_result(resolve_status::resolved);
    }

    /// Lets every object leave through the fence; a live one when its handle ends.
    void clear() noexcept {
        objects_.for_each([](const object& each) { return each.home != nullptr; },
                          [this](std::size_t /*slot*/, object& each) { dismiss(each); });
        taken_.clear();
        forget_script();
        shelves_.erase_if([](const shelf& /*each*/) { return true; });
        door::destroy_unless_fenced(registry_);
    }

    /// The objects that it keeps, in use or idle.
    [[nodiscard]] std::size_t size() const noexcept { return door::clears(registry_) == clears_ ? size_ : 0; }

private:
    struct shelf;
    struct object {
        shelf* home = nullptr; // null where the pool has no object
        object* next = nullptr;
        std::uint32_t slot = 0;
        std::uint64_t last_frame = 0, last_turn = 0;
    };
    /// The objects of one description.
    struct shelf {
        Description key;
        object *released = nullptr, *ready = nullptr, *blocked = nullptr;
        std::size_t count = 0, unpins_seen = 0;
    };

    GENREG_RARE release_result release_in_registry(frame_handle_type handle, call_site site) noexcept {
        return registry_.release(handle, site);
    }

    /// Hands out the object on top if it is idle. An empty shelf is `gone`.
    GENREG_HOT kept_state recycle(shelf& from, frame_handle_type& handle) noexcept {
        const bool already_taken = from.released != nullptr;
        object*& top = already_taken ? from.released : from.ready;
        object* const next = top;
        if (next == nullptr) return kept_state::gone;
        const kept_state state = door::recycle(registry_, next->slot, clears_, handle);
        if (state != kept_state::idle) [[unlikely]]
            return state;
        top = next->next;
        if (!already_taken) taken_.push(next);
        else if (next->last_frame != handle.frame()) [[unlikely]] // another thread has just begun a frame
            take_again(next);
        next->last_frame = handle.frame();
        next->last_turn = turn_;
        return state;
    }
    GENREG_RARE void take_again(object* moved) noexcept {
        taken_.keep_if([moved](const object* each) { return each != moved; });
        taken_.push(moved);
    }
    /// Puts the object on top, which cannot serve yet, out of the way of the next try.
    void set_aside(shelf& from, kept_state state) noexcept {
        const bool already_taken = from.released != nullptr;
        object*& top = already_taken ? from.released : from.ready;
        object& unfit = *top;
        // Work may have been recorded under a pin in any frame up to the one in which the pin ended.
        const std::uint64_t frame =
            state == kept_state::unpinned ? door::clock(registry_).last_unpin : registry_.frame();
        if (state == kept_state::unpinned) door::forget_pins(registry_, unfit.slot, clears_);
        if (state == kept_state::unpinned && (when_ == reuse::in_queue_order || may_serve_after(frame))) return;
        top = unfit.next;
        if (state == kept_state::gone) return dismiss(unfit);
        if (when_ == reuse::in_queue_order) unfit.next = std::exchange(unfit.home->blocked, &unfit);
        if (already_taken) return;
        unfit.last_frame = frame;
        const auto is_earlier = [](const object* a, const object* b) { return a->last_frame < b->last_frame; };
        object** const place = std::upper_bound(taken_.begin(), taken_.end(), &unfit, is_earlier);
        taken_.push(&unfit);
        std::rotate(place, taken_.end() - 1, taken_.end());
    }

    GENREG_RARE frame_handle_type search_or_make(const Description& description, auto& make) {
        if (registry_.frame() != frame_) catch_up();
        shelf* const from = shelves_.find(description);
        while (from != nullptr && (from->released != nullptr || from->ready != nullptr || restock(*from))) {
            make_room_in_script();
            frame_handle_type handle;
            const kept_state state = recycle(*from, handle);
            if (state == kept_state::idle) return remember(*from, handle);
            if (state == kept_state::needs_room) door::make_room_for_transients(registry_);
            else set_aside(*from, state);
        }
        return make_object(description, make);
    }
    /// Looks for objects that a fence or a pin has let go since the frame began.
    bool restock(shelf& empty) noexcept {
        const std::size_t unpins = door::clock(registry_).unpins;
        if (std::exchange(empty.unpins_seen, unpins) != unpins) empty.released = std::exchange(empty.blocked, nullptr);
        recall();
        return empty.released != nullptr || empty.ready != nullptr;
    }

    /// `make` may use the pool or clear it, so the object is entered only afterwards.
    frame_handle_type make_object(const Description& description, auto& make) {
        std::size_t clears = 0;
        const frame_handle_type handle = door::create_kept(registry_, clears, [&] { return make(description); });
        bool entered = false;
        const detail::at_exit undo([&] {
            if (!entered) door::stop_keeping(registry_, handle.slot(), clears), registry_.release(handle);
        });
        if (clears != clears_) clear(), clears_ = clears; // the registry has taken the earlier ones
        if (!link_) link_ = door::link_to(registry_);
        if (taken_.room() <= size_) taken_.make_room(size_ + 1); // so that every object can be taken
        make_room_in_script();
        object& made = objects_.provide(handle.slot());
        shelf& entry = shelves_.provide(description);
        entered = true;
        made = {&entry, nullptr, handle.slot(), handle.frame(), turn_};
        taken_.push(&made);
        ++made.home->count;
        ++size_;
        return remember(entry, handle);
    }
    /// A frame that never ends must not take ever more memory.
    void make_room_in_script() {
        const std::size_t calls = script_.size();
        if (next_call_ != script_.data() + calls || calls > 65536 + size_ * 4) return;
        script_.resize(calls * 2 + 16);
        next_call_ = script_.data() + calls;
    }
    frame_handle_type remember(shelf& asked_for, frame_handle_type handle) noexcept {
        if (next_call_ != script_.data() + script_.size()) *next_call_++ = &asked_for;
        return handle;
    }

    void forget_script() noexcept { std::fill(script_.begin(), script_.end(), nullptr); }

    // -- From frame to frame.

    void catch_up() noexcept {
        frame_ = registry_.frame();
        next_call_ = script_.data();
        ++turn_;
        recall();
        if (turn_ - oldest_turn_ > max_age_ + 1) dismiss_old();
    }
    [[nodiscard]] bool may_serve_after(std::uint64_t frame) const noexcept {
        if (frame >= frame_) return false;
        if (when_ == reuse::in_queue_order || !requires { registry_.collect_all(); }) return true;
        return registry_.completed_frame() >= (frame != 0 ? frame : door::clock(registry_).first);
    }
    void recall() noexcept {
        const auto last = std::partition_point(
            taken_.begin(), taken_.end(), [this](const object* each) { return may_serve_after(each->last_frame); });
        for (auto next = last; next != taken_.begin();) {
            object* const back = *--next;
            if (back->home == nullptr) continue;
            back->home->released = back->home->blocked = nullptr;
            back->next = std::exchange(back->home->ready, back);
        }
        if (last != taken_.begin()) taken_.keep_if([last](object* const& each) { return &each >= last; });
    }
    void dismiss_old() noexcept {
        oldest_turn_ = turn_;
        const auto leaves = [this](object* each) {
            if (each->home != nullptr && turn_ - each->last_turn > max_age_ + 1) dismiss(*each);
            if (each->home != nullptr && each->last_turn < oldest_turn_) oldest_turn_ = each->last_turn;
            return each->home == nullptr;
        };
        taken_.keep_if([&](object* each) { return !leaves(each); });
        const auto is_emptied = [&](shelf& each) {
            each.released = each.blocked = nullptr;
            for (object** link = &each.ready; *link != nullptr;) {
                if (leaves(*link)) *link = (*link)->next;
                else link = &(*link)->next;
            }
            return each.count == 0;
        };
        if (shelves_.erase_if(is_emptied) != 0) forget_script();
        door::destroy_unless_fenced(registry_);
    }
    void dismiss(object& leaving) noexcept {
        door::stop_keeping(registry_, leaving.slot, clears_);
        --std::exchange(leaving.home, nullptr)->count;
        --size_;
    }

    Registry& registry_;
    reuse when_;
    std::uint64_t frame_ = UINT64_MAX, turn_ = 0; // a turn is a frame in which the pool was used
    std::size_t clears_ = 0;
    shelf** next_call_ = nullptr;
    std::vector<shelf*> script_; // what each call asked for: this frame's, then the last's
    detail::list<object*, std::allocator<std::byte>> taken_{std::allocator<std::byte>()}; // by `last_frame`
    detail::by_slot<object> objects_;
    detail::keyed_set<shelf, Hash> shelves_;
    std::size_t max_age_, size_ = 0;
    std::uint64_t oldest_turn_ = 0; // no object's last turn is earlier
    detail::registry_link link_;
};

} // namespace genreg

#endif
