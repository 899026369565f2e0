// Calls everything in the core header. With an argument, it makes that mistake.
#include <genreg/generational_registry.hpp>

namespace {

struct texture {
    int width;
    ~texture() { width = 0; } // NOLINT(modernize-use-equals-default)
};

template <class Registry> std::size_t use(std::string_view mistake) {
    Registry textures({.reserve = 2, .max_slots = 8});
    texture external{1};
    textures.begin_frame(7);
    const typename Registry::lease_type leases[] = {textures.acquire(2), textures.try_acquire(3),
                                                    textures.acquire_pending()};
    const typename Registry::frame_handle_type handles[] = {
        textures.create(4), textures.try_create(5), textures.import(leases[0]), textures.import_external(external)};
    textures.emplace(leases[2], 6);
    std::size_t sum = textures.resolve_each(handles, [](auto /*handle*/, texture& found) { ++found.width; });
    for (auto [lease, object] : textures.leases())
        sum += std::hash<decltype(lease)>{}(lease) != 0 && object.width != 0 ? 1U : 0U;

    if (mistake == "frame") textures.begin_frame(3);
    while (mistake == "full") static_cast<void>(textures.acquire(0));

    textures.release(handles[0]);
    textures.defer_release(leases[1]);
    sum += textures.drain().released + (textures.resolve(leases[1]) ? 100 : 0);
    if constexpr (requires { textures.collect(7); }) textures.collect(7), textures.collect_all();
    textures.clear();
    textures.reserve(8);
    textures.shrink_to_fit();
    textures.begin_epoch();
    return sum + textures.size() + textures.stats().waiting;
}

} // namespace

int main(int argc, char** argv) {
    const std::string_view mistake = argc > 1 ? argv[1] : "";
    return use<genreg::generational_registry<texture>>(mistake) + use<genreg::fenced_registry<texture>>(mistake) == 8
               ? 0
               : 1;
}
