// The file whose compile time is compared with those beside it.
#include <genreg/generational_registry.hpp>

struct texture {
    int width;
};

int main() {
    genreg::generational_registry<texture> textures;
    const auto handle = textures.acquire(64);
    const int width = textures.resolve(handle) ? textures.resolve(handle)->width : 0;
    textures.release(handle);
    return width == 64 ? 0 : 1;
}
