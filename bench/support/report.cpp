#include "report.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <map>
#include <optional>
#include <sstream>

namespace bench {
namespace {

bool is_ours(const std::string& contender) { return contender.starts_with("genreg"); }
bool is_peer(const std::string& contender) { return !is_ours(contender) && !contender.starts_with('('); }

void add_once(std::vector<std::string>& names, const std::string& name) {
    if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
}

std::string figure(std::optional<double> value, const char* unit = "") {
    if (!value) return "";
    std::ostringstream text;
    text << std::fixed << std::setprecision(*value < 10 ? 2 : (*value < 100 ? 1 : 0)) << *value << unit;
    return text.str();
}

std::optional<double> geometric_mean(const std::vector<double>& values) {
    if (values.empty()) return {};
    double logarithms = 0;
    for (const double value : values) logarithms += std::log(value);
    return std::exp(logarithms / static_cast<double>(values.size()));
}

/// Prints Markdown whose columns also line up in a terminal. The first row is the heading.
void print_rows(std::ostream& out, const std::vector<std::vector<std::string>>& rows) {
    std::vector<std::size_t> widths(rows.front().size(), 3);
    for (const auto& row : rows)
        for (std::size_t column = 0; column != row.size(); ++column)
            widths[column] = std::max(widths[column], row[column].size());
    for (const auto& row : rows) {
        for (std::size_t column = 0; column != widths.size(); ++column)
            out << "| " << (column == 0 ? std::left : std::right) << std::setw(static_cast<int>(widths[column]))
                << (column < row.size() ? row[column] : "") << ' ';
        out << "|\n";
        if (&row != &rows.front()) continue;
        for (std::size_t column = 0; column != widths.size(); ++column)
            out << '|' << std::string(widths[column] + 1, '-') << (column == 0 ? '-' : ':');
        out << "|\n";
    }
}

} // namespace

struct ratio_reporter::table {
    std::string workload;
    std::vector<std::string> cells, contenders;
    std::map<std::pair<std::string, std::string>, double> medians;

    [[nodiscard]] std::optional<double> time(const std::string& cell, const std::string& contender) const {
        const auto found = medians.find({cell, contender});
        return found != medians.end() ? std::optional(found->second) : std::nullopt;
    }

    /// How many times faster `ours` is than the fastest contender that `against` accepts.
    [[nodiscard]] std::optional<double> ratio(const std::string& cell, const std::string& ours, auto against) const {
        std::optional<double> lowest;
        for (const std::string& other : contenders) {
            const auto theirs = time(cell, other), mine = time(cell, ours);
            if (theirs && mine && against(other)) lowest = std::min(lowest.value_or(HUGE_VAL), *theirs / *mine);
        }
        return lowest;
    }
    [[nodiscard]] std::vector<double> ratios(const std::string& ours, auto against) const {
        std::vector<double> all;
        for (const std::string& cell : cells)
            if (const auto each = ratio(cell, ours, against)) all.push_back(*each);
        return all;
    }

    void print(std::ostream& out) const {
        std::vector<std::string> rated;
        for (const std::string& each : contenders)
            if (is_ours(each) && !ratios(each, is_peer).empty()) rated.push_back(each);

        std::vector<std::vector<std::string>> rows{{"ns each"}};
        rows[0].insert(rows[0].end(), contenders.begin(), contenders.end());
        for (const std::string& ours : rated) rows[0].push_back(ours + " speed");
        for (const std::string& cell : cells) {
            auto& row = rows.emplace_back(1, cell);
            for (const std::string& each : contenders) row.push_back(figure(time(cell, each)));
            for (const std::string& ours : rated) row.push_back(figure(ratio(cell, ours, is_peer), "x"));
        }
        for (const std::string& ours : rated) {
            auto& row = rows.emplace_back(1, "mean speed of " + ours + " against");
            for (const std::string& each : contenders)
                row.push_back(
                    figure(geometric_mean(
                               ratios(ours, [&](const std::string& other) { return other == each && !is_ours(each); })),
                           "x"));
        }
        out << "\n### " << workload << "\n\n";
        print_rows(out, rows);
    }
};

void ratio_reporter::ReportRuns(const std::vector<Run>& runs) {
    for (const Run& run : runs) {
        if (run.run_type != Run::RT_Iteration) continue;
        const std::string& name = run.run_name.function_name;
        for (const auto& [row, counter] : run.counters) {
            const samples of{name.substr(0, name.find('|')), row.substr(3), name.substr(name.rfind('|') + 1), {}};
            const auto found = std::find_if(samples_.begin(), samples_.end(), [&](const samples& known) {
                return known.workload == of.workload && known.cell == of.cell && known.contender == of.contender;
            });
            (found != samples_.end() ? *found : samples_.emplace_back(of)).nanoseconds.push_back(counter.value);
        }
    }
}

std::vector<ratio_reporter::table> ratio_reporter::tables() const {
    std::vector<table> all;
    for (samples each : samples_) {
        auto found =
            std::find_if(all.begin(), all.end(), [&](const table& known) { return known.workload == each.workload; });
        table& into = found != all.end() ? *found : all.emplace_back();
        into.workload = each.workload;
        add_once(into.cells, each.cell);
        add_once(into.contenders, each.contender);
        std::sort(each.nanoseconds.begin(), each.nanoseconds.end());
        into.medians[{each.cell, each.contender}] = each.nanoseconds[each.nanoseconds.size() / 2];
    }
    return all;
}

std::vector<summary> ratio_reporter::summaries() const {
    std::vector<summary> all;
    for (const table& each : tables()) {
        for (const std::string& ours : each.contenders) {
            const std::vector<double> ratios = each.ratios(ours, is_peer);
            const auto mean = geometric_mean(ratios);
            if (!is_ours(ours) || !mean) continue;
            const auto [worst, best] = std::minmax_element(ratios.begin(), ratios.end());
            const std::string variant = ours == "genreg" ? "" : "," + ours.substr(ours.find(' '));
            all.push_back({each.workload + variant, *mean, *worst, *best});
        }
    }
    return all;
}

void ratio_reporter::print(std::ostream& out) const {
    for (const table& each : tables()) each.print(out);
    std::vector<std::vector<std::string>> rows{{"speed against the fastest peer", "mean", "worst cell", "best cell"}};
    for (const summary& each : summaries())
        rows.push_back({each.name, figure(each.mean, "x"), figure(each.worst, "x"), figure(each.best, "x")});
    if (rows.size() == 1) return;
    out << "\n### Summary\n\n";
    print_rows(out, rows);
}

} // namespace bench
