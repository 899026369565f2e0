// The rules that turn a report's data into findings. Include <genreg/diagnostics.hpp>.
#ifndef GENREG_DIAGNOSTICS_FINDINGS_HPP
#define GENREG_DIAGNOSTICS_FINDINGS_HPP

#include "report.hpp"

#include <algorithm>
#include <map>
#include <string>
#include <vector>

namespace genreg::detail {

inline const char* what_to_check(const site_total& site) {
    switch (site.first.status) {
    case resolve_status::wrong_frame:
        return site.count > 1 ? "the pass keeps a handle between frames; it should get one from this frame's graph."
                              : "the handle outlived its frame; what must last needs a lease, imported each frame.";
    case resolve_status::released:
    case resolve_status::reused_slot: return "the object was released too early, or twice; find who else releases it.";
    case resolve_status::wrong_epoch: return "the handle is from another registry, or from before begin_epoch().";
    case resolve_status::not_owner: return "a view cannot release its lease; release the lease itself.";
    default: return "the handle is null, was never issued, or is of the wrong kind for its slot.";
    }
}

inline void find_rejections(report& whole) {
    for (const site_total& site : whole.sites) {
        std::string what = site_text(site.first) + ' ' + counted(site.count, "time") + "; " + passes_text(site.first);
        const bool other_creator = site.latest.created_by && site.latest.created_by != site.first.created_by;
        if (other_creator || site.latest.used_by != site.first.used_by) what += "; last " + passes_text(site.latest);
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
                              std::to_string(nearly_full) + " of " + std::to_string(all) +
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
                              "drains met stale commands in " + std::to_string(frames) + " of the last " +
                                  counted(whole.frames.size(), "frame") + ": " + std::to_string(earlier) +
                                  " in the earlier half, " + std::to_string(later) + " in the later",
                              "something is released twice, or two owners race to release it."});
}

inline void find_piles(report& whole) {
    const registry_stats& stats = whole.stats;
    if (stats.ignored_collects != 0)
        whole.findings.push_back(
            {finding_kind::ignored_collects,
             "collect was ignored " + counted(stats.ignored_collects, "time") + ", for naming a frame above frame()",
             "pass a frame that was begun: not `frame - 2` below zero, nor a lost device's value."});

    constexpr std::size_t patience = 32; // frames; no renderer keeps this many in flight
    if (whole.frames.size() > patience) {
        const frame_sample& then = whole.frames[whole.frames.size() - 1 - patience];
        if (whole.destroyed - then.destroyed < then.waiting)
            whole.findings.push_back({finding_kind::waiting_piles_up,
                                      counted(stats.waiting, "object") +
                                          " not yet destroyed, some since before frame " + std::to_string(then.frame),
                                      "call collect every frame with the GPU's completed frame, and let pins end."});
    }

    if (stats.retired != 0 && stats.retired * 10 >= stats.slots)
        whole.findings.push_back({finding_kind::retired_slots,
                                  std::to_string(stats.retired) + " of " + counted(stats.slots, "slot") +
                                      " retired, with their generations spent",
                                  "the layout needs more generation bits for this rate of reuse."});
}

inline void find_live_leases(report& whole) {
    std::map<std::string, std::vector<std::uint64_t>> frames_by_pass;
    for (const live_lease& each : whole.live_leases) frames_by_pass[each.created_by].push_back(each.frame);
    for (const auto& [pass, frames] : frames_by_pass) {
        const auto [first, last] = std::minmax_element(frames.begin(), frames.end());
        const std::string when = *first == *last ? "frame " + std::to_string(*first)
                                                 : "frames " + std::to_string(*first) + " to " + std::to_string(*last);
        whole.findings.push_back(
            {finding_kind::live_leases,
             counted(frames.size(), "lease") + " still live, created in " + pass_text(pass) + " in " + when,
             "at shutdown this is a leak; release it, or hold it in a unique_lease."});
    }
}

inline void add_findings(report& whole) {
    find_rejections(whole);
    find_reuse_when_full(whole);
    find_stale_releases(whole);
    find_piles(whole);
    find_live_leases(whole);
}

} // namespace genreg::detail

#endif
