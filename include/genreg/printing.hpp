// Statuses and handles as text: to_string, operator<<, and std::format where the library has it.
#ifndef GENREG_PRINTING_HPP
#define GENREG_PRINTING_HPP

#include "generational_registry.hpp"

#include <cstdint>
#include <cstdio>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <version>

#ifdef __cpp_lib_format
#include <format>
#endif

namespace genreg {
namespace detail {

/// std::to_string brings a GNU unique symbol, with which a plugin never unloads.
inline std::string decimal_text(std::uint64_t value) {
    char digits[24];
    std::snprintf(digits, sizeof digits, "%llu", static_cast<unsigned long long>(value));
    return digits;
}

/// A handle of any type and layout.
struct handle_parts {
    std::uint32_t slot = 0, generation = 0, epoch = 0;
    std::optional<std::uint64_t> frame;

    template <class Handle> static handle_parts of(Handle handle) noexcept {
        handle_parts parts{handle.slot(), handle.generation(), handle.epoch(), {}};
        if constexpr (requires { handle.frame(); }) parts.frame = handle.frame();
        return parts;
    }
    [[nodiscard]] std::string text() const {
        const std::string kind = frame ? "frame_handle(" : "lease(";
        if ((slot | generation | epoch) == 0) return kind + "null)";
        return kind + (frame ? "frame " + decimal_text(*frame) + ", " : "") + "slot " + decimal_text(slot) +
               ", generation " + decimal_text(generation) + ", epoch " + decimal_text(epoch) + ")";
    }
    bool operator==(const handle_parts&) const = default;
};

} // namespace detail

/// For example "lease(slot 3, generation 2, epoch 1)".
template <class T, class Layout> [[nodiscard]] std::string to_string(lease<T, Layout> handle) {
    return detail::handle_parts::of(handle).text();
}

/// For example "frame_handle(frame 41, slot 0, generation 1, epoch 1)".
template <class T, class Layout> [[nodiscard]] std::string to_string(frame_handle<T, Layout> handle) {
    return detail::handle_parts::of(handle).text();
}

inline std::ostream& operator<<(std::ostream& out, resolve_status status) { return out << genreg::to_string(status); }
template <class T, class Layout> std::ostream& operator<<(std::ostream& out, lease<T, Layout> handle) {
    return out << genreg::to_string(handle);
}
template <class T, class Layout> std::ostream& operator<<(std::ostream& out, frame_handle<T, Layout> handle) {
    return out << genreg::to_string(handle);
}

#ifdef __cpp_lib_format
namespace detail {

/// Takes a string's format specifications, such as a width.
struct text_formatter : std::formatter<std::string_view> {
    auto format(const auto& value, auto& context) const {
        return std::formatter<std::string_view>::format(genreg::to_string(value), context);
    }
};

} // namespace detail
#endif

} // namespace genreg

#ifdef __cpp_lib_format
template <> struct std::formatter<genreg::resolve_status> : genreg::detail::text_formatter {};
template <class T, class Layout> struct std::formatter<genreg::lease<T, Layout>> : genreg::detail::text_formatter {};
template <class T, class Layout>
struct std::formatter<genreg::frame_handle<T, Layout>> : genreg::detail::text_formatter {};
#endif

#endif
