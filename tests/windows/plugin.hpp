// What the host and the DLL share. <windows.h> comes first, with all its macros.
#pragma once

#ifdef _WIN32
#include <windows.h>
#endif

#include <genreg/concurrent.hpp>
#include <genreg/diagnostics.hpp>
#include <genreg/unique_lease.hpp>

#if defined(_WIN32) && defined(plugin_EXPORTS)
#define PLUGIN_API __declspec(dllexport)
#else
#define PLUGIN_API
#endif

using shared_registry = genreg::concurrent_registry<std::string>;

/// Releases `old`, and acquires enough to make the registry grow. Returns the last lease.
PLUGIN_API shared_registry::lease_type plugin_replace(shared_registry& assets, shared_registry::lease_type old);
/// A lease from a registry of the DLL's own, with the given epoch.
PLUGIN_API shared_registry::lease_type plugin_own_lease(std::uint32_t epoch);
