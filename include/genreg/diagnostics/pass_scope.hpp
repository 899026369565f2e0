// What each thread is doing. Include <genreg/diagnostics.hpp>.
#ifndef GENREG_DIAGNOSTICS_PASS_SCOPE_HPP
#define GENREG_DIAGNOSTICS_PASS_SCOPE_HPP

#include "../generational_registry.hpp"

#include "../detail/spin_lock.hpp"
#include "text.hpp"

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>

namespace genreg {

class pass_scope;

namespace detail {

/// The scopes of all threads are on one list, so that each may end in any order and on any thread, as a
/// coroutine's does. A thread searches the list only when it has changed.
struct open_scopes {
    spin_lock lock;
    pass_scope* newest = nullptr;
    std::atomic<std::uint64_t> version{0};
};

struct thread_context {
    std::uint64_t version = 0, pass_hash = 0; // of the list, and of this thread's newest scope on it; 0 for none
    const struct running_deleter* deleter = nullptr;
};

// Linked modules share these. An inline variable would be a GNU unique symbol, with which a plugin never unloads.
// NOLINTBEGIN(misc-definitions-in-headers)
#ifdef __ELF__
[[gnu::weak]] constinit open_scopes all_scopes;
[[gnu::weak]] constinit thread_local thread_context this_context;
#else
inline constinit open_scopes all_scopes;
inline constinit thread_local thread_context this_context;
#endif
// NOLINTEND(misc-definitions-in-headers)

/// Never 0, and the same in every module.
constexpr std::uint64_t hash_of_text(std::string_view text) noexcept {
    std::uint64_t hash = 0xcbf29ce484222325; // FNV-1a
    for (const char each : text) hash = (hash ^ static_cast<unsigned char>(each)) * 0x100000001b3;
    return hash != 0 ? hash : 1;
}

struct current_pass;

} // namespace detail

/// Names what this thread is doing, for every registry, until the scope ends. The label is copied, and cut to
/// 512 bytes. Of a thread's open scopes the newest counts. Scopes may end in any order, and on any thread.
class pass_scope {
public:
    [[nodiscard]] explicit pass_scope(std::string_view label)
        : label_(detail::shortened(label, detail::longest_label)), hash_(detail::hash_of_text(label_)) {
        const std::lock_guard locked(list_.lock);
        older_ = std::exchange(list_.newest, this);
        if (older_ != nullptr) older_->newer_ = this;
        ++list_.version;
    }
    pass_scope(const pass_scope&) = delete;
    pass_scope& operator=(const pass_scope&) = delete;
    ~pass_scope() {
        const std::lock_guard locked(list_.lock);
        (newer_ != nullptr ? newer_->older_ : list_.newest) = older_;
        if (older_ != nullptr) older_->newer_ = newer_;
        ++list_.version;
    }

private:
    friend struct detail::current_pass;
    std::string label_;
    std::uint64_t hash_;
    std::thread::id thread_ = std::this_thread::get_id();
    detail::open_scopes& list_ = detail::all_scopes;
    pass_scope *older_ = nullptr, *newer_ = nullptr;
};

struct detail::current_pass {
    /// 0 if this thread has no scope open.
    GENREG_HOT static std::uint64_t hash() noexcept {
        if (this_context.version != all_scopes.version.load(std::memory_order_relaxed)) [[unlikely]]
            detail::out_of_line([] { with_label([](std::string_view /*label*/) {}); });
        return this_context.pass_hash;
    }
    /// The label is good only during the call.
    template <class Use> static void with_label(Use use) {
        const std::lock_guard locked(all_scopes.lock);
        const pass_scope* own = all_scopes.newest;
        while (own != nullptr && own->thread_ != std::this_thread::get_id()) own = own->older_;
        this_context.version = all_scopes.version;
        this_context.pass_hash = own != nullptr ? own->hash_ : 0;
        use(own != nullptr ? std::string_view(own->label_) : std::string_view());
    }
};

} // namespace genreg

#endif
