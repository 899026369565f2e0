// with_genreg.cpp, written with the least of EnTT that will do: two bare storages.
#include <entt/entity/storage.hpp>

struct texture {
    int width;
};

int main() {
    entt::storage<entt::entity> handles;
    entt::storage<texture> textures;
    const auto handle = handles.generate();
    textures.emplace(handle, texture{64});
    const int width = textures.contains(handle) ? textures.get(handle).width : 0;
    textures.erase(handle);
    handles.erase(handle);
    return width == 64 ? 0 : 1;
}
