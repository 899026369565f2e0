// Plays a program of bytes on a registry, and writes down everything that a caller could observe. The
// real registry and the reference must write the same.
#pragma once

#include "../support/kinds.hpp"
#include "reference.hpp"

#include <genreg/timeline.hpp>

#include <array>
#include <functional>
#include <span>

namespace model {

/// A program is pairs of bytes: one of these, and its argument.
enum operation : std::uint8_t {
    // Constructors and deleters may do these too.
    acquire,
    create,
    acquire_pending,
    emplace,
    import,
    import_external,
    release_lease,
    release_frame_handle,
    defer_lease,
    defer_frame_handle,
    forge,
    pin,
    unpin,
    shrink_to_fit,
    throw_from_constructor,
    // The sweeps, and what only makes sense between them.
    drain,
    begin_frame,
    collect,
    collect_all,
    clear,
    begin_epoch,
    reserve,
    operation_count
};

using program = std::span<const std::uint8_t>;
using trace = std::vector<std::uint64_t>;

struct object {
    object(std::uint64_t identity, const std::function<void()>& while_constructing, std::uint8_t last_wish)
        : id(identity), when_destroyed(last_wish) {
        while_constructing();
    }
    std::uint64_t id;
    std::uint8_t when_destroyed;
};

struct deleter {
    std::function<void(object&)> call;
    void operator()(object& dying) const { call(dying); }
};

template <class Registry, class Timeline, class Kind> class player {
    static constexpr bool is_fenced = Kind::is_fenced;
    using lease = typename Registry::lease_type;
    using frame_handle = typename Registry::frame_handle_type;

public:
    explicit player(const auto& options) : registry_(with_deleter(options)) {}

    trace play(program bytes) {
        for (std::size_t index = 0; index + 1 < bytes.size(); index += 2) {
            budget_ = 8;
            run(static_cast<operation>(bytes[index] % operation_count), bytes[index + 1]);
            look_at_everything();
        }
        run(begin_epoch, 0);
        note(constructed_ - destroyed_);
        return std::move(trace_);
    }

private:
    auto with_deleter(auto options) {
        if constexpr (std::is_same_v<decltype(options.deleter), deleter>) {
            options.deleter.call = [this](object& dying) {
                note(dying.id);
                ++destroyed_;
                reenter(dying.when_destroyed);
            };
        }
        return options;
    }

    /// Small arguments ask for nothing, so that most objects are quiet.
    void reenter(std::uint8_t wish) {
        if (wish < 160 || budget_ == 0) return;
        --budget_;
        run(static_cast<operation>(wish % drain), static_cast<std::uint8_t>(wish * 7 + budget_));
        note(registry_.size());
    }

    void run(operation what, std::uint8_t argument) {
        try {
            if (what < drain) run_anywhere(what, argument);
            else run_sweep(what, argument);
        } catch (const std::logic_error&) {
            note(999);
        }
    }

    void run_anywhere(operation what, std::uint8_t argument) {
        const std::function<void()> constructing = [&] {
            if (argument % 3 == 0) reenter(argument);
            if (what == throw_from_constructor) throw std::domain_error("constructor");
            ++constructed_;
        };
        const std::uint64_t id = ++next_id_;
        switch (what == throw_from_constructor ? std::array{acquire, create, emplace}[argument / 3U % 3U] : what) {
        case acquire: return keep(registry_.try_acquire(id, constructing, argument));
        case create: return keep(registry_.try_create(id, constructing, argument));
        case acquire_pending:
            return keep(argument % 2 == 0 ? registry_.acquire_pending() : registry_.try_acquire_pending());
        case emplace: return note_result(registry_.emplace(recent(leases_, argument), id, constructing, argument));
        case import: return keep(registry_.import(recent(leases_, argument)));
        case import_external: return keep(registry_.import_external(externals_[argument % 2U]));
        case release_lease: return note(registry_.release(recent(leases_, argument)).status());
        case release_frame_handle: return note(registry_.release(recent(frame_handles_, argument)).status());
        case defer_lease: return defer(recent(leases_, argument));
        case defer_frame_handle: return defer(recent(frame_handles_, argument));
        case pin:
            return argument % 2 == 0 ? keep_pin(recent(leases_, argument / 2), argument / 16U)
                                     : keep_pin(recent(frame_handles_, argument / 2), argument / 16U);
        case unpin: return note(pins_.collect(argument % 16U), pins_.size());
        case shrink_to_fit: return registry_.shrink_to_fit();
        default:
            return forge_near(argument % 2 == 0 ? parts_of(recent(leases_, argument / 2))
                                                : parts_of(recent(frame_handles_, argument / 2)),
                              argument / 16U);
        }
    }

    void run_sweep(operation what, std::uint8_t argument) {
        if (what == drain) {
            const auto result = registry_.drain();
            note(result.released, result.stale);
        } else if (what == begin_frame) {
            const auto result = registry_.begin_frame(registry_.frame() + (argument + 1U) % 4U);
            note(result.released, result.stale, result.expired);
        } else if (what == clear && argument < 128) {
            registry_.clear();
        } else if (what == begin_epoch && argument < 64) {
            pins_.collect(UINT64_MAX);
            may_pin_ = false;
            registry_.begin_epoch(registry_.epoch() + argument % 2U);
            may_pin_ = true;
        } else if (what == reserve) {
            registry_.reserve(argument);
        }
        if constexpr (is_fenced) {
            if (what == collect) note(registry_.collect(registry_.frame() + 1 - (argument + 1U) % 5U));
            if (what == collect_all) note(registry_.collect_all());
        }
    }

    void keep_pin([[maybe_unused]] auto handle, [[maybe_unused]] std::uint64_t until) {
        if constexpr (is_fenced) {
            if (!may_pin_) return;
            auto held = registry_.pin(handle);
            note(held.status(), held ? held->id : 0);
            pins_.keep(std::move(held), until);
        }
    }
    /// A lane sets slots aside ahead of their use, so there a forged command may name one.
    template <class Handle> void defer(Handle handle) {
        const bool is_ahead = std::is_same_v<Kind, concurrent> && handle.slot() >= registry_.stats().slots;
        registry_.defer_release(is_ahead ? Handle{} : handle);
    }

    static std::array<std::uint64_t, 3> parts_of(auto handle) {
        return {handle.slot(), handle.generation(), handle.epoch()};
    }
    void forge_near(std::array<std::uint64_t, 3> parts, unsigned change) {
        if (change % 8 < 3) parts[change % 8] += change < 8 ? 1 : UINT64_MAX;
        keep(lease::from_parts(parts[0], parts[1], parts[2]));
        keep(frame_handle::from_parts(registry_.frame() + (change == 3 ? 1 : 0), parts[0], parts[1], parts[2]));
    }

    void look_at_everything() {
        const genreg::registry_stats stats = registry_.stats();
        note(registry_.size(), registry_.frame(), registry_.completed_frame(), registry_.epoch(), stats.queued,
             stats.waiting, stats.retired, stats.slots, stats.ignored_collects, stats.occupied);
        for (std::size_t age = 0; age != std::min<std::size_t>(leases_.size(), 8); ++age)
            note_result(registry_.resolve(recent(leases_, age)));
        for (std::size_t age = 0; age != std::min<std::size_t>(frame_handles_.size(), 8); ++age)
            note_result(registry_.resolve(recent(frame_handles_, age)));
        for (auto [handle, each] : registry_.leases()) note(handle.to_bits(), each.id);
    }

    template <class Handle> static Handle recent(const std::vector<Handle>& all, std::size_t age) {
        return all.empty() ? Handle{} : all[all.size() - 1 - age % std::min<std::size_t>(all.size(), 8)];
    }
    void keep(lease handle) { note(handle.to_bits()), leases_.push_back(handle); }
    void keep(frame_handle handle) {
        note(handle.slot(), handle.generation(), handle.epoch()), frame_handles_.push_back(handle);
    }
    void note_result(auto result) { note(result.status(), result ? result->id : 0, result.took_arguments()); }
    void note(auto... values) { (trace_.push_back(static_cast<std::uint64_t>(values)), ...); }

    trace trace_;
    std::vector<lease> leases_;
    std::vector<frame_handle> frame_handles_;
    std::array<object, 2> externals_{object(UINT64_MAX, [] {}, 0), object(UINT64_MAX - 1, [] {}, 0)};
    std::uint64_t next_id_ = 0, constructed_ = 0, destroyed_ = 0;
    int budget_ = 0;
    bool may_pin_ = true;
    Registry registry_;
    Timeline pins_;
};

template <class Kind, class Layout, class Deleter> struct reference_traits : traits_with<Layout, Deleter> {
    static constexpr bool fenced = Kind::is_fenced;
    static constexpr std::size_t batch = std::is_same_v<Kind, concurrent> ? 256 : 1;
};

/// Whether the real registry does what the reference does.
template <class Kind, class Layout, class Deleter = deleter>
bool agrees(program bytes, std::size_t reserved = 0, std::size_t max_slots = SIZE_MAX) {
    using real = typename Kind::template registry<object, traits_with<Layout, Deleter>>;
    using traits = reference_traits<Kind, Layout, Deleter>;
    const trace expected = player<reference_registry<object, traits>, reference_timeline, Kind>(
                               genreg::registry_options<traits>{0, max_slots, 1U})
                               .play(bytes);
    const bool leaks = std::is_same_v<Deleter, deleter> && expected.back() != 0;
    return !leaks &&
           player<real, genreg::timeline, Kind>(typename real::options{reserved, max_slots, 1U}).play(bytes) ==
               expected;
}

using tiny_layout = genreg::handle_layout<1, 2, 0>;

/// The first byte picks the registry and its options.
inline bool agrees_on_any_registry(program bytes) {
    if (bytes.empty()) return true;
    using small_layout = genreg::handle_layout<4, 3, 1>;
    static constexpr std::array all{&agrees<plain, genreg::default_layout>,
                                    &agrees<plain, small_layout>,
                                    &agrees<plain, small_layout, genreg::no_deleter>,
                                    &agrees<fenced, genreg::default_layout>,
                                    &agrees<fenced, small_layout>,
                                    &agrees<concurrent, genreg::default_layout>,
                                    &agrees<concurrent, small_layout>};
    const std::size_t choice = bytes[0];
    return all[choice % all.size()](bytes.subspan(1), choice / 8 % 4 * 3, choice < 128 ? SIZE_MAX : choice / 16 - 5);
}

} // namespace model
