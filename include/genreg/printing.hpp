// Statuses and handles as text: to_string, operator<<, and std::format where the library has it.
#ifndef GENREG_PRINTING_HPP
#define GENREG_PRINTING_HPP

#include "generational_registry.hpp"

#include <ostream>
#include <string>
#include <string_view>
#include <version>

#ifdef __cpp_lib_format
#include <format>
#endif

namespace genreg {
namespace detail {

std::string parts_text(auto handle) {
    return "slot " + std::to_string(handle.slot()) + ", generation " + std::to_string(handle.generation()) +
           ", epoch " + std::to_string(handle.epoch());
}

} // namespace detail

/// For example "lease(slot 3, generation 2, epoch 1)".
template <class T, class Layout> [[nodiscard]] std::string to_string(lease<T, Layout> handle) {
    return handle ? "lease(" + detail::parts_text(handle) + ")" : "lease(null)";
}

/// For example "frame_handle(frame 41, slot 0, generation 1, epoch 1)".
template <class T, class Layout> [[nodiscard]] std::string to_string(frame_handle<T, Layout> handle) {
    if (!handle) return "frame_handle(null)";
    return "frame_handle(frame " + std::to_string(handle.frame()) + ", " + detail::parts_text(handle) + ")";
}

inline std::ostream& operator<<(std::ostream& out, resolve_status status) { return out << to_string(status); }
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
