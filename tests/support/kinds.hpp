// The three kinds of registry, as parameters of a test.
#pragma once

#include <genreg/concurrent.hpp>

struct plain {
    static constexpr bool is_fenced = false;
    template <class T, class Traits = genreg::default_traits> using registry = genreg::generational_registry<T, Traits>;
};
struct fenced {
    static constexpr bool is_fenced = true;
    template <class T, class Traits = genreg::default_traits>
    using registry = genreg::fenced_registry<T, typename Traits::deleter, Traits>;
};
struct concurrent {
    static constexpr bool is_fenced = true;
    template <class T, class Traits = genreg::default_traits>
    using registry = genreg::concurrent_registry<T, typename Traits::deleter, Traits>;
};

template <class Layout, class Deleter = genreg::no_deleter> struct traits_with : genreg::default_traits {
    using layout = Layout;
    using deleter = Deleter;
};

/// Lets whatever waits for a fence go, so that one test serves every kind.
template <class Registry> void settle(Registry& registry) {
    if constexpr (requires { registry.collect_all(); }) registry.collect_all();
}
