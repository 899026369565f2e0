// A registry of named textures that notes what it destroys.
#pragma once

#include "catch.hpp"
#include "kinds.hpp"

#include <functional>
#include <string>
#include <vector>

using status = genreg::resolve_status;
using names = std::vector<std::string>;

struct texture {
    explicit texture(std::string called, const std::function<void()>& while_constructing = {})
        : name(std::move(called)) {
        if (while_constructing) while_constructing();
    }
    std::string name;
};

struct destruction_log {
    names destroyed;
    std::function<void(texture&)> on_destroy;
};

struct noting_deleter {
    destruction_log* log = nullptr;
    void operator()(texture& dying) const {
        log->destroyed.push_back(dying.name);
        if (log->on_destroy) log->on_destroy(dying);
    }
};

template <class Kind, class Traits = traits_with<genreg::default_layout, noting_deleter>>
struct fixture : destruction_log {
    using registry = typename Kind::template registry<texture, Traits>;
    using lease = typename registry::lease_type;
    using frame_handle = typename registry::frame_handle_type;

    explicit fixture(std::size_t max_slots = SIZE_MAX) : textures({.max_slots = max_slots, .deleter = {this}}) {}
    fixture(const fixture&) = delete;
    fixture& operator=(const fixture&) = delete;
    ~fixture() { on_destroy = nullptr; } // the test's own variables have gone by now

    /// The name of the texture that a handle resolves to, or its status in brackets.
    [[nodiscard]] std::string at(auto handle) const {
        const auto found = textures.resolve(handle);
        return found ? found->name : "(" + std::string(to_string(found.status())) + ")";
    }

    registry textures;
};

/// The message of the exception that `call` must throw.
template <class Error> std::string message_of(auto call) {
    try {
        call();
    } catch (const Error& error) {
        return error.what();
    }
    return "nothing was thrown";
}

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }
