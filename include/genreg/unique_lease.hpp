// An owning holder for a lease.
#ifndef GENREG_UNIQUE_LEASE_HPP
#define GENREG_UNIQUE_LEASE_HPP

#include "generational_registry.hpp"

#include <utility>

namespace genreg {

/// Releases its lease when it goes. The registry must outlive it. A lease that has ended in some other
/// way, as by `clear` or `begin_epoch`, is dropped quietly.
template <class Registry> class unique_lease {
public:
    using lease_type = typename Registry::lease_type;

    unique_lease() = default;
    unique_lease(Registry& registry, lease_type owned) noexcept : registry_(&registry), lease_(owned) {}
    unique_lease(unique_lease&& other) noexcept : registry_(other.registry_), lease_(other.detach()) {}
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

    void reset() noexcept {
        if (!lease_) return;
        const lease_type owned = detach();
        const resolve_status status = registry_->status(owned);
        if (status == resolve_status::resolved || status == resolve_status::pending) registry_->release(owned);
    }
    /// Hands the lease back unreleased, and leaves the holder empty.
    [[nodiscard]] lease_type detach() noexcept { return std::exchange(lease_, lease_type{}); }

private:
    Registry* registry_ = nullptr;
    lease_type lease_;
};

} // namespace genreg

#endif
