// A lock for sections of a few instructions: it costs one atomic exchange, where a mutex costs two.
#ifndef GENREG_DETAIL_SPIN_LOCK_HPP
#define GENREG_DETAIL_SPIN_LOCK_HPP

#include "../generational_registry.hpp"

#include "hints.hpp"

#include <atomic>
#include <chrono>
#include <thread>

namespace genreg::detail {

class spin_lock {
public:
    // Acquire: pairs with unlock, so this holder sees what the last one wrote.
    [[nodiscard]] GENREG_HOT bool try_lock() noexcept { return !taken_.exchange(true, std::memory_order_acquire); }
    GENREG_HOT void lock() noexcept {
        if (!try_lock()) [[unlikely]]
            detail::out_of_line([this] { wait_and_lock(); });
    }
    // Release: hands what this holder wrote to the next one.
    GENREG_HOT void unlock() noexcept { taken_.store(false, std::memory_order_release); }

private:
    void wait_and_lock() noexcept {
        // Relaxed: only a hint of when to try again. Sleeping lets a holder of lower priority finish.
        constexpr int spins = 256, yields = 64;
        for (int tries = 0; taken_.load(std::memory_order_relaxed) || !try_lock();) {
            if (tries == spins + yields) std::this_thread::sleep_for(std::chrono::microseconds(50));
            else if (++tries > spins) std::this_thread::yield();
        }
    }
    std::atomic<bool> taken_{false};
};

} // namespace genreg::detail

#endif
