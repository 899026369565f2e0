// What diagnostics remember: each slot's last occupants, the rejections, and the latest frames.
// Include <genreg/diagnostics.hpp>.
#ifndef GENREG_DIAGNOSTICS_RECORDS_HPP
#define GENREG_DIAGNOSTICS_RECORDS_HPP

#include "../generational_registry.hpp"

#include "../printing.hpp"
#include "findings.hpp"
#include "report.hpp"
#include "text_table.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

namespace genreg::detail {

/// A time on the recorder's clock, which counts events and wraps. 0 is "not yet".
using tick = std::uint32_t;
constexpr bool is_before(tick a, tick b) noexcept { return static_cast<std::int32_t>(a - b) < 0; }

/// One identity's life.
struct occupant {
    std::uint64_t made_in = 0, ended_in = 0; // frames; with `deferred`, the second is that call's
    std::uint32_t generation = 0, epoch = 0;
    text_id created_by{}, name{}, ended_by_pass{}, ended_file{};
    std::uint32_t ended_line = 0;
    ended_by cause{};
    bool is_transient = false, deferred = false, was_kept = false;
    tick made_at = 0, ended_at = 0, let_go_at = 0, gone_at = 0; // by a pool; destroyed or succeeded
    tick pinned_at = 0, unpinned_at = 0;
    tick doomed_at = 0; // when it ended, or when the owner whose deleter released it did

    [[nodiscard]] bool was_swept() const noexcept {
        return ended_at != 0 && cause != ended_by::release && cause != ended_by::unique_lease;
    }
    void mark_texts(auto mark) const { mark(created_by), mark(name), mark(ended_by_pass), mark(ended_file); }
};

class slot_history {
public:
    static constexpr std::uint32_t depth = 8;
    struct slot_state {
        std::uint32_t generation = 0, pins = 0;
        std::uint32_t since_turn = 0; // when it became pending, or its pins last changed, or it began to wait
        bool has_object = false, kept = false;
    };

    void grow(std::size_t count) {
        while (pages_.size() * page_size < count) pages_.push_back(std::make_unique<page>());
        size_ = count;
    }
    [[nodiscard]] std::size_t size() const noexcept { return size_; }
    [[nodiscard]] slot_state& state(std::size_t slot) const noexcept {
        return pages_[slot / page_size]->states[slot % page_size];
    }
    [[nodiscard]] occupant& at(std::size_t slot, std::uint32_t generation) const noexcept {
        return pages_[slot / page_size]->occupants[generation % depth][slot % page_size];
    }
    [[nodiscard]] occupant& latest(std::size_t slot) const noexcept { return at(slot, state(slot).generation); }

    /// Null where the history does not have, or no longer has, that identity.
    [[nodiscard]] occupant* find(const handle_parts& handle) const noexcept {
        if (handle.slot >= size_ || handle.generation == 0) return nullptr;
        occupant& found = at(handle.slot, handle.generation);
        return found.generation == handle.generation && found.epoch == handle.epoch ? &found : nullptr;
    }
    /// Oldest first.
    void for_each_occupant(std::size_t slot, auto visit) const {
        for (std::uint32_t step = 1; step <= depth; ++step)
            if (const occupant& each = at(slot, state(slot).generation + step); each.generation != 0) visit(each);
    }

private:
    static constexpr std::size_t page_size = 16;
    struct page {
        slot_state states[page_size];
        occupant occupants[depth][page_size]; // neighbouring slots age together, so they share cache lines
    };
    std::vector<std::unique_ptr<page>> pages_;
    std::size_t size_ = 0;
};

struct refusal {
    resolve_status status{};
    text_id call{}, file{}, used_by{};
    unsigned line = 0;
    tick at = 0;
    handle_parts handle;
    std::optional<occupant> asked_for;
    std::uint64_t frame = 0;
    std::size_t occupied = 0, capacity = 0;

    void mark_texts(auto mark) const {
        mark(call), mark(file), mark(used_by);
        if (asked_for) asked_for->mark_texts(mark);
    }
};

/// The latest rejections, and totals for each call site and pass.
struct refusal_log {
    static constexpr std::size_t max_sites = 256, max_recent = 256, max_passes_of_a_line = 32;
    struct site {
        refusal first, latest;
        std::uint64_t count = 0, when_nearly_full = 0;
        bool mixed_passes = false;
    };

    /// A site that keeps one handle for long outlasts the slot's history, so it remembers the identity itself.
    void add(refusal& refused) {
        if (recent.size() != max_recent) recent.reserve(max_recent);
        if (site* const total = site_of(refused)) {
            if (!refused.asked_for && refused.handle == total->latest.handle)
                refused.asked_for = total->latest.asked_for;
            total->latest = refused;
            ++total->count;
            if (std::uint64_t{refused.occupied} * 10 >= std::uint64_t{refused.capacity} * 9) ++total->when_nearly_full;
        } else {
            ++unlisted;
        }
        if (recent.size() != max_recent) recent.push_back(refused);
        else recent[oldest++ % max_recent] = refused;
    }
    /// Oldest first.
    void for_each_recent(auto visit) const {
        for (std::size_t index = 0; index != recent.size(); ++index) visit(recent[(oldest + index) % max_recent]);
    }

