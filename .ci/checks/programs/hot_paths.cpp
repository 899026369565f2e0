// One function for each hot path, for comparing the code that they compile to.
#include <genreg/generational_registry.hpp>

struct texture {
    ~texture();
    int width;
};
using registry = genreg::fenced_registry<texture>;

extern "C" {
std::size_t size_of() { return sizeof(registry) * 1000 + sizeof(genreg::generational_registry<texture>); }
const texture* resolve(registry& textures, registry::frame_handle_type handle) {
    return textures.resolve(handle).get();
}
std::uint64_t acquire(registry& textures) { return textures.acquire(1).to_bits(); }
bool release(registry& textures, registry::lease_type handle) { return static_cast<bool>(textures.release(handle)); }
void defer(registry& textures, registry::lease_type handle) { textures.defer_release(handle); }
void frame(registry& textures, std::uint64_t id) { textures.begin_frame(id), textures.collect(id - 2); }
void plain_frame(genreg::generational_registry<texture>& textures) {
    textures.release(textures.create(1)), textures.begin_frame();
}
}
