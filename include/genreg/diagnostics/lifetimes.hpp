// Draws the records as SVG: a row for each slot, and a bar for each occupant. Include <genreg/diagnostics.hpp>.
#ifndef GENREG_DIAGNOSTICS_LIFETIMES_HPP
#define GENREG_DIAGNOSTICS_LIFETIMES_HPP

#include "../generational_registry.hpp"

#include "records.hpp"
#include "text.hpp"

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace genreg::detail {

/// Whole pixels, and no stream, so that no locale has a say. Every text is escaped here.
class svg_writer {
public:
    void rectangle(int left, int top, int width, int height, const char* style, std::string_view tip = {}) {
        out_ += "<rect" + number("x", left) + number("y", top) + number("width", width) + number("height", height) +
                ' ' + style + '>' + title(tip) + "</rect>\n";
    }
    void text(int left, int baseline, std::string_view words, const char* style = "") {
        out_ += "<text" + number("x", left) + number("y", baseline) + ' ' + style + '>' + escaped(words) + "</text>\n";
    }
    /// A line from a point on one bar, down to `lane`, along it, and back up to another point.
    void tie(int from, int to, int top, int lane, const char* style) {
        out_ += "<path d='M" + pixels(from) + ' ' + pixels(top) + 'V' + pixels(lane) + 'H' + pixels(to) +
                "' fill='none' " + style + "/>\n";
    }
    void dot(int x, int y, const char* style, std::string_view tip) {
        out_ += "<circle" + number("cx", x) + number("cy", y) + " r='4' " + style + '>' + title(tip) + "</circle>\n";
    }
    /// It has a background of its own, so it reads the same on a light page and a dark one.
    [[nodiscard]] std::string document(int width, int height) const {
        return "<svg xmlns='http://www.w3.org/2000/svg'" + number("width", width) + number("height", height) +
               " viewBox='0 0 " + pixels(width) + ' ' + pixels(height) +
               "' font-family='sans-serif' font-size='11' fill='#1f2328'>\n" +
               "<rect width='100%' height='100%' rx='6' fill='#ffffff'/>\n" + out_ + "</svg>\n";
    }

private:
    static std::string pixels(int value) { return decimal_text(value < 0 ? 0U : static_cast<unsigned>(value)); }
    static std::string number(const char* name, int value) {
        return ' ' + std::string(name) + "='" + pixels(value) + '\'';
    }
    static std::string title(std::string_view tip) { return tip.empty() ? "" : "<title>" + escaped(tip) + "</title>"; }
    static std::string escaped(std::string_view words) {
        std::string result;
        for (const char each : harmless_text(words)) {
            if (each == '<') result += "&lt;";
            else if (each == '>') result += "&gt;";
            else if (each == '&') result += "&amp;";
            else if (each == '"') result += "&quot;";
            else if (each == '\'') result += "&apos;";
            else result += each;
        }
        return result;
    }
    std::string out_;
};

class lifetime_picture {
public:
    explicit lifetime_picture(const records& of) : of_(of), frames_(of.last_frames(slot_history::depth)) {
        // Frame 0 often only loads, and ends at once.
        if (frames_.size() > 1 && frames_[1].began_at - frames_[0].began_at <= 2) frames_.erase(frames_.begin());
        of.log.for_each_recent([this](const refusal& each) {
            if (!is_before(each.at, frames_.front().began_at)) refusals_.push_back(&each);
        });
    }

    [[nodiscard]] std::string draw() {
        draw_heading();
        std::vector<std::uint32_t> rows = choose_slots();
        const std::size_t shown = rows.size();
        if (!refusals_of(no_slot).empty()) rows.emplace_back() = no_slot;
        for (const std::uint32_t slot : rows) draw_row(slot);
        const std::size_t unmarked = refusals_.size() - marked_;
        svg_.text(margin, y_ + 18,
                  counted(shown, "slot") + " drawn, " + decimal_text(taken_ - shown) + " left out" +
                      (unmarked != 0 ? ", with " + counted(unmarked, "rejection") : ""),
                  quiet);
        return svg_.document(right + margin, y_ + 30);
    }

private:
    static constexpr int margin = 12, gutter = 76, left = 184, right = 1000, bar_height = 28, lane_height = 24;
    static constexpr std::size_t most_rows = 24, most_lanes = 4;
    static constexpr std::uint32_t no_slot = UINT32_MAX;
    static constexpr const char *live = "fill='#a8d1f5' stroke='#ffffff'", *waiting = "fill='#f6d78b' stroke='#ffffff'",
                                *idle = "fill='#d3ecd0' stroke='#ffffff'", *pin = "fill='#7a4fc4'",
                                *rejected = "fill='#c81e2b'", *quiet = "fill='#59636e'";

    /// Frames are of one width, and a frame's events are evenly spaced. Anything earlier is at the left edge.
    [[nodiscard]] int x_of(tick time) const {
        if (time == 0) return right;
        const auto count = static_cast<std::int64_t>(frames_.size());
        for (std::size_t index = frames_.size(); index-- != 0;) {
            const tick first = frames_[index].began_at;
            if (is_before(time, first)) continue;
            // The last tick of a finished frame is the begin_frame that closes it.
            const tick length =
                index + 1 != frames_.size() ? frames_[index + 1].began_at - 1 - first : of_.clock + 1 - first;
            const std::int64_t within = std::int64_t{time - first} * (right - left) / (length != 0 ? length : 1);
            return left + static_cast<int>((static_cast<std::int64_t>(index) * (right - left) + within) / count);
        }
        return left;
    }
    /// An occupant without an object is never destroyed, so its bar ends with its identity.
    [[nodiscard]] tick last_seen(std::uint32_t slot, const occupant& each) const {
        const slot_history::slot_state& state = of_.history.state(slot);
        const bool is_there = each.generation == state.generation && (state.has_object || state.pins != 0);
        return each.gone_at != 0 || is_there ? each.gone_at : each.ended_at;
    }
    [[nodiscard]] bool is_visible(std::uint32_t slot, const occupant& each) const {
        return x_of(last_seen(slot, each)) > left;
    }

    [[nodiscard]] std::uint32_t row_of(const refusal& each) const {
        const bool own =
            each.asked_for || (each.handle.slot < of_.history.size() && each.status != resolve_status::wrong_epoch &&
                               each.status != resolve_status::invalid_slot);
        return own ? each.handle.slot : no_slot;
    }
    [[nodiscard]] std::vector<const refusal*> refusals_of(std::uint32_t slot) const {
        std::vector<const refusal*> found = refusals_;
        std::erase_if(found, [&](const refusal* each) { return row_of(*each) != slot; });
        return found;
    }

    /// Rejections matter most, then pins, names, and slots on which something happened.
    std::vector<std::uint32_t> choose_slots() {
        std::vector<int> weights(of_.history.size());
        std::vector<std::uint32_t> chosen;
        for (const refusal* each : refusals_)
            if (row_of(*each) != no_slot) weights[each->handle.slot] = 16;
        for (std::uint32_t slot = 0; slot != weights.size(); ++slot) {
            of_.history.for_each_occupant(slot, [&](const occupant& each) {
                if (!is_visible(slot, each)) return;
                const bool changed = x_of(each.made_at) > left || each.ended_at != 0;
                weights[slot] |=
                    1 | (changed ? 2 : 0) | (each.name != text_id::none ? 4 : 0) | (each.pinned_at != 0 ? 8 : 0);
            });
            taken_ += of_.history.state(slot).generation != 0;
            if (weights[slot] != 0) chosen.push_back(slot);
        }
        detail::sort_by(chosen, [&](std::uint32_t a, std::uint32_t b) {
            return weights[a] != weights[b] ? weights[a] > weights[b] : a < b;
        });
        chosen.resize(smaller(chosen.size(), most_rows));
        detail::sort_by(chosen, [](std::uint32_t a, std::uint32_t b) { return a < b; });
        return chosen;
    }

    void draw_heading() {
        int x = gutter;
        const auto key = [&](const char* style, std::string_view meaning) {
            svg_.rectangle(x, 12, 14, 12, style);
            svg_.text(x + 19, 22, meaning);
            x += 44 + static_cast<int>(meaning.size()) * 6;
        };
        key(live, "live"), key(waiting, "waiting for its fence"), key(idle, "idle in a pool"), key(pin, "pinned");
        svg_.dot(x + 7, 18, rejected, {});
        svg_.text(x + 19, 22, "a rejection, tied to the identity that it asked for");
        svg_.text(gutter + 4, y_ - 7, "earlier", quiet);
        for (const records::frame_record& each : frames_)
            svg_.text(x_of(each.began_at) + 4, y_ - 7, "frame " + shortened(decimal_text(each.sample.frame), 9), quiet);
    }

    /// The rejections of one identity in one pass share a lane under the slot's bars.
    void draw_row(std::uint32_t slot) {
        std::vector<std::vector<const refusal*>> lanes;
        for (const refusal* each : refusals_of(slot)) {
            const auto same = std::find_if(lanes.begin(), lanes.end(), [&](const auto& lane) {
                return lane[0]->handle == each->handle && lane[0]->used_by == each->used_by;
            });
            (same != lanes.end() ? *same : lanes.emplace_back()).push_back(each);
        }
        lanes.erase(lanes.begin(), lanes.end() - static_cast<std::ptrdiff_t>(smaller(lanes.size(), most_lanes)));

        const int top = y_ + 5, height = bar_height + 10 + lane_height * static_cast<int>(lanes.size());
        svg_.rectangle(margin, y_, right - margin, 1, "fill='#d1d9e0'");
        for (const records::frame_record& each : frames_)
            svg_.rectangle(x_of(each.began_at), y_, 1, height, "fill='#e6eaef'");
        svg_.text(margin, top + 18, slot != no_slot ? "slot " + decimal_text(slot) : "no slot");
        if (slot != no_slot)
            of_.history.for_each_occupant(slot, [&](const occupant& each) {
                if (is_visible(slot, each)) draw_occupant(each, last_seen(slot, each), top);
            });
        for (std::size_t index = 0; index != lanes.size(); ++index)
            draw_refusals(slot, lanes[index], top, top + bar_height + 8 + lane_height * static_cast<int>(index));
        y_ += height;
    }

    void draw_occupant(const occupant& each, tick gone_at, int top) {
        const int made = x_of(each.made_at), ended = x_of(each.ended_at), gone = x_of(gone_at);
        const int let_go = std::clamp(each.was_kept ? x_of(each.let_go_at) : ended, ended, gone > ended ? gone : ended);
        const auto span = [&](int from, int to, const char* style, const char* state) {
            if (to > from) svg_.rectangle(from, top, to - from, bar_height, style, state + (": " + describe(each)));
        };
        span(made, ended > made + 2 || ended == left ? ended : made + 2, live, "live");
        span(ended, let_go, idle, "idle in a pool");
        span(let_go, gone, waiting, "waiting for its fence");
        if (const int from = x_of(each.pinned_at), to = x_of(each.unpinned_at); each.pinned_at != 0 && to > left)
            svg_.rectangle(from, top + bar_height - 3, to > from + 2 ? to - from : 2, 5, pin,
                           "pinned: " + describe(each));
        label(each, made, gone, top);
    }
    void label(const occupant& each, int from, int to, int top) {
        const auto room = static_cast<std::size_t>(to - from < 8 ? 0 : (to - from - 4) * 2 / 13); // in characters
        const std::string generation = '#' + decimal_text(each.generation), &name = of_.texts[each.name];
        if (room < generation.size()) return;
        const std::size_t name_room = room - generation.size();
        svg_.text(from + 3, top + 11,
                  generation + (name_room > 4 ? ' ' + shortened(harmless_text(name), name_room - 1) : ""));
        if (room > 3)
            svg_.text(from + 3, top + 23, shortened(harmless_text(of_.texts[each.created_by]), room),
                      "font-size='10' fill='#424a53'");
    }
    [[nodiscard]] std::string describe(const occupant& each) const {
        return (each.name != text_id::none ? in_quotes(of_.texts[each.name]) + ", " : "") + "generation " +
               decimal_text(each.generation) + ", created in " + pass_text(of_.texts[each.created_by]) + " in frame " +
               decimal_text(each.made_in) + (each.ended_at != 0 ? ", " + ending_text(of_.ending_of(each)) : "");
    }

    void draw_refusals(std::uint32_t slot, const std::vector<const refusal*>& same, int top, int lane) {
        const refusal& last = *same.back();
        int from = gutter + 8;
        if (last.asked_for && x_of(last.asked_for->ended_at) > left) {
            from = (x_of(last.asked_for->made_at) + x_of(last.asked_for->ended_at)) / 2;
        } else if (last.asked_for && gutter_of_ != slot) { // it ended before the first frame that is drawn
            gutter_of_ = slot;
            svg_.rectangle(gutter, top, left - gutter - 6, bar_height, live, describe(*last.asked_for));
            label(*last.asked_for, gutter, left - 6, top);
        }
        if (last.asked_for)
            svg_.tie(from, x_of(last.at), top + bar_height, lane, "stroke='#c81e2b' stroke-width='1.5'");
        for (const refusal* each : same)
            svg_.dot(x_of(each->at), lane, rejected, genreg::to_string(of_.spell_out(*each)));
        marked_ += same.size();

        const rejection told = of_.spell_out(last);
        std::string words = std::string(genreg::to_string(told.status)) + " in " +
                            pass_text(shortened(told.used_by, 32)) + ", asking for #" +
                            decimal_text(last.handle.generation);
        if (last.handle.frame) words += " of frame " + decimal_text(*last.handle.frame);
        if (told.ended && told.status != resolve_status::wrong_frame) words += ", " + ending_text(*told.ended);
        svg_.text(right - 4, lane + 16, shortened(words, 140), "fill='#c81e2b' text-anchor='end'");
    }

    const records& of_;
    std::vector<records::frame_record> frames_;
    std::vector<const refusal*> refusals_;
    svg_writer svg_;
    int y_ = 52;
    std::size_t taken_ = 0, marked_ = 0;
    std::uint32_t gutter_of_ = no_slot;
};

} // namespace genreg::detail

#endif
