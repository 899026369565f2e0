// From a rejected handle to the line that kept it.
//
//     genreg::fenced_registry<texture, texture_deleter, genreg::diagnosed<>> textures;
//     const genreg::pass_scope pass("outline");
//     std::cout << genreg::diagnose(textures);
#ifndef GENREG_DIAGNOSTICS_HPP
#define GENREG_DIAGNOSTICS_HPP

#include "diagnostics/findings.hpp"
#include "diagnostics/report.hpp"
#include "generational_registry.hpp"
#include "printing.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

namespace genreg {

enum class on_wrong_frame : std::uint8_t { record, abort };

namespace detail {

/// Shared, so that a label lives exactly as long as some history mentions it.
using pass_label = std::shared_ptr<const std::string>;
inline std::string text_of(const pass_label& label) { return label ? *label : std::string(); }

} // namespace detail

/// Names what this thread is doing, for every registry, until the scope ends. The label is copied. Scopes
/// nest, and the innermost counts.
class pass_scope {
public:
    [[nodiscard]] explicit pass_scope(std::string_view label)
        : label_(std::make_shared<const std::string>(label)), outer_(std::exchange(innermost(), this)) {}
    pass_scope(const pass_scope&) = delete;
    pass_scope& operator=(const pass_scope&) = delete;
    ~pass_scope() { innermost() = outer_; }

    [[nodiscard]] static detail::pass_label current() noexcept {
        return innermost() != nullptr ? innermost()->label_ : nullptr;
    }

private:
    static const pass_scope*& innermost() noexcept {
        thread_local const pass_scope* scope = nullptr;
        return scope;
    }
    detail::pass_label label_;
    const pass_scope* outer_;
};

namespace detail {

/// Who made each slot's last few occupants, and when each ended.
class slot_history {
public:
    struct occupant {
        pass_label created_by;
        std::uint32_t generation = 0, epoch = 0;
        std::uint64_t ended_at = 0; // on the recorder's clock; 0 while it is live
        bool swept = false;         // it was ended by a sweep, not by release()
    };

    void add_slot(std::size_t slot) { slots_.resize(slot + 1); }
    void begin(auto lease, std::uint64_t frame, bool is_transient) noexcept {
        entry& slot = slots_[lease.slot()];
        slot.generation = lease.generation();
        slot.frame = frame;
        slot.is_transient = is_transient;
        slot.occupants[slot.generation % depth] = {pass_scope::current(), lease.generation(), lease.epoch()};
    }
    [[nodiscard]] occupant& latest(std::uint32_t slot) noexcept {
        return slots_[slot].occupants[slots_[slot].generation % depth];
    }

    /// Null where the history does not have, or no longer has, that identity.
    [[nodiscard]] const occupant* find(auto handle) const noexcept {
        if (handle.slot() >= slots_.size() || handle.generation() == 0) return nullptr;
        const occupant& found = slots_[handle.slot()].occupants[handle.generation() % depth];
        return found.generation == handle.generation() && found.epoch == handle.epoch() ? &found : nullptr;
    }

    [[nodiscard]] std::vector<live_lease> live_leases() const {
        std::vector<live_lease> live;
        std::uint32_t index = 0;
        for (const entry& slot : slots_) {
            const occupant& now = slot.occupants[slot.generation % depth];
            if (slot.generation != 0 && !slot.is_transient && now.ended_at == 0)
                live.push_back({index, slot.generation, text_of(now.created_by), slot.frame});
            ++index;
        }
        return live;
    }

private:
    static constexpr std::uint32_t depth = 8;
    struct entry {
        std::array<occupant, depth> occupants; // by generation, modulo the depth
        std::uint64_t frame = 0;               // this and the next two are the latest occupant's
        std::uint32_t generation = 0;
        bool is_transient = false;
    };
    std::deque<entry> slots_;
};

/// The latest rejections, and totals for each call site.
class rejection_log {
public:
    /// A site that keeps one handle for long outlasts the slot's history, so it remembers the creator itself.
    const rejection& add(rejection refused) {
        auto site = std::find_if(sites_.begin(), sites_.end(), [&](const site_total& known) {
            return known.first.line == refused.line && known.first.status == refused.status &&
                   known.first.call == refused.call && known.first.file == refused.file;
        });
        if (site == sites_.end() && sites_.size() != max_sites) site = sites_.insert(site, {refused, refused});
        if (site == sites_.end()) {
            ++unlisted_;
        } else {
            if (!refused.created_by && refused.handle == site->latest.handle)
                refused.created_by = site->latest.created_by;
            site->latest = refused;
            ++site->count;
            if (std::uint64_t{refused.occupied} * 10 >= std::uint64_t{refused.capacity} * 9) ++site->when_nearly_full;
        }
        if (recent_.size() == max_recent) recent_.pop_front();
        return recent_.emplace_back(std::move(refused));
    }

