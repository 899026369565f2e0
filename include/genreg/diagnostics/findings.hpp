// The rules that turn a report's data into findings. Include <genreg/diagnostics.hpp>.
#ifndef GENREG_DIAGNOSTICS_FINDINGS_HPP
#define GENREG_DIAGNOSTICS_FINDINGS_HPP

#include "report.hpp"

#include <algorithm>
#include <string>
#include <vector>

namespace genreg::detail {

/// Through pointers: comparing a vector's iterators brings a GNU unique symbol.
template <class E, class Before> void sort_by(std::vector<E>& all, Before before) {
    std::sort(all.data(), all.data() + all.size(), before);
}

/// What the rules need to know besides the report. A "turn" is a frame that was begun, whatever its id.
struct pace {
    struct pile {
        std::size_t now = 0;                    // since the last call that would have cleared it
        std::optional<std::size_t> most_before; // empty if there has been no such call
        /// One large frame, as when a level is unloaded, is no fault.
        [[nodiscard]] bool is_out_of_hand() const noexcept {
            return now >= (most_before ? larger(100'000, *most_before * 4) : 4096);
        }
        void clear() noexcept { most_before = larger(most_before.value_or(0), std::exchange(now, 0U)); }
    };
    pile unframed, undrained;                 // live transients and new waiting objects; queued commands
    std::uint64_t stall = 0, worst_stall = 0; // turns with objects waiting and none destroyed: now, and earlier
    void end_stall() noexcept {
        if (stall > worst_stall) worst_stall = stall;
        stall = 0;
    }
};

inline const char* what_to_check(const site_total& site) {
    switch (site.first.status) {
    case resolve_status::wrong_frame:
        return site.count > 1 ? "the pass keeps a handle between frames; it should get one from this frame's graph."
                              : "the handle outlived its frame; what must last needs a lease, imported each frame.";
    case resolve_status::released:
    case resolve_status::reused_slot:
        return site.first.ended
                   ? "the object was released too early, or this user should have let go of its handle."
                   : "the object was released too early, and its slot was reused too often since to say by whom.";
    case resolve_status::wrong_epoch: return "the handle is from another registry, or from before begin_epoch().";
    case resolve_status::not_owner: return "a view cannot release its lease; release the lease itself.";
    default: return "the handle is null, was never issued, or is of the wrong kind for its slot.";
    }
}

inline void find_rejections(report& whole) {
    for (const site_total& site : whole.sites) {
        const rejection &first = site.first, &last = site.latest;
        std::string what = site_text(first) + ' ' + counted(site.count, "time") + "; " + story_text(first);
        const bool other_object = last.created_by && (last.created_by != first.created_by || last.name != first.name);
        const bool other_culprit = first.ended && last.ended &&
                                   (last.ended->line != first.ended->line || last.ended->file != first.ended->file);
        if (site.mixed_passes || (story_text(last) != story_text(first) && (other_object || other_culprit)))
            what += "; last " + story_text(last);
        const bool kept = site.first.status == resolve_status::wrong_frame;
        whole.findings.push_back(
            {kept ? finding_kind::kept_frame_handle : finding_kind::rejected_handle, what, what_to_check(site)});
    }
}

inline void find_reuse_when_full(report& whole) {
    std::uint64_t all = 0, nearly_full = 0;
    for (const site_total& site : whole.sites) {
        if (site.first.status != resolve_status::reused_slot) continue;
        all += site.count;
        nearly_full += site.when_nearly_full;
    }
    if (nearly_full < 2 || nearly_full * 2 <= all) return;
    whole.findings.push_back({finding_kind::reuse_when_full,
                              decimal_text(nearly_full) + " of " + decimal_text(all) +
                                  " reused_slot rejections came with the pool at least 90% full",
                              "something is released early to make room, or two resources alias one slot."});
}

/// One stale command is a race that the registry settled. Frame after frame, it is a pattern.
inline void find_stale_releases(report& whole) {
    std::size_t frames = 0, earlier = 0, later = 0;
    for (std::size_t index = 0; index != whole.frames.size(); ++index) {
        frames += whole.frames[index].stale != 0 ? 1U : 0U;
        (index * 2 + 1 < whole.frames.size() ? earlier : later) += whole.frames[index].stale;
    }
    if (frames < 3) return;
    whole.findings.push_back({finding_kind::stale_releases,
                              "drains met stale commands in " + decimal_text(frames) + " of the last " +
                                  counted(whole.frames.size(), "frame") + ": " + decimal_text(earlier) +
                                  " in the earlier half, " + decimal_text(later) + " in the later",
                              "something is released twice, or two owners race to release it."});
}

/// Any number of frames may be in flight, so a long wait is no fault. One that goes on growing is.
inline bool collect_falls_behind(const report& whole, const pace& seen) {
    if (seen.stall > (whole.destroyed == 0 ? 64 : seen.worst_stall * 2 + 32)) return true;
    const auto lag = [&](std::size_t third) { return whole.frames[(whole.frames.size() - 1) * third / 3].lag; };
    return lag(0) < lag(1) && lag(1) < lag(2) && lag(2) < lag(3) && lag(3) > lag(0) + 8 && lag(3) > 32;
}

inline void find_piles(report& whole, const pace& seen) {
    const registry_stats& stats = whole.stats;
    if (stats.ignored_collects != 0)
        whole.findings.push_back(
            {finding_kind::ignored_collects,
             "collect was ignored " + counted(stats.ignored_collects, "time") + ", for naming a frame above frame()",
             "pass a frame that was begun: not `frame - 2` below zero, nor a lost device's value."});

    if (stats.waiting != 0 && collect_falls_behind(whole, seen))
        whole.findings.push_back(
            {finding_kind::waiting_piles_up,
             counted(stats.waiting, "object") + " not yet destroyed, and collect is not keeping up",
             "call collect every frame with the GPU's completed frame."});
    if (seen.unframed.is_out_of_hand())
        whole.findings.push_back(
            {finding_kind::frames_not_begun,
             counted(seen.unframed.now, "transient or released object") + " since " +
                 (seen.unframed.most_before ? "the last begin_frame" : "the start, with no begin_frame"),
             "begin and collect frames on this registry too; a registry_group does it for all."});
    if (seen.undrained.is_out_of_hand())
        whole.findings.push_back({finding_kind::queue_not_drained,
                                  counted(stats.queued, "deferred release") + " queued, and not drained",
                                  "call drain or begin_frame on this registry."});

    if (stats.retired != 0 && stats.retired * 10 >= stats.slots_taken())
        whole.findings.push_back({finding_kind::retired_slots,
                                  decimal_text(stats.retired) + " of " + counted(stats.slots_taken(), "slot") +
                                      " retired, with their generations spent",
                                  "the layout needs more generation bits for this rate of reuse."});
}

inline void find_overdue(report& whole) {
    constexpr std::size_t most_listed = 16;
    for (const bool pinned : {false, true}) {
        std::size_t count = 0;
        for (const overdue_object& each : whole.overdue) {
            if (each.pinned != pinned || ++count > most_listed) continue;
            const live_lease& object = each.object;
            whole.findings.push_back({pinned ? finding_kind::long_pinned : finding_kind::long_pending,
                                      (object.name.empty() ? "" : in_quotes(object.name) + " in ") + "slot " +
                                          decimal_text(object.slot) + " has been " + (pinned ? "pinned" : "pending") +
                                          " for " + counted(each.frames, "frame") + "; created in " +
                                          pass_text(object.created_by) + " in frame " + decimal_text(object.frame),
                                      pinned ? "a pin was never dropped, or its timeline is never collected."
                                             : "its loader never finished; emplace the lease or release it."});
        }
        if (count > most_listed) whole.findings.back().what += "; and " + decimal_text(count - most_listed) + " more";
    }
}

inline std::string leak_text(const std::vector<const live_lease*>& of_one_pass) {
    constexpr std::size_t most_named = 8;
    std::uint64_t first = UINT64_MAX, last = 0;
    std::string names;
    std::size_t named = 0;
    for (const live_lease* each : of_one_pass) {
        first = each->frame < first ? each->frame : first;
        last = each->frame > last ? each->frame : last;
        if (!each->name.empty() && ++named <= most_named) names += (named == 1 ? ": " : ", ") + in_quotes(each->name);
    }
    if (named != 0 && smaller(named, most_named) != of_one_pass.size())
        names += " and " + decimal_text(of_one_pass.size() - smaller(named, most_named)) + " more";
    return counted(of_one_pass.size(), "lease") + " still live, created in " + pass_text(of_one_pass[0]->created_by) +
           (first == last ? " in frame " : " in frames " + decimal_text(first) + " to ") + decimal_text(last) + names;
}

inline void find_live_leases(report& whole) {
    std::vector<const live_lease*> sorted;
    for (const live_lease& each : whole.live_leases) sorted.push_back(&each);
    const auto by_pass = [](const live_lease* a, const live_lease* b) { return a->created_by < b->created_by; };
    detail::sort_by(sorted, [&](const live_lease* a, const live_lease* b) {
        return by_pass(a, b) || (!by_pass(b, a) && a->slot < b->slot);
    });
    for (auto first = sorted.begin(), last = first; first != sorted.end(); first = last) {
        last = std::upper_bound(first, sorted.end(), *first, by_pass);
        whole.findings.push_back(
            {finding_kind::live_leases, leak_text({first, last}),
             "at shutdown, after registry_group::settle, this is a leak; release it, or hold it in a unique_lease."});
    }
}

inline void add_findings(report& whole, const pace& seen) {
    find_rejections(whole);
    find_reuse_when_full(whole);
    find_stale_releases(whole);
    find_piles(whole, seen);
    find_overdue(whole);
    find_live_leases(whole);
}

} // namespace genreg::detail

#endif
