#include "plugin.hpp"

namespace {

void leave_things(textures_type& textures, materials_type& materials, genreg::timeline& uploads) {
    const genreg::pass_scope pass("the plugin's pass");
    const auto albedo = textures.acquire(1), gone = textures.acquire(2);
    genreg::set_name(textures, albedo, "the plugin's name");
    static_cast<void>(materials.acquire(material{{textures, albedo}, textures.pin(albedo)}));
    uploads.keep(textures.pin(albedo), 1);
    uploads.keep(genreg::unique_lease(textures, textures.acquire(3)), 1);
    textures.release(gone);
    textures.defer_release(gone);
    for ([[maybe_unused]] const auto each : textures.leases()) continue;
}

} // namespace

extern "C" [[gnu::visibility("default")]] void get_calls(plugin_calls& calls) {
    calls = {[] { return new textures_type; }, [](textures_type* unused) { delete unused; },
             [](textures_type& textures) { return textures.acquire(0); }, leave_things};
}
