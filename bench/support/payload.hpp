// The objects that every contender holds, and the work that every contender does on them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

namespace bench {

/// Destructors add their object's value here, so that a benchmark can check which ones ran.
inline std::uint64_t destroyed_sum = 0;

template <std::size_t Bytes> struct plain_object {
    static constexpr bool has_destructor = false;
    explicit plain_object(std::uint64_t value) { words.fill(value); }
    [[nodiscard]] std::uint64_t value() const { return words.front(); }
    static std::string name() { return std::to_string(Bytes) + " B"; }
    std::array<std::uint64_t, Bytes / 8> words;
};

template <std::size_t Bytes> struct owning_object : plain_object<Bytes> {
    static constexpr bool has_destructor = true;
    using plain_object<Bytes>::plain_object;
    owning_object(const owning_object&) = default;
    owning_object& operator=(const owning_object&) = default;
    ~owning_object() { destroyed_sum += this->value(); }
    static std::string name() { return std::to_string(Bytes) + " B with destructor"; }
};

/// Stands for building a draw's sort key: about 30 instructions that read both ends of the object.
template <class Object> std::uint64_t sort_key(const Object& object, std::uint64_t mesh) {
    std::uint64_t key = object.words.front() ^ mesh;
    key = (key ^ key >> 31) * 0x7fb5d329728ea185;
    key = (key ^ key >> 27) * 0x81dadef4bc2dd44d;
    key += object.words.back();
    key = (key ^ key >> 33) * 0x9e3779b97f4a7c15;
    key = (key ^ key >> 29) * 0xbf58476d1ce4e5b9;
    key ^= key << 13;
    key ^= key >> 7;
    return key ^ key << 17;
}

} // namespace bench
