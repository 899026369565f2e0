// Start here: the six stories that genreg exists for.
#include "support/catch.hpp"

#include <string>

using genreg::resolve_status;
using registry = genreg::generational_registry<std::string>;

TEST_CASE("a handle resolves in the frame that made it") {
    registry textures;
    textures.begin_frame(41);
    const auto color = textures.create("ColorA");

    CHECK(color.frame() == 41);
    CHECK(color.slot() == 0);
    CHECK(color.generation() == 1);
    REQUIRE(textures.resolve(color).status() == resolve_status::resolved);
    CHECK(*textures.resolve(color) == "ColorA");
}

TEST_CASE("last frame's handle cannot read this frame's texture") {
    registry textures;
    textures.begin_frame(41);
    const auto color = textures.create("ColorA");

    textures.begin_frame(42);
    CHECK(textures.resolve(color).status() == resolve_status::wrong_frame);
    CHECK(textures.resolve(color).get() == nullptr);

    REQUIRE(textures.create("Velocity").slot() == 0);
    CHECK(textures.resolve(color).status() == resolve_status::wrong_frame);
    CHECK(textures.resolve(color).get() == nullptr);
}

TEST_CASE("a handle cannot read its slot's next occupant") {
    registry textures;
    const auto depth = textures.create("DepthB");
    CHECK(depth.slot() == 0);
    CHECK(depth.generation() == 1);
    CHECK(textures.release(depth));
    CHECK(textures.resolve(depth).status() == resolve_status::released);

    const auto velocity = textures.create("VelocityC");
    CHECK(velocity.slot() == 0);
    CHECK(velocity.generation() == 2);

    const auto before = textures.stats();
    CHECK(textures.resolve(depth).status() == resolve_status::reused_slot);
    CHECK(textures.resolve(depth).get() == nullptr);
    CHECK(textures.stats() == before);
    CHECK(textures.size() == 1);
    REQUIRE(textures.resolve(velocity));
    CHECK(*textures.resolve(velocity) == "VelocityC");
}

TEST_CASE("a queued release that matches frees its slot") {
    registry chunks;
    const auto terrain = chunks.acquire("terrain-a");
    chunks.defer_release(terrain);

    const auto drained = chunks.drain();
    CHECK(drained.released == 1);
    CHECK(drained.stale == 0);
    CHECK(chunks.empty());
    CHECK(chunks.acquire("next").slot() == terrain.slot());
}

TEST_CASE("a queued release cannot free a reused slot") {
    registry chunks;
    const auto terrain = chunks.acquire("terrain-a");
    chunks.defer_release(terrain);
    CHECK(chunks.release(terrain));

    const auto arena = chunks.acquire("boss-arena");
    CHECK(arena.slot() == terrain.slot());
    CHECK(arena.generation() == terrain.generation() + 1);

    const auto drained = chunks.drain();
    CHECK(drained.released == 0);
    CHECK(drained.stale == 1);
    CHECK(chunks.size() == 1);
    REQUIRE(chunks.resolve(arena));
    CHECK(*chunks.resolve(arena) == "boss-arena");
}

TEST_CASE("a lease forged four generations ahead releases nothing") {
    registry chunks;
    const auto real = chunks.acquire("terrain-a");
    const auto forged = registry::lease_type::from_parts(real.slot(), real.generation() + 4, real.epoch());

    CHECK(chunks.release(forged).status() == resolve_status::reused_slot);
    chunks.defer_release(forged);
    CHECK(chunks.drain() == genreg::drain_result{.released = 0, .stale = 1});
    CHECK(chunks.resolve(real));
}
