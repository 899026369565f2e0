// The two bugs that genreg refuses: last frame's handle, and a release command that came too late.
#include <genreg/generational_registry.hpp>

#include <iostream>
#include <string>

int main() {
    genreg::generational_registry<std::string> textures;

    textures.begin_frame(41);
    const auto color = textures.create("color");
    std::cout << "frame 41: " << *textures.resolve(color) << '\n';

    textures.begin_frame(42);
    const auto velocity = textures.create("velocity"); // takes the slot that color had
    std::cout << "frame 42: slot " << color.slot() << " holds " << *textures.resolve(velocity)
              << ", and last frame's handle is " << to_string(textures.resolve(color).status()) << '\n';

    const auto terrain = textures.acquire("terrain");
    textures.defer_release(terrain);                   // queued for the end of the frame,
    textures.release(terrain);                         // then released early,
    const auto arena = textures.acquire("boss-arena"); // and the slot goes to something else
    const auto drained = textures.drain();
    std::cout << "drain: released " << drained.released << ", stale " << drained.stale << ", and "
              << *textures.resolve(arena) << " is still there\n";
}
