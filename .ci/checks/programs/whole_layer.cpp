// Uses every optional header, beside names that an engine may have too.
#include <genreg/concurrent.hpp>
#include <genreg/diagnostics.hpp>
#include <genreg/registry_group.hpp>
#include <genreg/side_table.hpp>
#include <genreg/transient_pool.hpp>

#include <sstream>

namespace engine {

// The library must call none of these, and the engine's own calls must find nothing else.
#define ENGINE_FUNCTION(name)                                                                                          \
    template <class... Anything> constexpr int name(Anything&... /*arguments*/) { return 1; }
ENGINE_FUNCTION(walk)
ENGINE_FUNCTION(fail)
ENGINE_FUNCTION(smaller)
ENGINE_FUNCTION(addressof)
ENGINE_FUNCTION(exchange)
ENGINE_FUNCTION(forward)
ENGINE_FUNCTION(hash_bits)
ENGINE_FUNCTION(construct_from)
template <class Vector, class Matrix> constexpr int project(Vector& /*point*/, Matrix& /*camera*/) { return 1; }
template <class Anything> int to_string(const Anything& /*value*/) = delete;

struct texture {
    int width;
    void operator&() const = delete;
    void operator,(int) const = delete;
};
struct draw {
    genreg::lease<texture> albedo;
};
struct size {
    int width;
    bool operator==(const size&) const = default;
};
struct size_hash {
    std::size_t operator()(size of) const { return static_cast<std::size_t>(of.width); }
};

template <class Registry, bool Diagnosed> bool use() {
    Registry textures;
    genreg::timeline uploads;
    genreg::registry_group resources(textures, uploads);
    genreg::transient_pool<Registry, size, size_hash> targets(textures, genreg::reuse::after_fence, 0);
    genreg::side_table<Registry, texture> states(textures);
    const genreg::pass_scope pass("everything");
    const draw draws[] = {{textures.acquire(1)}};
    genreg::set_name(textures, draws[0].albedo, "albedo");
    states.try_emplace(draws[0].albedo, 2);
    std::size_t count = textures.resolve_each(draws, [](const draw& /*item*/, texture& /*albedo*/) {}, &draw::albedo);
    for (int frame = 1; frame != 5; ++frame) {
        resources.begin_frame(static_cast<std::uint64_t>(frame));
        resources.collect(resources.frame() - 1);
        const auto target = targets.create({frame}, [](size of) { return texture{of.width}; });
        uploads.keep(textures.pin(target), 9);
        uploads.keep(genreg::unique_lease(textures, textures.acquire(3)), 8);
        uploads.keep(frame, 7);
        targets.release(target);
        textures.defer_release(target);
    }
    for (const auto each : textures.leases()) count += states.find(each.first) != nullptr ? 1U : 0U;
    for (const auto each : states) count += states.erase(each.first) ? 1U : 0U;
    std::ostringstream out;
    out << draws[0].albedo << textures.status(draws[0].albedo);
    if constexpr (Diagnosed) {
        out << genreg::diagnose(textures);
        genreg::draw_lifetimes(out, textures);
    }
    resources.settle();
    resources.begin_epoch();
    textures.shrink_to_fit();
    return count == 2 && states.prune() == 0 && textures.stats().slots_taken() != 0 &&
           project(textures, draws[0].albedo) + walk(draws[0].albedo, textures, pass, pass, pass) == 2;
}

} // namespace engine

int main() {
    using engine::texture;
    return engine::use<genreg::fenced_registry<texture>, false>() &&
                   engine::use<genreg::concurrent_registry<texture, genreg::no_deleter, genreg::diagnosed_strictly<>>,
                               true>()
               ? 0
               : 1;
}
