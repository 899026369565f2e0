// The contract, written for obviousness: what a registry must answer, with no care for speed.
#pragma once

#include <genreg/generational_registry.hpp>

#include <algorithm>
#include <map>
#include <memory>
#include <utility>
#include <vector>

namespace model {

/// `Traits::batch` slots are freed together, once all of their objects are destroyed.
template <class T, class Traits> class reference_registry {
    using status = genreg::resolve_status;
    using layout = typename Traits::layout;

public:
    using lease_type = genreg::lease<T, layout>;
    struct frame_handle_type {
        lease_type named;
        std::uint64_t frame_id = 0;
        bool is_view = false;

        static frame_handle_type from_parts(std::uint64_t frame, std::uint64_t slot, std::uint64_t generation,
                                            std::uint64_t epoch) {
            return {lease_type::from_parts(slot, generation, epoch), frame};
        }
        [[nodiscard]] std::uint32_t slot() const { return named.slot(); }
        [[nodiscard]] std::uint32_t generation() const { return named.generation(); }
        [[nodiscard]] std::uint32_t epoch() const { return named.epoch(); }
    };

    explicit reference_registry(const genreg::registry_options<Traits>& options)
        : max_slots_(std::min<std::size_t>(options.max_slots, layout::max_slot + 1)),
          epoch_(options.epoch.value_or(0) & layout::max_epoch), deleter_(options.deleter) {}

    lease_type try_acquire(const auto&... args) {
        return issue(false, [&] { return std::make_shared<T>(args...); });
    }
    frame_handle_type try_create(const auto&... args) {
        return {issue(true, [&] { return std::make_shared<T>(args...); }), frame_};
    }
    lease_type acquire_pending() {
        return or_throw(issue(false, [] { return nullptr; }));
    }
    lease_type try_acquire_pending() {
        return issue(false, [] { return nullptr; });
    }
    frame_handle_type import(lease_type handle) const { return {handle, frame_, true}; }
    frame_handle_type import_external(T& object) {
        const lease_type made = or_throw(issue(true, [] { return nullptr; }));
        slots_[made.slot()].external = &object;
        return {made, frame_};
    }

    genreg::resolve_result<T> emplace(lease_type handle, const auto&... args) {
        if (check(handle) != status::pending || slots_[handle.slot()].holds != 0) return resolve(handle);
        const pin_type building(*this, handle.slot(), resolve(handle));
        const auto object = std::make_shared<T>(args...);
        slots_[handle.slot()].object = object;
        return {resolve(handle).get(), resolve(handle).status(), true};
    }

    /// Holds a slot. Unlike a real pin it can be copied, and the copies are one hold.
    struct pin_type : genreg::resolve_result<T> {
        pin_type(genreg::resolve_result<T> refused = {nullptr, status::invalid_slot})
            : genreg::resolve_result<T>(refused) {}
        pin_type(reference_registry& of, std::uint32_t index, genreg::resolve_result<T> found)
            : genreg::resolve_result<T>(found), hold(nullptr, [&of, index](void*) { of.let_go(index); }) {
            ++of.slots_[index].holds;
        }
        std::shared_ptr<void> hold;
    };
    pin_type pin(auto handle) {
        return resolve(handle) ? pin_type(*this, handle.slot(), resolve(handle)) : pin_type(resolve(handle));
    }

    genreg::resolve_result<T> resolve(auto handle) const {
        if (check(handle) != status::resolved) return {nullptr, check(handle)};
        const slot& found = slots_[handle.slot()];
        return {found.object ? found.object.get() : found.external, status::resolved};
    }
    [[nodiscard]] std::vector<std::pair<lease_type, T&>> leases() const {
        std::vector<std::pair<lease_type, T&>> all;
        for (std::size_t index = 0; index != slots_.size(); ++index)
            if (check(lease_of(index)) == status::resolved) all.emplace_back(lease_of(index), *slots_[index].object);
        return all;
    }

    genreg::release_result release(auto handle) {
        const auto result = end(handle);
        destroy_if_plain();
        return result;
    }
    /// A command for a slot that was never given out is stale for good.
    void defer_release(frame_handle_type handle) {
        queue_.push_back({handle.slot() < slots_.size() ? handle : frame_handle_type{}, false});
    }
    void defer_release(lease_type handle) {
        defer_release(frame_handle_type{handle});
        queue_.back().second = true;
    }
    genreg::drain_result drain() {
        genreg::drain_result total;
        while (!queue_.empty()) {
            for (const auto& [handle, is_lease] : std::exchange(queue_, {}))
                ++((is_lease ? end(handle.named) : end(handle)) ? total.released : total.stale);
            destroy_if_plain();
        }
        return total;
    }

    genreg::frame_result begin_frame(std::uint64_t id) {
        if (id <= frame_ && frames_begun_) throw std::invalid_argument("frame id");
        frames_begun_ = true;
        genreg::frame_result total;
        while (id != 0 && !(queue_.empty() && transients_.empty())) {
            const auto drained = drain();
            const std::size_t before = size();
            end_transients();
            total = {total.released + drained.released, total.stale + drained.stale, total.expired + before - size()};
            destroy_if_plain();
        }
        for (slot& each : slots_)
            if (each.ended_in == 0) each.ended_in = id;
        frame_ = id;
        return total;
    }

    std::size_t collect(std::uint64_t completed) {
        if (completed > frame_) ++ignored_;
        else completed_ = std::max(completed_, completed);
        return completed > frame_ || completed == 0 ? 0 : destroy_up_to(completed);
    }
    std::size_t collect_all() { return destroy_up_to(UINT64_MAX); }
    void clear() {
        while (end_everything()) destroy_if_plain();
    }
    void begin_epoch(std::uint32_t next) {
        while (end_everything() || !dying_.empty()) collect_all();
        queue_.clear();
        epoch_ = next & layout::max_epoch;
        frame_ = completed_ = 0;
        frames_begun_ = false;
    }

    void reserve(std::size_t /*count*/) {}
    /// The model's objects all fit on one page.
    void shrink_to_fit() { std::sort(free_.rbegin(), free_.rend()); }

    [[nodiscard]] std::uint64_t frame() const { return frame_; }
    [[nodiscard]] std::uint64_t completed_frame() const { return completed_; }
    [[nodiscard]] std::uint32_t epoch() const { return epoch_; }
    [[nodiscard]] std::size_t size() const { return objects(true); }
    [[nodiscard]] genreg::registry_stats stats() const {
        return {queue_.size(), objects(false), retired_, slots_.size(), ignored_, slots_.size() - free_.size()};
    }

private:
    struct slot {
        std::uint32_t generation = 0;
        bool live = false, transient = false;
        int holds = 0;
        std::shared_ptr<T> object{};
        T* external = nullptr;
        std::uint64_t ended_in = 0;
    };

    [[nodiscard]] status check(lease_type handle, bool wants_transient = false) const {
        if (!handle) return status::invalid_slot;
        if (handle.epoch() != epoch_) return status::wrong_epoch;
        if (handle.slot() >= slots_.size() || slots_[handle.slot()].generation == 0) return status::invalid_slot;
        const slot& found = slots_[handle.slot()];
        if (found.generation != handle.generation()) return status::reused_slot;
        if (!found.live) return status::released;
        if (!found.transient && !found.object) return status::pending;
        return found.transient == wants_transient ? status::resolved : status::invalid_slot;
    }
    [[nodiscard]] status check(frame_handle_type handle) const {
        return handle.named && handle.frame_id != frame_ ? status::wrong_frame : check(handle.named, !handle.is_view);
    }

    genreg::release_result end(lease_type handle) {
        const status found = check(handle);
        return end_if_resolved(found == status::pending ? status::resolved : found, handle.slot());
    }
    genreg::release_result end(frame_handle_type handle) {
        const status found = check(handle);
        const bool good_view = handle.is_view && (found == status::resolved || found == status::pending);
        return end_if_resolved(good_view ? status::not_owner : found, handle.slot());
    }
    genreg::release_result end_if_resolved(status found, std::uint32_t index) {
        if (found == status::resolved) {
            slots_[index].live = false;
            if (slots_[index].holds == 0) start_dying(index);
        }
        return genreg::release_result(found);
    }
    void let_go(std::uint32_t index) {
        if (--slots_[index].holds == 0 && !slots_[index].live) start_dying(index);
        destroy_if_plain();
    }
    void start_dying(std::uint32_t index) {
        slots_[index].ended_in = frame_;
        dying_.push_back(index);
    }
    void end_transients() {
        std::reverse(transients_.begin(), transients_.end());
        for (const lease_type each : std::exchange(transients_, {})) end(frame_handle_type{each, frame_});
    }
    bool end_everything() {
        const std::size_t before = dying_.size();
        end_transients();
        for (std::size_t index = 0; index != slots_.size(); ++index) end(lease_of(index));
        return dying_.size() != before;
    }

    void destroy_if_plain() {
        if (!Traits::fenced && !destroying_) collect_all();
    }
    std::size_t destroy_up_to(std::uint64_t completed) {
        std::size_t destroyed = 0;
        const auto ripe = [&] {
            return std::count_if(dying_.begin(), dying_.end(),
                                 [&](auto index) { return slots_[index].ended_in <= completed; });
        };
        for (auto round = ripe(); round != 0; round = ripe()) {
            for (std::vector<std::uint32_t> batch; round-- != 0;) {
                batch.push_back(dying_.front());
                dying_.erase(dying_.begin());
                if (const auto object = std::exchange(slots_[batch.back()].object, nullptr)) {
                    destroying_ = true;
                    deleter_(*object);
                    destroying_ = false;
                    ++destroyed;
                }
                if (slots_[batch.back()].generation == layout::max_generation) ++retired_, batch.back() = UINT32_MAX;
                if (round != 0 && batch.size() != Traits::batch) continue;
                for (const std::uint32_t index : std::exchange(batch, {}))
                    if (index != UINT32_MAX) free_.push_back(index);
            }
        }
        return destroyed;
    }

    lease_type issue(bool transient, auto make) {
        if (free_.empty() && slots_.size() == max_slots_) return {};
        if (free_.empty()) free_.push_back(static_cast<std::uint32_t>(slots_.size())), slots_.emplace_back();
        const std::uint32_t index = free_.back();
        free_.pop_back();
        try {
            const std::shared_ptr<T> object = make();
            slots_[index] = {slots_[index].generation + 1, true, transient, 0, object};
        } catch (...) {
            free_.push_back(index);
            throw;
        }
        if (transient) transients_.push_back(lease_of(index));
        return lease_of(index);
    }
    static lease_type or_throw(lease_type made) { return made ? made : throw std::length_error("full"); }
    [[nodiscard]] lease_type lease_of(std::size_t index) const {
        return lease_type::from_parts(index, slots_[index].generation, epoch_);
    }
    [[nodiscard]] std::size_t objects(bool live) const {
        return static_cast<std::size_t>(std::count_if(
            slots_.begin(), slots_.end(), [&](const slot& each) { return each.object && each.live == live; }));
    }

    std::size_t max_slots_, retired_ = 0, ignored_ = 0;
    std::uint32_t epoch_;
    typename Traits::deleter deleter_;
    std::uint64_t frame_ = 0, completed_ = 0;
    bool frames_begun_ = false, destroying_ = false;
    std::vector<slot> slots_;
    std::vector<std::uint32_t> free_, dying_;
    std::vector<lease_type> transients_;
    std::vector<std::pair<frame_handle_type, bool>> queue_; // and whether it is a lease
};

class reference_timeline {
public:
    template <class Holder> void keep(Holder holder, std::uint64_t value) {
        holders_.emplace(value, std::make_shared<Holder>(std::move(holder)));
    }
    std::size_t collect(std::uint64_t completed) {
        std::size_t dropped = 0;
        for (; !holders_.empty() && holders_.begin()->first <= completed; ++dropped) holders_.erase(holders_.begin());
        return dropped;
    }
    [[nodiscard]] std::size_t size() const { return holders_.size(); }

private:
    std::multimap<std::uint64_t, std::shared_ptr<void>> holders_;
};

} // namespace model
