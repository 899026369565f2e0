// std::bit_cast, which the oldest standard library that the tests run on does not have.
#pragma once

#include <cstring>

template <class To, class From> To same_bits(const From& from) {
    static_assert(sizeof(To) == sizeof(From));
    To to{};
    std::memcpy(static_cast<void*>(&to), &from, sizeof to);
    return to;
}
