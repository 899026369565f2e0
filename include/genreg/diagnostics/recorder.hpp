// The observer that turns a registry's events into records. Include <genreg/diagnostics.hpp>.
#ifndef GENREG_DIAGNOSTICS_RECORDER_HPP
#define GENREG_DIAGNOSTICS_RECORDER_HPP

#include "../generational_registry.hpp"

#include "../detail/spin_lock.hpp"
#include "pass_scope.hpp"
#include "records.hpp"

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string_view>
#include <utility>

namespace genreg {

enum class on_wrong_frame : std::uint8_t { record, abort };

namespace detail {

/// The deleter or destructor that a thread is in.
struct running_deleter {
    tick doomed_at = 0;
    const running_deleter* outer = nullptr;
};

/// Passes each event on to `Observer` first. It never calls the registry with its own lock held, because a
/// concurrent registry holds a lane's as it calls here.
template <class Observer, on_wrong_frame Policy> class recorder : public Observer {
public:
    void on_made(const auto& lease, const auto& object) noexcept {
        Observer::on_made(lease, object);
        const auto locked = lock_for_change();
        slot_history::slot_state& state = records_.history.state(lease.slot());
        if (!std::exchange(state.has_object, true)) wait_unless_held(state, records_.history.latest(lease.slot()));
    }
    void on_ended(const auto& lease, ended_by cause, call_site site) noexcept {
        Observer::on_ended(lease, cause, site);
        const auto locked = lock_for_change();
        occupant& ended = records_.history.at(lease.slot(), lease.generation());
        if (cause != ended_by::drain || !ended.deferred) blame(ended, site);
        ended.cause = cause;
        // The clock stands still within a sweep, so that what it ends has ended together.
        ended.ended_at = cause == ended_by::release || cause == ended_by::unique_lease ? advance() : records_.clock;
        ended.doomed_at = !ended.was_swept() && this_context.deleter == &deleter_ ? deleter_.doomed_at : ended.ended_at;
        records_.seen.unframed.now -= ended.is_transient && records_.seen.unframed.now != 0;
        wait_unless_held(records_.history.state(lease.slot()), ended);
    }
    void on_destroyed(const auto& lease, const auto& object) noexcept {
        Observer::on_destroyed(lease, object);
        const auto locked = lock_for_change();
        occupant& gone = records_.history.at(lease.slot(), lease.generation());
        gone.gone_at = records_.clock;
        lag_ = static_cast<std::uint32_t>(records_.turn) - records_.history.state(lease.slot()).since_turn;
        ++records_.destroyed;
        --waiting_;
        records_.seen.end_stall();
        records_.seen.unframed.now -= lag_ == 0 && records_.seen.unframed.now != 0;
        deleter_ = {gone.doomed_at, std::exchange(this_context.deleter, &deleter_)};
    }
    void on_frame(std::uint64_t id) noexcept {
        Observer::on_frame(id);
        const std::lock_guard locked(lock_);
        pace& seen = records_.seen;
        const frame_sample& last = records_.frame_now().sample;
        if (last.waiting != 0 && last.destroyed == records_.destroyed) ++seen.stall;
        seen.unframed.clear();
        frame_ = id;
        ++records_.turn;
        records_.frame_now() = {{id, 0, waiting_, records_.destroyed, lag_}, advance()};
        if (id == 0) seen = {}, normal_stale_ = 0; // a new epoch, which drops the queue
    }

    void note_slots(std::size_t count, bool concurrent) {
        const std::lock_guard locked(lock_);
        if (concurrent && !concurrent_) concurrent_ = true;
        records_.history.grow(count);
    }
    void note_issue(const auto& lease, bool is_transient, bool has_object) noexcept {
        const auto locked = lock_for_change();
        slot_history::slot_state& state = records_.history.state(lease.slot());
        const text_id pass = current_pass();
        const tick now = advance();
        if (state.kept) records_.history.latest(lease.slot()).gone_at = now;
        occupant& made = records_.history.at(lease.slot(), lease.generation());
        made = {.made_in = frame_,
                .generation = lease.generation(),
                .epoch = lease.epoch(),
                .created_by = pass,
                .is_transient = is_transient,
                .made_at = now};
        state = {lease.generation(), 0, static_cast<std::uint32_t>(records_.turn), has_object, false};
        records_.seen.unframed.now += is_transient;
    }
    void note_pins(std::uint32_t slot, int change) noexcept {
        const auto locked = lock_for_change();
        slot_history::slot_state& state = records_.history.state(slot);
        occupant& held = records_.history.latest(slot);
        // Pins that come and go, and always overlap, are no fault.
        if (state.pins == 0 || change < 0) state.since_turn = static_cast<std::uint32_t>(records_.turn);
        if (state.pins == 0) held.pinned_at = advance();
        state.pins += static_cast<std::uint32_t>(change);
        held.unpinned_at = state.pins == 0 ? advance() : 0;
        wait_unless_held(state, held);
    }
    void note_kept(std::uint32_t slot, bool by_a_pool) noexcept {
        const auto locked = lock_for_change();
        occupant& held = records_.history.latest(slot);
        records_.history.state(slot).kept = by_a_pool;
        held.was_kept = true;
        if (!by_a_pool) held.let_go_at = records_.clock, wait_unless_held(records_.history.state(slot), held);
    }
    void note_deleter_returned() noexcept { this_context.deleter = deleter_.outer; }
    void note_sweep() noexcept {
        const std::lock_guard locked(lock_);
        advance();
    }
    void note_stale(std::size_t commands) noexcept {
        const std::lock_guard locked(lock_);
        const std::size_t normal = smaller(commands, normal_stale_);
        normal_stale_ -= normal;
        records_.frame_now().sample.stale += commands - normal;
        records_.seen.undrained.clear();
    }

    void note_deferral(const auto& registry, auto handle, bool may_release, call_site site) noexcept {
        const resolve_status status = registry.status(handle);
        const bool is_live = status == resolve_status::resolved || status == resolve_status::pending;
        const bool is_fault =
            !(is_live && may_release) &&
            note_rejection(registry, handle, is_live ? resolve_status::not_owner : status, "defer_release", site);
        const std::lock_guard locked(lock_);
        ++records_.seen.undrained.now;
        if (is_fault) return;
        occupant* const doomed = is_live ? records_.history.find(handle_parts::of(handle)) : nullptr;
        if (doomed == nullptr) ++normal_stale_;
        else if (doomed->ended_at == 0 && !std::exchange(doomed->deferred, true)) blame(*doomed, site);
    }
    /// Returns whether the rejection is a fault.
    bool note_rejection(const auto& registry, auto handle, resolve_status status, const char* call,
                        call_site site) noexcept {
        const registry_stats stats = status != resolve_status::pending ? registry.stats() : registry_stats{};
        return record(handle_parts::of(handle), status, call, site, stats);
    }

    void set_name(const handle_parts& handle, std::string_view name) noexcept {
        const std::lock_guard locked(lock_);
        records_.tidy();
        if (occupant* const named = records_.history.find(handle))
            detail::try_to([&] { named->name = records_.texts.add(shortened(name, longest_label)); });
    }
    /// Calls `use(records)` with the lock held.
    auto read_records(auto use) const {
        const std::lock_guard locked(lock_);
        return use(records_);
    }

private:
    /// Const calls may run in parallel on any registry, but changes only on a concurrent one.
    [[nodiscard]] GENREG_HOT auto lock_for_change() noexcept {
        const bool locks = concurrent_;
        if (locks) lock_.lock();
        return at_exit([this, locks] { locks ? lock_.unlock() : void(); });
    }
    tick advance() noexcept { return records_.clock += records_.clock == UINT32_MAX ? 2U : 1U; }
    GENREG_HOT text_id current_pass() noexcept {
        records_.tidy();
        return records_.texts.add_current_pass();
    }
    GENREG_HOT void blame(occupant& ended, call_site site) noexcept {
        ended.ended_by_pass = current_pass();
        ended.ended_file = records_.texts.add_literal(site.file);
        ended.ended_line = site.line;
        ended.ended_in = frame_;
    }
    /// Counts an object from the moment that only its fence is left to wait for.
    GENREG_HOT void wait_unless_held(slot_history::slot_state& state, const occupant& of) noexcept {
        if (of.ended_at == 0 || !state.has_object || state.pins != 0 || state.kept) return;
        state.since_turn = static_cast<std::uint32_t>(records_.turn);
        ++waiting_;
        ++records_.seen.unframed.now;
    }

    bool record(const handle_parts& handle, resolve_status status, const char* call, call_site site,
                const registry_stats& stats) noexcept {
        const std::lock_guard locked(lock_);
        const occupant* const known = records_.history.find(handle);
        if (status == resolve_status::pending || ended_with_its_owner(known, status))
            return ++records_.normal_rejections, false;

        const text_id pass = current_pass();
        refusal refused{status,
                        records_.texts.add_literal(call),
                        records_.texts.add_literal(site.file),
                        pass,
                        site.line,
                        advance(),
                        handle,
                        {},
                        frame_,
                        stats.occupied,
                        stats.capacity};
        if (known != nullptr) refused.asked_for = *known;
        const bool has_texts = refused.call != text_id::lost && refused.file != text_id::lost && pass != text_id::lost;
        if (!has_texts || !detail::try_to([&] { records_.log.add(refused); })) ++records_.log.unlisted;
        if (Policy == on_wrong_frame::abort && status == resolve_status::wrong_frame) {
            if (!detail::try_to([&] {
                    std::fprintf(stderr, "genreg: %s\n", genreg::to_string(records_.spell_out(refused)).c_str());
                }))
                std::fputs("genreg: wrong_frame, and no memory to say where\n", stderr);
            std::abort();
        }
        return true;
    }
    /// An owner cannot know that a sweep took its child along with it, or while it waited for its fence.
    /// It has the benefit of the doubt where the history has lost the child, or has not the same clock.
    [[nodiscard]] bool ended_with_its_owner(const occupant* child, resolve_status status) const noexcept {
        const running_deleter* const owner = this_context.deleter;
        if (owner == nullptr || status == resolve_status::invalid_slot || status == resolve_status::wrong_epoch)
            return false;
        return child == nullptr ||
               (child->was_swept() && (owner != &deleter_ || !is_before(child->doomed_at, owner->doomed_at)));
    }

    mutable spin_lock lock_;
    bool concurrent_ = false;
    std::uint32_t lag_ = 0;
    std::uint64_t frame_ = 0;
    std::size_t waiting_ = 0, normal_stale_ = 0;
    running_deleter deleter_; // a registry runs one at a time
    records records_;
};

} // namespace detail
} // namespace genreg

#endif
