// What a fenced registry's `pin` returns.
#ifndef GENREG_PINNED_HPP
#define GENREG_PINNED_HPP

#include "generational_registry.hpp"

#include "detail/door.hpp"
#include "detail/hints.hpp"

#include <cstdint>
#include <utility>

namespace genreg {

class timeline;

/// Reads like a resolve_result. While it holds an object no `collect` destroys that object, although its
/// identity may end. It must end before `begin_epoch` and before the registry, on a thread that may release.
template <class T> class [[nodiscard]] pinned {
public:
    pinned() = default;
    pinned(pinned&& other) noexcept
        : object_(std::exchange(other.object_, nullptr)), registry_(other.registry_), slot_(other.slot_),
          status_(std::exchange(other.status_, resolve_status::invalid_slot)) {}
    pinned& operator=(pinned&& other) noexcept {
        pinned taken(std::move(other));
        std::swap(object_, taken.object_);
        std::swap(registry_, taken.registry_);
        std::swap(slot_, taken.slot_);
        status_ = taken.status_;
        return *this;
    }
    pinned(const pinned&) = delete;
    pinned& operator=(const pinned&) = delete;
    ~pinned() {
        if (object_ != nullptr) registry_->unpin(registry_->registry, slot_);
    }

    /// The status at the time of pinning; `invalid_slot` for an empty or moved-from pin.
    [[nodiscard]] resolve_status status() const noexcept { return status_; }
    [[nodiscard]] T* get() const noexcept { return object_; }
    explicit operator bool() const noexcept { return object_ != nullptr; }
    T& operator*() const noexcept { return *object_; }
    T* operator->() const noexcept { return object_; }

private:
    template <class, class> friend class generational_registry;
    friend class timeline;
    GENREG_HOT static pinned of(auto& registry, auto handle, auto site) noexcept {
        return pinned(detail::door::pin(registry, handle, site), detail::door::tether_of(registry), handle.slot());
    }
    pinned(resolve_result<T> found, const detail::tether& registry, std::uint32_t slot) noexcept
        : object_(found.get()), registry_(&registry), slot_(slot), status_(found.status()) {}

    T* object_ = nullptr;
    const detail::tether* registry_ = nullptr;
    std::uint32_t slot_ = 0;
    resolve_status status_ = resolve_status::invalid_slot;
};

} // namespace genreg

#endif