    std::vector<site> sites;
    std::vector<refusal> recent;
    std::size_t oldest = 0;
    std::uint64_t unlisted = 0;

private:
    /// Labels that differ from frame to frame must not crowd other lines out of the table.
    site* site_of(const refusal& refused) {
        std::size_t passes = 0;
        for (site& known : sites) {
            const refusal& first = known.first;
            if (first.line != refused.line || first.file != refused.file || first.call != refused.call ||
                first.status != refused.status)
                continue;
            if (first.used_by == refused.used_by) return &known;
            if (++passes == max_passes_of_a_line) return known.mixed_passes = true, &known;
        }
        return sites.size() != max_sites ? &sites.emplace_back(site{refused, refused}) : nullptr;
    }
};

struct records {
    struct frame_record {
        frame_sample sample;
        tick began_at = 1;
    };
    static constexpr std::size_t max_frames = 64;
    static constexpr std::uint32_t overdue_turns = 600;

    [[nodiscard]] frame_record& frame_now() noexcept { return frames[turn % max_frames]; }
    /// The last `count` frames or fewer, oldest first.
    [[nodiscard]] std::vector<frame_record> last_frames(std::size_t count) const {
        std::vector<frame_record> last;
        for (std::uint64_t each = turn < count ? 0 : turn - count + 1; each <= turn; ++each)
            last.push_back(frames[each % max_frames]);
        return last;
    }
    GENREG_HOT void tidy() noexcept {
        texts.tidy(history.size() / 4, [this](auto mark) {
            for (std::size_t slot = 0; slot != history.size(); ++slot)
                history.for_each_occupant(slot, [&](const occupant& each) { each.mark_texts(mark); });
            for (const refusal_log::site& each : log.sites) each.first.mark_texts(mark), each.latest.mark_texts(mark);
            for (const refusal& each : log.recent) each.mark_texts(mark);
        });
    }

    [[nodiscard]] ending ending_of(const occupant& gone) const {
        return {gone.cause, texts[gone.ended_file], gone.ended_line, texts[gone.ended_by_pass], gone.ended_in};
    }
    [[nodiscard]] rejection spell_out(const refusal& refused) const {
        rejection whole{refused.status,
                        texts[refused.call],
                        texts[refused.file],
                        refused.line,
                        refused.handle.text(),
                        {},
                        texts[refused.used_by],
                        refused.frame,
                        refused.occupied,
                        refused.capacity,
                        {},
                        {}};
        if (!refused.asked_for) return whole;
        if (refused.asked_for->created_by != text_id::lost) whole.created_by = texts[refused.asked_for->created_by];
        whole.name = texts[refused.asked_for->name];
        if (refused.asked_for->ended_at != 0) whole.ended = ending_of(*refused.asked_for);
        return whole;
    }
    [[nodiscard]] report spell_out(const registry_stats& stats) const {
        report whole;
        for (const refusal_log::site& each : log.sites)
            whole.sites.push_back(
                {spell_out(each.first), spell_out(each.latest), each.count, each.when_nearly_full, each.mixed_passes});
        detail::sort_by(whole.sites, [](const site_total& a, const site_total& b) {
            if (a.count != b.count) return a.count > b.count;
            return a.first.frame != b.first.frame ? a.first.frame < b.first.frame : a.first.line < b.first.line;
        });
        log.for_each_recent([&](const refusal& each) { whole.recent.push_back(spell_out(each)); });
        for (const frame_record& each : last_frames(max_frames)) whole.frames.push_back(each.sample);
        for (std::uint32_t slot = 0; slot != history.size(); ++slot) list_slot(slot, whole);
        whole.destroyed = destroyed;
        whole.normal_rejections = normal_rejections;
        whole.unlisted_rejections = log.unlisted;
        whole.stats = stats;
        add_findings(whole, seen);
        return whole;
    }

    slot_history history;
    tick clock = 1;
    std::uint64_t turn = 0, destroyed = 0, normal_rejections = 0;
    pace seen;
    text_table texts;
    refusal_log log;
    std::array<frame_record, max_frames> frames{};

private:
    void list_slot(std::uint32_t slot, report& whole) const {
        const slot_history::slot_state& state = history.state(slot);
        const occupant& now = history.latest(slot);
        const auto described = [&] {
            return live_lease{slot, now.generation, texts[now.created_by], now.made_in, texts[now.name]};
        };
        const bool is_live_lease = now.generation != 0 && !now.is_transient && now.ended_at == 0;
        if (is_live_lease) whole.live_leases.push_back(described());
        const std::uint32_t turns = static_cast<std::uint32_t>(turn) - state.since_turn;
        if ((state.pins != 0 || (is_live_lease && !state.has_object)) && turns >= overdue_turns)
            whole.overdue.push_back({described(), state.pins != 0, turns});
    }
};

} // namespace genreg::detail

#endif
