// Compiler hints for the optional headers. The core has its own, and takes them away again.
#ifndef GENREG_DETAIL_HINTS_HPP
#define GENREG_DETAIL_HINTS_HPP

#include "../generational_registry.hpp"

// GENREG_RARE keeps a rare path out of its caller. GENREG_HOT is for the steps of a hot call: left to itself, g++
// passes their results through memory, and stalls on reading them.
#if defined(__GNUC__) || defined(__clang__)
#define GENREG_HOT [[gnu::always_inline]] inline
#define GENREG_HOT_LAMBDA __attribute__((always_inline))
#define GENREG_RARE [[gnu::noinline]]
#else
#define GENREG_HOT __forceinline
#define GENREG_HOT_LAMBDA
#define GENREG_RARE __declspec(noinline)
#endif

namespace genreg::detail {

/// Keeps a rare path out of its caller's code.
template <class Result = void> GENREG_RARE Result out_of_line(auto work) { return work(); }

/// Takes a cache line from whichever core read it last, ahead of a write.
GENREG_HOT void prefetch_to_write([[maybe_unused]] const void* address) noexcept {
#if (defined(__GNUC__) || defined(__clang__)) && defined(__x86_64__)
    __asm__ volatile("prefetchw (%0)" : : "r"(address)); // without -march, the builtin would fetch it only to read
#elif defined(__GNUC__) || defined(__clang__)
    __builtin_prefetch(address, 1);
#endif
}

} // namespace genreg::detail

#endif
