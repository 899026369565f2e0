#include "plugin.hpp"

shared_registry::lease_type plugin_replace(shared_registry& assets, shared_registry::lease_type old) {
    assets.release(old);
    for (int index = 0; index != 1000; ++index) static_cast<void>(assets.acquire("filler"));
    return assets.acquire("from the DLL");
}

shared_registry::lease_type plugin_own_lease(std::uint32_t epoch) {
    return shared_registry({.epoch = epoch}).acquire("the DLL's own");
}
