// A user's text: bounded as it comes in, and harmless as it goes out. Include <genreg/diagnostics.hpp>.
#ifndef GENREG_DIAGNOSTICS_TEXT_HPP
#define GENREG_DIAGNOSTICS_TEXT_HPP

#include "../generational_registry.hpp"

#include <cstddef>
#include <cstdio>
#include <string>
#include <string_view>

namespace genreg::detail {

constexpr std::size_t longest_label = 512; // a report has a copy for each lease

constexpr bool continues_a_character(char byte) noexcept { return (static_cast<unsigned char>(byte) & 0xc0) == 0x80; }

/// Cuts longer text between two UTF-8 characters, and ends it with "...".
inline std::string shortened(std::string_view text, std::size_t limit) {
    if (text.size() <= limit) return std::string(text);
    std::size_t end = limit - smaller(limit, 3);
    while (end != 0 && end + 6 > limit && continues_a_character(text[end])) --end;
    return std::string(text.substr(0, end)) + "...";
}

struct utf8_character {
    char32_t code;
    std::size_t length; // 0 where the text is not UTF-8
};
constexpr utf8_character first_character(std::string_view text) noexcept {
    const auto lead = static_cast<unsigned char>(text[0]);
    const auto length = static_cast<std::size_t>(std::countl_one(lead));
    if (length == 0) return {lead, 1};
    if (length == 1 || length > 4 || length > text.size()) return {lead, 0};
    char32_t code = lead & (0x7fU >> length);
    for (std::size_t index = 1; index != length; ++index) {
        if (!continues_a_character(text[index])) return {lead, 0};
        code = code << 6 | (static_cast<unsigned char>(text[index]) & 0x3fU);
    }
    const bool too_long = code < (length == 2 ? 0x80U : length == 3 ? 0x800U : 0x10000U);
    if (too_long || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff)) return {lead, 0};
    return {code, length};
}

/// Control codes, what breaks or turns round a line, what hides text, and what XML forbids.
constexpr bool is_unsafe_character(char32_t code) noexcept {
    const auto within = [code](char32_t first, char32_t last) { return code >= first && code <= last; };
    return code < 0x20 || within(0x7f, 0x9f) || code == 0x61c || code == 0x200b || within(0x200e, 0x200f) ||
           within(0x2028, 0x202e) || within(0x2060, 0x206f) || code == 0xfeff || within(0xfff9, 0xfffb) ||
           within(0xfffe, 0xffff) || within(0xe0000, 0xe007f);
}

/// Valid UTF-8 on one line, which no terminal takes for a command. Each of `also` gets a backslash.
inline std::string harmless_text(std::string_view text, std::string_view also = {}) {
    std::string result;
    while (!text.empty()) {
        const auto [code, length] = first_character(text);
        if (length == 0 || is_unsafe_character(code)) {
            char escape[16];
            if (length <= 1) std::snprintf(escape, sizeof escape, "\\x%02x", static_cast<unsigned>(code));
            else std::snprintf(escape, sizeof escape, "\\u{%04x}", static_cast<unsigned>(code));
            result += escape;
        } else {
            if (also.find(text[0]) < also.size()) result += '\\';
            result += text.substr(0, length);
        }
        text.remove_prefix(larger(length, 1));
    }
    return result;
}

inline std::string in_quotes(std::string_view text) { return '"' + harmless_text(text, "\"\\") + '"'; }

} // namespace genreg::detail

#endif
