// An allocator that counts, and that can be told to fail its n-th call, or blocks above a size.
#pragma once

#include "kinds.hpp"

#include <memory>
#include <new>

struct allocations {
    std::size_t calls = 0, bytes = 0;
    std::size_t failing_call = SIZE_MAX, largest = SIZE_MAX;
};

template <class E> struct counting_allocator {
    using value_type = E;
    counting_allocator(allocations* into = nullptr) : counts(into) {}
    template <class Other> counting_allocator(const counting_allocator<Other>& other) : counts(other.counts) {}

    E* allocate(std::size_t count) {
        if (counts->calls++ == counts->failing_call || count * sizeof(E) > counts->largest) throw std::bad_alloc();
        counts->bytes += count * sizeof(E);
        return std::allocator<E>().allocate(count);
    }
    void deallocate(E* first, std::size_t count) {
        counts->bytes -= count * sizeof(E);
        std::allocator<E>().deallocate(first, count);
    }
    bool operator==(const counting_allocator&) const = default;

    allocations* counts;
};

struct counting_traits : genreg::default_traits {
    using allocator = counting_allocator<std::byte>;
};
