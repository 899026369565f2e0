// Draws the summary as SVG: a bar from 1x to each mean, and a line from the worst cell to the best.
#include "report.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>

namespace bench {
namespace {

constexpr int width = 860, row_height = 24, top = 62;

double position(double ratio) { return 480 + 72 * std::log2(std::clamp(ratio, 0.25, 16.0)); }

void text(std::ostream& out, double x, int y, const char* anchor, const auto&... parts) {
    out << "<text x='" << x << "' y='" << y << "' text-anchor='" << anchor << "'>";
    (out << ... << parts) << "</text>\n";
}

void stroke(std::ostream& out, double x1, int y1, double x2, int y2, const char* colour, int thickness) {
    out << "<path d='M" << x1 << ' ' << y1 << 'L' << x2 << ' ' << y2 << "' stroke='" << colour << "' stroke-width='"
        << thickness << "'/>\n";
}

} // namespace

void write_chart(std::ostream& out, const std::vector<summary>& summaries) {
    const int bottom = top + row_height * static_cast<int>(summaries.size());
    out << std::setprecision(3) << "<svg xmlns='http://www.w3.org/2000/svg' width='" << width << "' height='"
        << bottom + 30
        << "' font-family='sans-serif' font-size='13' fill='#222'>\n<rect width='100%' height='100%' fill='white'/>\n";
    text(out, width / 2.0, 22, "middle", "Speed as a multiple of the fastest peer, in one run");
    text(out, width / 2.0, 42, "middle", "Bar: geometric mean. Line: worst to best cell, cut off at 16x.");
    for (const double ratio : {0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0}) {
        stroke(out, position(ratio), top - 4, position(ratio), bottom, ratio == 1.0 ? "#222" : "#ddd", 1);
        text(out, position(ratio), bottom + 18, "middle", ratio, "x");
    }
    int y = top + row_height / 2;
    for (const summary& each : summaries) {
        stroke(out, position(1), y, position(each.mean), y, each.mean >= 1 ? "#5b9bd5" : "#e9a03b", 16);
        stroke(out, position(each.worst), y, position(each.best), y, "#222", 1);
        text(out, 324, y + 4, "end", each.name);
        text(out, width - 24, y + 4, "end", std::round(each.mean * 100) / 100, "x");
        y += row_height;
    }
    out << "</svg>\n";
}

} // namespace bench
