// What diagnose() returns, and its text. Include <genreg/diagnostics.hpp>.
#ifndef GENREG_DIAGNOSTICS_REPORT_HPP
#define GENREG_DIAGNOSTICS_REPORT_HPP

#include "../generational_registry.hpp"

#include "../printing.hpp"
#include "text.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

namespace genreg {

/// Who ended an identity. Only `release`, and `drain` on behalf of a `defer_release`, have a file and a line.
struct ending {
    ended_by cause{};
    std::string file;
    unsigned line = 0;
    std::string pass;
    std::uint64_t frame = 0;
    bool operator==(const ending&) const = default;
};

/// One refused call. A pass is "" where no pass_scope was open.
struct rejection {
    resolve_status status{};
    std::string call; // "resolve", "release", "defer_release" or "pin"
    std::string file;
    unsigned line = 0;
    std::string handle;                    // as to_string gives it
    std::optional<std::string> created_by; // empty where the history no longer has it
    std::string used_by;
    std::uint64_t frame = 0;                // the registry's, at the time
    std::size_t occupied = 0, capacity = 0; // as in registry_stats, at the time
    std::string name;                       // from set_name
    std::optional<ending> ended;            // empty if it has not ended, or the history no longer has it
};

/// The rejections that share a file, a line, a call, a status and a pass.
struct site_total {
    rejection first, latest;
    std::uint64_t count = 0;
    std::uint64_t when_nearly_full = 0; // at 90% of the capacity or more
    bool mixed_passes = false;          // the line was used in too many passes to list, and these are the rest
};

struct frame_sample {
    std::uint64_t frame = 0;
    std::size_t stale = 0;       // in this frame's drains, the one that closes it included
    std::size_t waiting = 0;     // for a fence, as the frame began
    std::uint64_t destroyed = 0; // in all, as the frame began
    std::uint64_t lag = 0;       // how many frames the object destroyed last had waited
};

struct live_lease {
    std::uint32_t slot = 0, generation = 0;
    std::string created_by;
    std::uint64_t frame = 0; // in which it was made
    std::string name;
};

/// A lease that has been pending, or an object that has been pinned, for very many frames.
struct overdue_object {
    live_lease object;
    bool pinned = false;
    std::uint64_t frames = 0;
};

enum class finding_kind : std::uint8_t {
    kept_frame_handle, // a site with wrong_frame rejections
    rejected_handle,   // a site with any other rejections
    reuse_when_full,
    stale_releases,
    ignored_collects,
    waiting_piles_up,
    retired_slots,
    live_leases,
    frames_not_begun,
    queue_not_drained,
    long_pending,
    long_pinned,
};

struct finding {
    finding_kind kind{};
    std::string what;   // one line
    std::string advice; // one line on what to check
};

/// A copy, which later use of the registry does not change.
struct report {
    std::vector<finding> findings;
    std::vector<site_total> sites;       // most rejections first
    std::vector<rejection> recent;       // oldest first
    std::vector<frame_sample> frames;    // oldest first
    std::vector<live_lease> live_leases; // in slot order; at shutdown, the leaks
    std::vector<overdue_object> overdue; // in slot order
    std::uint64_t destroyed = 0;
    std::uint64_t normal_rejections = 0;   // counted, and never findings
    std::uint64_t unlisted_rejections = 0; // that came when the table, or the memory, was full
    registry_stats stats;

    [[nodiscard]] bool has(finding_kind kind) const {
        return std::any_of(findings.begin(), findings.end(), [kind](const finding& each) { return each.kind == kind; });
    }
};

namespace detail {

inline std::string pass_text(const std::optional<std::string>& label) {
    if (!label) return "an unknown pass";
    return label->empty() ? "no pass" : "pass " + in_quotes(*label);
}

inline std::string place_text(const std::string& file, unsigned line) {
    return harmless_text(file) + ':' + decimal_text(line);
}

inline std::string ending_text(const ending& end) {
    const std::string when = " in " + pass_text(end.pass) + " in frame " + decimal_text(end.frame);
    switch (end.cause) {
    case ended_by::release: return "released at " + place_text(end.file, end.line) + when;
    case ended_by::drain:
        return end.line != 0 ? "released by defer_release at " + place_text(end.file, end.line) + when
                             : "released by a drain" + when;
    case ended_by::unique_lease: return "released by its unique_lease" + when;
    case ended_by::begin_frame: return "ended by the begin_frame that closed frame " + decimal_text(end.frame);
    case ended_by::clear: return "ended by clear" + when;
    default: return "ended by begin_epoch" + when;
    }
}

/// That a frame handle ended with its frame goes without saying.
inline std::string story_text(const rejection& refused) {
    const bool explains = refused.ended && refused.status != resolve_status::wrong_frame;
    return (refused.name.empty() ? "" : in_quotes(refused.name) + ", ") + "created in " +
           pass_text(refused.created_by) + ", used in " + pass_text(refused.used_by) +
           (explains ? ", " + ending_text(*refused.ended) : "");
}

inline std::string site_text(const rejection& refused) {
    return place_text(refused.file, refused.line) + ": " + refused.call + " gave " +
           std::string(genreg::to_string(refused.status));
}

inline std::string counted(std::uint64_t count, std::string_view noun) {
    return decimal_text(count) + ' ' + std::string(noun) + (count == 1 ? "" : "s");
}

} // namespace detail

[[nodiscard]] inline std::string to_string(const rejection& refused) {
    return detail::site_text(refused) + " in frame " + detail::decimal_text(refused.frame) + " for " + refused.handle +
           "; " + detail::story_text(refused);
}

[[nodiscard]] inline std::string to_string(const report& whole) {
    std::string text = "genreg: " + detail::counted(whole.findings.size(), "finding") + '\n';
    for (const finding& each : whole.findings) text += "- " + each.what + "\n  Check: " + each.advice + '\n';
    if (whole.unlisted_rejections != 0)
        text += "Not listed: " + detail::counted(whole.unlisted_rejections, "rejection") + " at further sites.\n";
    return text;
}

inline std::ostream& operator<<(std::ostream& out, const report& whole) { return out << genreg::to_string(whole); }

} // namespace genreg

#endif
