// An owning holder for a lease.
#ifndef GENREG_UNIQUE_LEASE_HPP
#define GENREG_UNIQUE_LEASE_HPP

#include "generational_registry.hpp"

#include "detail/door.hpp"

#include <utility>

namespace genreg {

class timeline;

/// Releases its lease when it goes. It does nothing if the lease has ended in some other way, as by `clear` or
/// `begin_epoch`, or if the registry has gone. The registry's `T` may be incomplete wherever this is used.
template <class Registry> class unique_lease {
public:
    using lease_type = typename Registry::lease_type;

    unique_lease() = default;
    unique_lease(Registry& registry, lease_type owned) noexcept
        : registry_(owned ? detail::door::link_to(registry) : detail::registry_link()), lease_(owned) {}
    unique_lease(unique_lease&& other) noexcept
        : registry_(std::move(other.registry_)), lease_(std::exchange(other.lease_, lease_type{})) {}
    unique_lease& operator=(unique_lease&& other) noexcept {
        // The old lease goes last, because its object may own `other`.
        unique_lease taken(std::move(other));
        std::swap(registry_, taken.registry_);
        std::swap(lease_, taken.lease_);
        return *this;
    }
    unique_lease(const unique_lease&) = delete;
    unique_lease& operator=(const unique_lease&) = delete;
    ~unique_lease() { reset(); }

    [[nodiscard]] lease_type get() const noexcept { return lease_; }
    /// Whether it holds a lease. Only the registry knows whether that is still good.
    explicit operator bool() const noexcept { return static_cast<bool>(lease_); }

    void reset() noexcept { registry_.release_and_drop(std::exchange(lease_, lease_type{}).to_bits()); }
    /// Hands the lease back unreleased, and leaves the holder empty.
    [[nodiscard]] lease_type detach() noexcept {
        registry_ = {};
        return std::exchange(lease_, lease_type{});
    }

private:
    friend class timeline;
    detail::registry_link registry_;
    lease_type lease_;
};

} // namespace genreg

#endif
