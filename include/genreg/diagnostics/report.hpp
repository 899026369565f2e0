// What diagnose() returns, and its text. Include <genreg/diagnostics.hpp>.
#ifndef GENREG_DIAGNOSTICS_REPORT_HPP
#define GENREG_DIAGNOSTICS_REPORT_HPP

#include "../printing.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

namespace genreg {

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
};

/// The rejections that share a file, a line, a call and a status.
struct site_total {
    rejection first, latest;
    std::uint64_t count = 0;
    std::uint64_t when_nearly_full = 0; // at 90% of the capacity or more
};

struct frame_sample {
    std::uint64_t frame = 0;
    std::size_t stale = 0;       // in this frame's drains, the one that closes it included
    std::size_t waiting = 0;     // as the frame began
    std::uint64_t destroyed = 0; // in all, as the frame began
};

struct live_lease {
    std::uint32_t slot = 0, generation = 0;
    std::string created_by;
    std::uint64_t frame = 0; // in which it was made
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
    std::uint64_t destroyed = 0;
    std::uint64_t normal_rejections = 0;   // counted, and never findings
    std::uint64_t unlisted_rejections = 0; // from sites that came after the table was full
    registry_stats stats;

    [[nodiscard]] bool has(finding_kind kind) const {
        return std::any_of(findings.begin(), findings.end(), [kind](const finding& each) { return each.kind == kind; });
    }
};

namespace detail {

/// Keeps a user's text on one line and inside its quotes, and away from the terminal's control codes.
inline std::string escaped(std::string_view text) {
    constexpr std::string_view digits = "0123456789abcdef";
    std::string result;
    for (const char each : text) {
        const auto code = static_cast<unsigned char>(each);
        if (code < 0x20 || code == 0x7f) result += {'\\', 'x', digits[code / 16U], digits[code % 16U]};
        else if (each == '"' || each == '\\') result += {'\\', each};
        else result += each;
    }
    return result;
}

inline std::string pass_text(const std::optional<std::string>& label) {
    if (!label) return "an unknown pass";
    return label->empty() ? "no pass" : "pass \"" + escaped(*label) + '"';
}

inline std::string passes_text(const rejection& refused) {
    return "created in " + pass_text(refused.created_by) + ", used in " + pass_text(refused.used_by);
}

inline std::string site_text(const rejection& refused) {
    return refused.file + ':' + std::to_string(refused.line) + ": " + refused.call + " gave " +
           std::string(to_string(refused.status));
}

inline std::string counted(std::uint64_t count, std::string_view noun) {
    return std::to_string(count) + ' ' + std::string(noun) + (count == 1 ? "" : "s");
}

} // namespace detail

[[nodiscard]] inline std::string to_string(const rejection& refused) {
    return detail::site_text(refused) + " in frame " + std::to_string(refused.frame) + " for " + refused.handle + "; " +
           detail::passes_text(refused);
}

[[nodiscard]] inline std::string to_string(const report& whole) {
    std::string text = "genreg: " + detail::counted(whole.findings.size(), "finding") + '\n';
    for (const finding& each : whole.findings) text += "- " + each.what + "\n  Check: " + each.advice + '\n';
    if (whole.unlisted_rejections != 0)
        text += "Not listed: " + detail::counted(whole.unlisted_rejections, "rejection") + " at further sites.\n";
    return text;
}

inline std::ostream& operator<<(std::ostream& out, const report& whole) { return out << to_string(whole); }

} // namespace genreg

#endif