    void copy_to(report& whole) const {
        whole.sites = sites_;
        std::sort(whole.sites.begin(), whole.sites.end(), [](const site_total& a, const site_total& b) {
            return std::tie(b.count, a.first.file, a.first.line) < std::tie(a.count, b.first.file, b.first.line);
        });
        whole.recent.assign(recent_.begin(), recent_.end());
        whole.unlisted_rejections = unlisted_;
    }

private:
    static constexpr std::size_t max_sites = 256, max_recent = 256;
    std::vector<site_total> sites_;
    std::deque<rejection> recent_;
    std::uint64_t unlisted_ = 0;
};

/// The object whose deleter or destructor this thread is in.
struct dying_object {
    const void* recorder;
    std::uint64_t ended_at;

    static const dying_object*& innermost() noexcept {
        thread_local const dying_object* object = nullptr;
        return object;
    }
};

/// Listens to one registry. It has a mutex even for a plain one, because const calls may run in parallel.
/// It never calls the registry with that mutex held: a concurrent registry holds its own as it calls here.
template <on_wrong_frame Policy> class recorder {
public:
    struct call_site {
        const char* file = "";
        unsigned line = 0;
        static constexpr call_site here(const char* file = __builtin_FILE(),
                                        unsigned line = __builtin_LINE()) noexcept {
            return {file, line};
        }
    };

    void on_new_slot(std::size_t slot) {
        const std::lock_guard locked(mutex_);
        history_.add_slot(slot);
    }
    void on_issue(auto lease, std::uint64_t frame, bool is_transient) noexcept {
        const std::lock_guard locked(mutex_);
        history_.begin(lease, frame, is_transient);
    }

    // The clock ticks once for each sweep and each release, and stands still inside their deleters.
    void on_sweep() noexcept {
        const std::lock_guard locked(mutex_);
        ++clock_;
    }
    void on_swept(const slot_index* slots, std::size_t count) noexcept {
        const std::lock_guard locked(mutex_);
        for (std::size_t index = 0; index != count; ++index) {
            slot_history::occupant& ended = history_.latest(static_cast<std::uint32_t>(slots[index]));
            ended.ended_at = clock_;
            ended.swept = true;
        }
    }
    void on_release(std::uint32_t slot) noexcept {
        const std::lock_guard locked(mutex_);
        const dying_object* const owner = dying_object::innermost();
        history_.latest(slot).ended_at = owner != nullptr && owner->recorder == this ? owner->ended_at : ++clock_;
    }
    void on_destroy(std::uint32_t slot, auto destroy) noexcept {
        dying_object object{this, 0};
        {
            const std::lock_guard locked(mutex_);
            object.ended_at = history_.latest(slot).ended_at;
            ++destroyed_;
        }
        const dying_object* const outer = std::exchange(dying_object::innermost(), &object);
        destroy();
        dying_object::innermost() = outer;
    }

    void on_defer(const auto& registry, auto handle, call_site site) noexcept {
        resolve_status status = registry.status(handle);
        if (status == resolve_status::resolved || status == resolve_status::pending) {
            if (!is_view(handle)) return;
            status = resolve_status::not_owner;
        }
        if (on_reject(registry, handle, status, "defer_release", site)) return;
        const std::lock_guard locked(mutex_);
        ++normal_stale_;
    }
    /// Returns whether the rejection is a fault.
    bool on_reject(const auto& registry, auto handle, resolve_status status, const char* call,
                   call_site site) noexcept {
        const registry_stats stats = registry.stats();
        const std::lock_guard locked(mutex_);
        const slot_history::occupant* const known = history_.find(handle);
        if (status == resolve_status::pending || ended_with_its_owner(known, status))
            return ++normal_rejections_, false;

        const rejection& refused =
            log_.add({status, call, site.file, site.line, genreg::to_string(handle),
                      known != nullptr ? std::optional(text_of(known->created_by)) : std::nullopt,
                      text_of(pass_scope::current()), registry.frame(), stats.occupied, stats.capacity});
        if (Policy == on_wrong_frame::abort && status == resolve_status::wrong_frame) {
            std::fprintf(stderr, "genreg: %s\n", to_string(refused).c_str());
            std::abort();
        }
        return true;
    }

    void on_drained(std::size_t stale) noexcept {
        const std::lock_guard locked(mutex_);
        const std::size_t normal = smaller(stale, normal_stale_);
        normal_stale_ -= normal;
        frames_[frame_count_ % frames_.size()].stale += stale - normal;
    }
    void on_frame(std::uint64_t frame, std::size_t waiting) noexcept {
        const std::lock_guard locked(mutex_);
        frames_[++frame_count_ % frames_.size()] = {frame, 0, waiting, destroyed_};
        if (frame == 0) normal_stale_ = 0; // a new epoch, which drops the queue
    }

    [[nodiscard]] report data() const {
        report whole;
        const std::lock_guard locked(mutex_);
        log_.copy_to(whole);
        for (std::size_t index = frame_count_ - smaller(frame_count_, frames_.size() - 1); index <= frame_count_;
             ++index)
            whole.frames.push_back(frames_[index % frames_.size()]);
        whole.live_leases = history_.live_leases();
        whole.destroyed = destroyed_;
        whole.normal_rejections = normal_rejections_;
        return whole;
    }

private:
    template <class Handle> static bool is_view(Handle handle) noexcept {
        if constexpr (requires { handle.frame(); })
            return handle != Handle::from_parts(handle.frame(), handle.slot(), handle.generation(), handle.epoch());
        else return false;
    }

    /// An owner cannot know that a sweep took its child along with it, or while it waited for its fence.
    /// It has the benefit of the doubt where the history has lost the child, or has not the same clock.
    [[nodiscard]] bool ended_with_its_owner(const slot_history::occupant* child, resolve_status status) const noexcept {
        const dying_object* const owner = dying_object::innermost();
        if (owner == nullptr || status == resolve_status::invalid_slot || status == resolve_status::wrong_epoch)
            return false;
        return child == nullptr || (child->swept && (owner->recorder != this || child->ended_at >= owner->ended_at));
    }

    mutable std::mutex mutex_;
    slot_history history_;
    rejection_log log_;
    std::array<frame_sample, 64> frames_{};
    std::size_t frame_count_ = 0, normal_stale_ = 0;
    std::uint64_t clock_ = 0, destroyed_ = 0, normal_rejections_ = 0;
};

} // namespace detail

/// Traits that switch diagnostics on. Handle types and call sites stay as they are.
template <class Traits = default_traits, on_wrong_frame Policy = on_wrong_frame::record> struct diagnosed : Traits {
    using observer = detail::recorder<Policy>;
};

/// The same, but `wrong_frame` prints both passes and the call site, and aborts.
template <class Traits = default_traits> using diagnosed_strictly = diagnosed<Traits, on_wrong_frame::abort>;

/// What the registry has seen so far. It may be called wherever `stats()` may.
template <class T, class Traits> [[nodiscard]] report diagnose(const generational_registry<T, Traits>& registry) {
    static_assert(!std::is_same_v<typename Traits::observer, detail::no_observer>,
                  "diagnose needs a registry whose traits are genreg::diagnosed<>");
    report whole = registry.observer().data();
    whole.stats = registry.stats();
    detail::add_findings(whole);
    return whole;
}

} // namespace genreg

#endif
