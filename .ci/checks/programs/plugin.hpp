// What the host and the plugin share.
#pragma once

#include <genreg/concurrent.hpp>
#include <genreg/diagnostics.hpp>
#include <genreg/timeline.hpp>

struct material;
using textures_type = genreg::concurrent_registry<int, genreg::no_deleter, genreg::diagnosed<>>;
using materials_type = genreg::generational_registry<material>;
struct material {
    genreg::unique_lease<textures_type> albedo;
    genreg::pinned<int> upload;
};

struct plugin_calls {
    textures_type* (*make_registry)();
    void (*destroy_registry)(textures_type*);
    genreg::lease<int> (*acquire)(textures_type&);
    /// Leaves every kind of holder and record in the host's objects. It is their first use.
    void (*leave_things)(textures_type&, materials_type&, genreg::timeline&);
};
