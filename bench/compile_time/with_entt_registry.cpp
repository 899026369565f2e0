// with_genreg.cpp, written with EnTT's registry.
#include <entt/entity/registry.hpp>

struct texture {
    int width;
};

int main() {
    entt::registry textures;
    const auto handle = textures.create();
    textures.emplace<texture>(handle, texture{64});
    const int width = textures.valid(handle) ? textures.get<texture>(handle).width : 0;
    textures.destroy(handle);
    return width == 64 ? 0 : 1;
}
