// What the tests of diagnostics share.
#pragma once

#include "../support/fixture.hpp"

#include <genreg/diagnostics.hpp>

#include <algorithm>

namespace diagnostics {

using genreg::finding_kind;
using noting_traits = traits_with<genreg::default_layout, noting_deleter>;
template <class Kind> using watched = fixture<Kind, genreg::diagnosed<noting_traits>>;
template <class Kind> using strict = fixture<Kind, genreg::diagnosed_strictly<noting_traits>>;

static_assert(std::is_same_v<watched<plain>::lease, fixture<plain>::lease>);
static_assert(std::is_same_v<watched<plain>::frame_handle, fixture<plain>::frame_handle>);

auto in_pass(const std::string& label, auto work) {
    const genreg::pass_scope pass(label);
    return work();
}

std::vector<finding_kind> kinds_found(const auto& registry) {
    std::vector<finding_kind> kinds;
    for (const genreg::finding& each : genreg::diagnose(registry).findings) kinds.push_back(each.kind);
    return kinds;
}

} // namespace diagnostics
