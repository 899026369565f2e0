#include "plugin.hpp"

#include "../support/catch.hpp"

TEST_CASE("a registry can be shared with a DLL") {
    shared_registry assets({.epoch = 1U});
    const auto old = assets.acquire("from the host");
    CHECK(assets.status(plugin_own_lease(2)) == genreg::resolve_status::wrong_epoch);

    const auto made = plugin_replace(assets, old);
    CHECK(assets.status(old) == genreg::resolve_status::released);
    CHECK(*assets.resolve(made) == "from the DLL");
    assets.clear();
    CHECK(assets.collect_all() == 1002);
}
