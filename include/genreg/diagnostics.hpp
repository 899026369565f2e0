// From a rejected handle to the line that kept it, and to the line that released it.
//
//     genreg::fenced_registry<texture, texture_deleter, genreg::diagnosed<>> textures;
//     const genreg::pass_scope pass("outline");
//     std::cout << genreg::diagnose(textures);
#ifndef GENREG_DIAGNOSTICS_HPP
#define GENREG_DIAGNOSTICS_HPP

#include "generational_registry.hpp"

#include "diagnostics/lifetimes.hpp"
#include "diagnostics/pass_scope.hpp"
#include "diagnostics/recorder.hpp"
#include "diagnostics/report.hpp"
#include "printing.hpp"

#include <ostream>
#include <string>
#include <string_view>
#include <type_traits>

namespace genreg {

/// Traits that switch diagnostics on. Handle types, call sites and the observer of `Traits` stay as they are.
template <class Traits = default_traits, on_wrong_frame Policy = on_wrong_frame::record> struct diagnosed : Traits {
    using observer = detail::recorder<typename Traits::observer, Policy>;
};

/// The same, but `wrong_frame` prints both passes and the call site, and aborts.
template <class Traits = default_traits> using diagnosed_strictly = diagnosed<Traits, on_wrong_frame::abort>;

namespace detail {

template <class Traits>
concept is_diagnosed = requires(typename Traits::observer& observer) { observer.set_name(handle_parts{}, ""); };

} // namespace detail

/// Names an object in reports and pictures. The text is copied, and cut to 512 bytes. Without diagnostics, or
/// for a handle that the registry does not know, it does nothing.
template <class T, class Traits, class Handle>
    requires std::is_same_v<Handle, lease<T, typename Traits::layout>> ||
             std::is_same_v<Handle, frame_handle<T, typename Traits::layout>>
void set_name([[maybe_unused]] generational_registry<T, Traits>& registry, [[maybe_unused]] Handle handle,
              [[maybe_unused]] std::string_view text) noexcept {
    if constexpr (detail::is_diagnosed<Traits>) registry.observer().set_name(detail::handle_parts::of(handle), text);
}

/// What the registry has seen so far. It may be called wherever `stats()` may.
template <class T, class Traits> [[nodiscard]] report diagnose(const generational_registry<T, Traits>& registry) {
    static_assert(detail::is_diagnosed<Traits>, "diagnose needs a registry whose traits are genreg::diagnosed<>");
    const registry_stats stats = registry.stats();
    return registry.observer().read_records([&](const detail::records& all) { return all.spell_out(stats); });
}

/// Writes one self-contained SVG of the last 8 frames. It may be called wherever `stats()` may.
template <class T, class Traits>
void draw_lifetimes(std::ostream& out, const generational_registry<T, Traits>& registry) {
    static_assert(detail::is_diagnosed<Traits>, "draw_lifetimes needs a registry whose traits are genreg::diagnosed<>");
    const std::string svg = registry.observer().read_records(
        [](const detail::records& all) { return detail::lifetime_picture(all).draw(); });
    out.write(svg.data(), static_cast<std::streamsize>(svg.size()));
}

} // namespace genreg

#endif
