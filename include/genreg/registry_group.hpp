// Runs frames for several registries, and shuts them down in the right order.
#ifndef GENREG_REGISTRY_GROUP_HPP
#define GENREG_REGISTRY_GROUP_HPP

#include "generational_registry.hpp"

#include "detail/door.hpp"
#include "timeline.hpp"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <vector>

namespace genreg {

/// Refers to registries of any kind, and to timelines. Name what is depended on first: each call works from
/// the last member to the first, as C++ destroys members. A call has the threading rules of the members' own.
class registry_group {
public:
    template <class... Members>
        requires(sizeof...(Members) != 0 && (!std::is_same_v<std::remove_const_t<Members>, registry_group> && ...))
    explicit registry_group(Members&... members) {
        (add(members), ...);
    }

    /// A bad id is std::invalid_argument. That, or a lack of memory, changes no member.
    frame_result begin_frame(std::uint64_t id) {
        for (const auto& each : registries_) each->prepare_frame(id);
        frame_result total;
        for (const auto& each : registries_) {
            const frame_result one = each->begin_frame(id);
            total = {total.released + one.released, total.stale + one.stale, total.expired + one.expired};
        }
        return total;
    }
    drain_result drain() noexcept {
        drain_result total;
        for (const auto& each : registries_) {
            const drain_result one = each->drain();
            total = {total.released + one.released, total.stale + one.stale};
        }
        return total;
    }
    /// Leaves the timelines alone: each has a counter of its own.
    std::size_t collect(std::uint64_t completed) noexcept {
        std::size_t destroyed = 0;
        for (const auto& each : registries_) destroyed += each->collect(completed);
        return destroyed;
    }
    /// For an idle device. Empties the timelines and destroys all that waits, again and again until neither
    /// leaves anything more. Returns how many objects the fenced registries destroyed.
    std::size_t collect_all() noexcept {
        for (std::size_t destroyed = 0;;) {
            std::size_t dropped = 0, more = 0;
            for (timeline* const each : timelines_) dropped += each->collect_all();
            for (const auto& each : registries_) more += each->collect_all();
            if (dropped + more == 0) return destroyed;
            destroyed += more;
        }
    }
    /// For shutdown: `collect_all`, and also drains and ends the transients. A lease that is live after this has an
    /// owner that is live, or is a leak.
    void settle() noexcept {
        for (std::size_t ended = 1; ended != 0;) {
            collect_all();
            ended = drain().released;
            for (const auto& each : registries_) ended += each->end_transients();
        }
    }
    void clear() noexcept {
        for (const auto& each : registries_) each->clear();
    }
    /// For device loss. Every object goes before any epoch changes, so one may hold a pin on another.
    void begin_epoch() noexcept {
        for (timeline* const each : timelines_) each->collect_all();
        clear();
        collect_all();
        for (const auto& each : registries_) each->begin_epoch();
    }

    /// The first registry's frame.
    [[nodiscard]] std::uint64_t frame() const noexcept { return registries_.empty() ? 0 : registries_.back()->frame(); }

private:
    // The members' types are hidden, so that a group can be a class's member without spelling them out.
    struct member {
        virtual ~member() = default;
        virtual void prepare_frame(std::uint64_t id) = 0;
        virtual frame_result begin_frame(std::uint64_t id) = 0;
        virtual drain_result drain() noexcept = 0;
        virtual std::size_t collect(std::uint64_t completed) noexcept = 0;
        virtual std::size_t collect_all() noexcept = 0;
        virtual std::size_t end_transients() noexcept = 0;
        virtual void clear() noexcept = 0;
        virtual void begin_epoch() noexcept = 0;
        [[nodiscard]] virtual std::uint64_t frame() const noexcept = 0;
    };
    template <class T, class Traits> struct member_of final : member {
        explicit member_of(generational_registry<T, Traits>& of) noexcept : registry(of) {}
        void prepare_frame(std::uint64_t id) override { detail::door::prepare_frame(registry, id); }
        frame_result begin_frame(std::uint64_t id) override { return registry.begin_frame(id); }
        drain_result drain() noexcept override { return registry.drain(); }
        std::size_t collect([[maybe_unused]] std::uint64_t completed) noexcept override {
            if constexpr (Traits::fenced) return registry.collect(completed);
            else return 0;
        }
        std::size_t collect_all() noexcept override {
            if constexpr (Traits::fenced) return registry.collect_all();
            else return 0;
        }
        std::size_t end_transients() noexcept override { return detail::door::end_transients(registry); }
        void clear() noexcept override { registry.clear(); }
        void begin_epoch() noexcept override { registry.begin_epoch(); }
        [[nodiscard]] std::uint64_t frame() const noexcept override { return registry.frame(); }
        generational_registry<T, Traits>& registry;
    };

    template <class T, class Traits> void add(generational_registry<T, Traits>& registry) {
        registries_.insert(registries_.begin(), std::make_unique<member_of<T, Traits>>(registry));
    }
    void add(timeline& other_clock) { timelines_.insert(timelines_.begin(), &other_clock); }

    std::vector<std::unique_ptr<member>> registries_; // the last first
    std::vector<timeline*> timelines_;
};

} // namespace genreg

#endif
