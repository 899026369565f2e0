// genreg: frame handles and leases for render engines. MIT licence.
//
// This header is the whole core; copy it as it is. It reads in this order: statuses, handles, results,
// traits, tools, the three parts of a registry (slot table, release pipeline, object store), the lifecycle
// that joins them, and the registry's public calls. A slot's journey is drawn above the first part.
#ifndef GENREG_GENERATIONAL_REGISTRY_HPP
#define GENREG_GENERATIONAL_REGISTRY_HPP

#if __cplusplus <= 201703L && !(defined(_MSVC_LANG) && _MSVC_LANG > 201703L)
#include "genreg needs C++20: compile with -std=c++20 or /std:c++20" // unlike #error, this stops the compiler
#endif

#include <atomic>
#include <bit>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <new>
#include <optional>
#include <stdexcept>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector> // for what a container needs: <memory> and <iterator> take far longer to compile

// GENREG_INLINE also holds in unoptimised builds. GENREG_PURE lets the compiler drop an unread status.
// GENREG_PER_MODULE keeps a static from becoming a GNU unique symbol, with which a plugin never unloads.
#if defined(__GNUC__) || defined(__clang__)
#define GENREG_INLINE [[gnu::always_inline]] inline
#define GENREG_INLINE_LAMBDA __attribute__((always_inline))
#define GENREG_NOINLINE [[gnu::noinline]]
#define GENREG_COLD [[gnu::cold, gnu::noinline]]
#define GENREG_PURE [[gnu::pure]]
#define GENREG_PREFETCH(address, cache_level) __builtin_prefetch(address, 0, 4 - (cache_level))
#define GENREG_ASSUME(fact) ((fact) ? void() : __builtin_unreachable())
#elif defined(_MSC_VER) && defined(_M_X64) && !defined(_M_ARM64EC)
extern "C" void _mm_prefetch(const char*, int);
#pragma intrinsic(_mm_prefetch)
#define GENREG_INLINE __forceinline
#define GENREG_INLINE_LAMBDA
#define GENREG_NOINLINE __declspec(noinline)
#define GENREG_COLD __declspec(noinline)
#define GENREG_PURE
#define GENREG_PREFETCH(address, cache_level) _mm_prefetch(reinterpret_cast<const char*>(address), cache_level)
#define GENREG_ASSUME(fact) __assume(fact)
#else
#define GENREG_INLINE inline
#define GENREG_INLINE_LAMBDA
#define GENREG_NOINLINE
#define GENREG_COLD
#define GENREG_PURE
#define GENREG_PREFETCH(address, cache_level) static_cast<void>(address)
#define GENREG_ASSUME(fact) void()
#endif

#ifdef __ELF__
#define GENREG_PER_MODULE [[gnu::visibility("hidden")]]
#else
#define GENREG_PER_MODULE
#endif

#if defined(__GNUC__) && !defined(__clang__) && defined(__OPTIMIZE__) // the others unroll unasked
#define GENREG_UNROLL _Pragma("GCC unroll 4")
#else
#define GENREG_UNROLL
#endif

#if __has_cpp_attribute(msvc::no_unique_address)
#define GENREG_MAY_BE_EMPTY [[msvc::no_unique_address]]
#else
#define GENREG_MAY_BE_EMPTY [[no_unique_address]]
#endif

#if defined(__SANITIZE_ADDRESS__)
#define GENREG_ASAN
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define GENREG_ASAN
#endif
#endif
#ifdef GENREG_ASAN
extern "C" void __asan_poison_memory_region(const volatile void*, std::size_t);
extern "C" void __asan_unpoison_memory_region(const volatile void*, std::size_t);
#endif

#ifdef _MSC_VER
#pragma warning(push)
#pragma warning(disable : 4127 4324 4702 4714) // conditions on traits, padding, the code they skip, refused inlining
#endif

namespace genreg {

constexpr std::string_view version = "0.2.0";

// ---- Statuses -------------------------------------------------------------------------------------

enum class resolve_status : std::uint8_t {
    resolved,
    wrong_frame,  // a frame handle used outside its frame
    released,     // the identity has ended, and the slot has had no occupant since
    reused_slot,  // the slot is at another generation
    invalid_slot, // null, a slot that was never given out, or the wrong kind of handle for it
    wrong_epoch,  // from another registry, or from before begin_epoch()
    pending,      // reserved, not yet constructed
    not_owner,    // release() only: a view of a lease cannot release it
};

[[nodiscard]] constexpr std::string_view to_string(resolve_status status) noexcept {
    switch (status) {
    case resolve_status::resolved: return "resolved";
    case resolve_status::wrong_frame: return "wrong_frame";
    case resolve_status::released: return "released";
    case resolve_status::reused_slot: return "reused_slot";
    case resolve_status::invalid_slot: return "invalid_slot";
    case resolve_status::wrong_epoch: return "wrong_epoch";
    case resolve_status::pending: return "pending";
    case resolve_status::not_owner: return "not_owner";
    }
    return "unknown";
}

// ---- Handles --------------------------------------------------------------------------------------

/// The bits of a lease, from high to low: epoch, slot, generation.
template <unsigned SlotBits, unsigned GenerationBits, unsigned EpochBits> struct handle_layout {
    static_assert(SlotBits >= 1 && SlotBits <= 32, "handle_layout: SlotBits must be from 1 to 32");
    static_assert(GenerationBits >= 1 && GenerationBits <= 32, "handle_layout: GenerationBits must be from 1 to 32");
    static_assert(EpochBits <= 32, "handle_layout: EpochBits must be from 0 to 32");
    static_assert(SlotBits + GenerationBits + EpochBits <= 64, "handle_layout: a lease has at most 64 bits");

    static constexpr unsigned slot_bits = SlotBits, generation_bits = GenerationBits, epoch_bits = EpochBits;
    static constexpr unsigned total_bits = SlotBits + GenerationBits + EpochBits;
    using bits_type = std::conditional_t<total_bits <= 32, std::uint32_t, std::uint64_t>;

    static constexpr std::uint32_t max_slot = ~0ULL >> (64 - SlotBits);
    static constexpr std::uint32_t max_generation = ~0ULL >> (64 - GenerationBits);
    static constexpr std::uint32_t max_epoch = (1ULL << EpochBits) - 1;
};

using default_layout = handle_layout<24, 28, 12>;

template <class T, class Traits> class generational_registry;
template <class T> class pinned; // in pinned.hpp

namespace detail {

template <class T, class Traits> class lifecycle;

constexpr std::uint64_t frame_limit = 1ULL << 63, every_frame = UINT64_MAX;

/// What both kinds of handle hold: an epoch, a slot and a generation in one integer.
template <class Layout, class Bits> class packed_identity {
public:
    [[nodiscard]] constexpr std::uint32_t generation() const noexcept { return field(0, Layout::max_generation); }
    [[nodiscard]] constexpr std::uint32_t slot() const noexcept {
        return field(Layout::generation_bits, Layout::max_slot);
    }
    [[nodiscard]] constexpr std::uint32_t epoch() const noexcept {
        return field((Layout::generation_bits + Layout::slot_bits) % 64, Layout::max_epoch);
    }
    /// Whether the handle is not null. Only the registry knows whether it is still good.
    constexpr explicit operator bool() const noexcept { return bits_ != 0; }

protected:
    static constexpr Bits pack(std::uint64_t slot, std::uint64_t generation, std::uint64_t epoch) noexcept {
        if (slot > Layout::max_slot || generation > Layout::max_generation || epoch > Layout::max_epoch) return 0;
        return static_cast<Bits>((epoch << Layout::slot_bits | slot) << Layout::generation_bits | generation);
    }
    Bits bits_ = 0;

private:
    [[nodiscard]] GENREG_INLINE constexpr std::uint32_t field(unsigned shift, std::uint32_t mask) const noexcept {
        return static_cast<std::uint32_t>(std::uint64_t{bits_} >> shift & mask);
    }
};

constexpr std::size_t hash_bits(std::uint64_t bits) noexcept {
    // The low bits of most handles are alike, and a table with a power-of-two size reads only those.
    for (int round = 0; round != 2; ++round) bits = (bits ^ bits >> 32) * 0x9e3779b97f4a7c15;
    return static_cast<std::size_t>(bits ^ bits >> 32);
}

} // namespace detail

/// Names a persistent object, until it is released. A plain value: copies own nothing.
template <class T, class Layout = default_layout>
class lease : public detail::packed_identity<Layout, typename Layout::bits_type> {
public:
    using bits_type = typename Layout::bits_type;

    constexpr lease() = default; // and so not an aggregate, which another type's handle could initialise

    /// Null if a part does not fit the layout.
    [[nodiscard]] static constexpr lease from_parts(std::uint64_t slot, std::uint64_t generation,
                                                    std::uint64_t epoch) noexcept {
        return from_bits(lease::pack(slot, generation, epoch));
    }
    /// Null if the bits do not fit the layout.
    [[nodiscard]] static constexpr lease from_bits(std::uint64_t bits) noexcept {
        lease made;
        if (bits <= ~0ULL >> (64 - Layout::total_bits)) made.bits_ = static_cast<bits_type>(bits);
        return made;
    }
    /// For a script, a GPU buffer or a pipe, while the registry lives. A double cannot hold the result.
    [[nodiscard]] constexpr bits_type to_bits() const noexcept { return this->bits_; }

    friend constexpr bool operator==(lease a, lease b) noexcept { return a.bits_ == b.bits_; }
    friend constexpr std::strong_ordering operator<=>(lease a, lease b) noexcept { return a.bits_ <=> b.bits_; }

private:
    template <class, class> friend class generational_registry;
    template <class, class> friend class detail::lifecycle;
};

/// Names a transient, an external or a view of a lease, for one frame.
template <class T, class Layout = default_layout>
class frame_handle : public detail::packed_identity<Layout, std::uint64_t> {
public:
    /// A transient's handle, never a view of a lease. Null if a part does not fit.
    [[nodiscard]] static constexpr frame_handle from_parts(std::uint64_t frame, std::uint64_t slot,
                                                           std::uint64_t generation, std::uint64_t epoch) noexcept {
        const std::uint64_t bits = frame_handle::pack(slot, generation, epoch);
        return frame < detail::frame_limit && bits != 0 ? make(bits, frame, true) : frame_handle{};
    }
    [[nodiscard]] constexpr std::uint64_t frame() const noexcept { return stamp_ >> 1; }

    friend constexpr bool operator==(frame_handle a, frame_handle b) noexcept {
        return a.stamp_ == b.stamp_ && a.bits_ == b.bits_;
    }
    friend constexpr std::strong_ordering operator<=>(frame_handle a, frame_handle b) noexcept {
        return a.stamp_ != b.stamp_ ? a.stamp_ <=> b.stamp_ : a.bits_ <=> b.bits_;
    }

private:
    template <class, class> friend class generational_registry;
    static constexpr frame_handle make(std::uint64_t bits, std::uint64_t frame, bool owns_slot) noexcept {
        frame_handle made;
        made.bits_ = bits;
        made.stamp_ = frame * 2 + (owns_slot ? 1 : 0);
        return made;
    }
    std::uint64_t stamp_ = 0; // the frame, above one bit that is clear in a view of a lease
};

// ---- Results --------------------------------------------------------------------------------------

/// An object, or the reason why there is none. `*` and `->` need a result that is true.
template <class T> class resolve_result {
public:
    GENREG_INLINE constexpr resolve_result(T* object, resolve_status status, bool took_arguments = false) noexcept
        : object_(object), status_(status), took_arguments_(took_arguments) {}
    template <class U>
        requires std::is_same_v<const U, T>
    constexpr resolve_result(resolve_result<U> other) noexcept
        : resolve_result(other.get(), other.status(), other.took_arguments()) {}

    [[nodiscard]] GENREG_INLINE constexpr resolve_status status() const noexcept { return status_; }
    [[nodiscard]] GENREG_INLINE constexpr T* get() const noexcept { return object_; }
    GENREG_INLINE constexpr explicit operator bool() const noexcept { return object_ != nullptr; }
    GENREG_INLINE constexpr T& operator*() const noexcept { return *object_; }
    GENREG_INLINE constexpr T* operator->() const noexcept { return object_; }
    /// From `emplace`: whether it built an object, so that the registry now answers for the resource.
    [[nodiscard]] constexpr bool took_arguments() const noexcept { return took_arguments_; }

private:
    T* object_;
    resolve_status status_;
    bool took_arguments_;
};

class release_result {
public:
    constexpr explicit release_result(resolve_status status) noexcept : status_(status) {}
    [[nodiscard]] constexpr resolve_status status() const noexcept { return status_; }
    constexpr explicit operator bool() const noexcept { return status_ == resolve_status::resolved; }

private:
    resolve_status status_;
};

struct drain_result {
    std::size_t released = 0; // commands that ended an identity
    std::size_t stale = 0;    // commands that changed nothing
    friend bool operator==(const drain_result&, const drain_result&) = default;
};

struct frame_result {
    std::size_t released = 0, stale = 0; // as in drain_result
    std::size_t expired = 0;             // transient objects that ended with the frame
    friend bool operator==(const frame_result&, const frame_result&) = default;
};

#pragma push_macro("slots") // Qt's
#undef slots
struct registry_stats {
    std::size_t queued = 0;           // commands that wait for a drain
    std::size_t waiting = 0;          // objects whose identity has ended, not yet destroyed nor idle in a pool
    std::size_t retired = 0;          // slots whose last generation is spent
    std::size_t slots = 0;            // slots that have ever been taken
    std::size_t ignored_collects = 0; // collect() calls that named a frame above frame()
    std::size_t occupied = 0;         // slots that are not free, for whatever reason
    std::size_t capacity = 0;         // max_slots if that was set; else the slots that fit without growing
    /// For code in which `slots` is a macro.
    [[nodiscard]] std::size_t slots_taken() const noexcept { return slots; }
    friend bool operator==(const registry_stats&, const registry_stats&) = default;
};
#pragma pop_macro("slots")

// ---- Traits ---------------------------------------------------------------------------------------

/// Where a call was made. A wrapper takes one that defaults to `here()`, and passes it on.
struct call_site {
    const char* file = "";
    unsigned line = 0;
    static constexpr call_site here(const char* file = __builtin_FILE(), unsigned line = __builtin_LINE()) noexcept {
        return {file, line};
    }
};

enum class ended_by : std::uint8_t { release, unique_lease, drain, begin_frame, clear, begin_epoch };

namespace detail {

/// What diagnostics.hpp hears besides an observer's events.
struct no_notes {
    static void note_slots(std::size_t /*count*/, bool /*concurrent*/) noexcept {}
    static void note_issue(const auto&... /*lease, is_transient, has_object*/) noexcept {}
    static void note_deferral(const auto&... /*registry, handle, may_release, site*/) noexcept {}
    GENREG_INLINE static void note_rejection(const auto&... /*registry, handle, status, call, site*/) noexcept {}
    static void note_pins(const auto&... /*slot, change*/) noexcept {}
    static void note_kept(const auto&... /*slot, by_a_pool*/) noexcept {}
    static void note_sweep() noexcept {}
    static void note_stale(std::size_t /*commands*/) noexcept {}
    static void note_deleter_returned() noexcept {}
};

} // namespace detail

/// Derive from this and hide the events that you want. An observer must neither throw nor call the registry.
struct no_observer : detail::no_notes {
    static void on_made(const auto& /*lease*/, const auto& /*object*/) noexcept {}
    static void on_ended(const auto& /*lease*/, ended_by /*cause*/, const auto& /*site*/) noexcept {}
    static void on_destroyed(const auto& /*lease*/, const auto& /*object*/) noexcept {} // before the deleter
    GENREG_INLINE static void on_rejected(const auto&... /*handle, status, call, site*/) noexcept {}
    static void on_frame(std::uint64_t /*id*/) noexcept {} // 0 begins an epoch
};

struct no_deleter {
    template <class T> constexpr void operator()(T& /*object*/) const noexcept {}
};

namespace detail {

struct single_threaded;

/// Takes the place of a call_site where nobody would read it, and so costs nothing even unoptimised.
struct unread_site {
    GENREG_INLINE constexpr unread_site(const auto&... /*call_site*/) noexcept {}
    GENREG_INLINE static constexpr unread_site here() noexcept { return {}; }
};

template <class Traits, class Deleter> struct fenced_traits : Traits {
    using deleter = std::conditional_t<std::is_same_v<Deleter, no_deleter>, typename Traits::deleter, Deleter>;
    static constexpr bool fenced = true;
};

template <class Traits>
concept only_on_a_fenced_registry = Traits::fenced;

} // namespace detail

/// Derive from this and override what differs.
struct default_traits {
    using layout = default_layout;
    using deleter = no_deleter; // void(T&) or void(T&, lease), called before ~T; must not throw; may hold state
    using allocator = std::allocator<std::byte>;
    using observer = no_observer;
    static constexpr bool fenced = false;
    using threading = detail::single_threaded; // set by concurrent.hpp
};

template <class Traits> struct registry_options {
    std::size_t reserve = 0;                           // slots to allocate at once, up to max_slots
    std::size_t max_slots = SIZE_MAX;                  // the layout's limit holds too
    std::optional<std::uint32_t> epoch = std::nullopt; // wraps at the layout's width
    typename Traits::deleter deleter{};
    typename Traits::allocator allocator{};
};

// ---- Tools ----------------------------------------------------------------------------------------

namespace detail {

// <algorithm> is slow to compile, and min and max are macros in some engines.
constexpr std::size_t smaller(std::size_t a, std::size_t b) noexcept { return a < b ? a : b; }
constexpr std::size_t larger(std::size_t a, std::size_t b) noexcept { return a < b ? b : a; }

struct message {
    char text[200] = "genreg: ";
    void add(const char* part) { std::snprintf(text + std::strlen(text), sizeof text - std::strlen(text), "%s", part); }
    void add(unsigned long long part) {
        std::snprintf(text + std::strlen(text), sizeof text - std::strlen(text), "%llu", part);
    }
};

/// Throws, or prints and aborts where Error is void or there are no exceptions.
template <class Error> [[noreturn]] GENREG_COLD void fail(auto... parts) {
    message whole;
    (whole.add(parts), ...);
#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
    if constexpr (!std::is_void_v<Error>) throw Error(whole.text);
#endif
    std::fprintf(stderr, "%s\n", whole.text);
    std::abort();
}

template <class Action> class [[nodiscard]] at_exit {
public:
    GENREG_INLINE explicit at_exit(Action action) noexcept : action_(action) {}
    at_exit(const at_exit&) = delete;
    at_exit& operator=(const at_exit&) = delete;
    GENREG_INLINE ~at_exit() { action_(); }

private:
    Action action_;
};

/// Asks an allocator only for bytes, and aligns them itself, to a cache line at least. So any allocator will do.
struct blocks {
    struct header {
        std::byte* allocated;
        std::size_t bytes;
        void* outgrown; // an array that this one replaced, and that another thread may still be reading
    };
    static header& header_of(void* block) noexcept { return static_cast<header*>(block)[-1]; }

    template <class E> static E* allocate(auto& allocator, std::size_t count) {
        constexpr std::size_t alignment = larger(64, alignof(E)), extra = sizeof(header) + alignment - 1;
        if (count > (PTRDIFF_MAX - extra) / sizeof(E))
            detail::fail<std::length_error>(count, " slots do not fit in memory");
        const std::size_t bytes = count * sizeof(E) + extra;
        std::byte* const allocated = allocator.allocate(bytes);
        void* const block = allocated + extra - (reinterpret_cast<std::uintptr_t>(allocated) + extra) % alignment;
        ::new (&header_of(block)) header{allocated, bytes, nullptr};
        return static_cast<E*>(block);
    }
    static void deallocate(auto& allocator, void* block) noexcept {
        while (block != nullptr) {
            const header freed = header_of(block);
            allocator.deallocate(freed.allocated, freed.bytes);
            block = freed.outgrown;
        }
    }
};

/// An array of plain values. If `Threading` lets other threads read it while it grows, it keeps the arrays that
/// it has outgrown. They double, so together they are smaller than the last.
template <class E, class Allocator, class Threading> class buffer {
public:
    explicit buffer(const Allocator& allocator) noexcept : allocator_(allocator) {}
    buffer(const buffer&) = delete;
    buffer& operator=(const buffer&) = delete;
    ~buffer() { blocks::deallocate(allocator_, data()); }

    [[nodiscard]] GENREG_INLINE E* data() const noexcept { return data_; }
    [[nodiscard]] GENREG_INLINE E& operator[](std::size_t index) const noexcept { return data()[index]; }
    [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }

    /// Keeps the first `used` values, and gives each of the others `initial(index)` if there is that.
    GENREG_COLD void reserve(std::size_t capacity, std::size_t used, auto... initial) {
        if (capacity <= capacity_) return;
        E *const old = data(), *const fresh = blocks::allocate<E>(allocator_, capacity);
        if (used != 0) std::memcpy(static_cast<void*>(fresh), old, used * sizeof(E));
        if constexpr (sizeof...(initial) != 0)
            for (std::size_t index = used; index != capacity; ++index) ::new (fresh + index) E(initial(index)...);
        if (Threading::concurrent) blocks::header_of(fresh).outgrown = old;
        else blocks::deallocate(allocator_, old);
        data_ = fresh;
        capacity_ = capacity;
    }

private:
    typename Threading::template published<E*> data_{nullptr};
    std::size_t capacity_ = 0;
    GENREG_MAY_BE_EMPTY Allocator allocator_;
};

/// Gives a `make(place)` that constructs a T there from `args`.
template <class T, class... Args> GENREG_INLINE auto construct_from(Args&&... args) noexcept {
    return [&](void* place) GENREG_INLINE_LAMBDA {
        // Older compilers build an aggregate from its fields only with braces.
        if constexpr (std::is_aggregate_v<T> && !std::is_constructible_v<T, Args...>)
            ::new (place) T{std::forward<Args>(args)...};
        else ::new (place) T(std::forward<Args>(args)...);
    };
}

/// Keeps a rare path out of its caller's code, for the headers that do not have this one's macros.
template <class Result = void> GENREG_NOINLINE Result out_of_line(auto work) { return work(); }

struct unshared {
    static constexpr bool concurrent = false;
    template <class Value> using published = Value; // a value that is read without a lock
};

/// A vector of plain values in which making room, which can fail, is apart from pushing, which cannot.
template <class E, class Allocator> class list {
public:
    explicit list(const Allocator& allocator) noexcept : values_(allocator) {}

    [[nodiscard]] E* begin() const noexcept { return values_.data(); }
    [[nodiscard]] E* end() const noexcept { return last_; }
    [[nodiscard]] std::size_t size() const noexcept { return static_cast<std::size_t>(last_ - begin()); }
    [[nodiscard]] std::size_t room() const noexcept { return static_cast<std::size_t>(limit_ - last_); }
    void push(E value) noexcept { *last_++ = value; }
    void clear() noexcept { last_ = begin(); }
    void keep_if(auto wanted) noexcept {
        for (E *next = begin(), *const last = std::exchange(last_, begin()); next != last; ++next)
            if (wanted(*next)) push(*next);
    }
    /// Leaves room for `extra` more, and for as many again as it holds, so that calls become ever rarer.
    GENREG_COLD void make_room(std::size_t extra) {
        const std::size_t count = size();
        if (room() < count + extra) values_.reserve(larger(values_.capacity() * 2, count * 2 + extra + 8), count);
        last_ = begin() + count;
        limit_ = begin() + values_.capacity();
    }

private:
    E *last_ = nullptr, *limit_ = nullptr;
    buffer<E, Allocator, unshared> values_;
};

/// For the two records that outlive a registry, and so cannot come from its allocator.
template <class Record> Record* make_lasting() {
    void* const place = std::malloc(sizeof(Record));
    if (place == nullptr) detail::fail<std::length_error>("there is no memory for ", sizeof(Record), " bytes");
    return ::new (place) Record;
}

/// Holds one of a module's epochs. The unused ones wait in a ring, so a freed one comes back as late as it can.
template <unsigned EpochBits> class epoch_ticket {
public:
    epoch_ticket() = default;
    epoch_ticket(const epoch_ticket&) = delete;
    epoch_ticket& operator=(const epoch_ticket&) = delete;
    ~epoch_ticket() {
        if (const auto locked = ledger_->locked(); held_) ledger_->give_back(*held_ % size);
        ledger_->leave();
    }

    /// Changes to `wanted`, or else to the epoch that has waited longest. With none unused, they are shared in turn.
    GENREG_NOINLINE std::uint32_t renew(const std::optional<std::uint32_t>& wanted) noexcept {
        const auto locked = ledger_->locked();
        ++ledger_->serial;
        if (held_ && ledger_->serial % size == *held_ % size) ++ledger_->serial;
        const std::uint32_t serial = ledger_->serial, oldest = ledger_->ring[size].next;
        const std::uint32_t next = wanted.value_or(oldest != size ? serial - serial % size + oldest : serial);
        ledger_->take(next % size);
        if (held_) ledger_->give_back(*held_ % size);
        return *(held_ = next);
    }

private:
    static constexpr std::uint32_t size = 1U << smaller(EpochBits, 16); // any higher bits come from the serial

    /// Shared by the module and its tickets, because a registry may outlast the module that built it.
    struct ledger {
        ledger() noexcept { // the clocks differ from load to load, and the address from module to module
            const auto clocks = std::uint64_t(std::time(nullptr)) << 32 ^ std::uint64_t(std::clock());
            serial = static_cast<std::uint32_t>(hash_bits(clocks + hash_bits(reinterpret_cast<std::uintptr_t>(this))));
            for (std::uint32_t index = 0; index != size; ++index) give_back((serial + index) % size);
        }
        void take(std::uint32_t epoch) noexcept {
            if (ring[epoch].users++ != 0) return;
            ring[ring[epoch].previous].next = ring[epoch].next;
            ring[ring[epoch].next].previous = ring[epoch].previous;
        }
        void give_back(std::uint32_t epoch) noexcept {
            if (--ring[epoch].users != 0) return;
            ring[epoch] = {std::exchange(ring[size].previous, epoch), size, 0};
            ring[ring[epoch].previous].next = epoch;
        }
        [[nodiscard]] auto locked() noexcept {
            while (busy.exchange(true, std::memory_order_acquire)) continue;
            return at_exit([this] { busy.store(false, std::memory_order_release); });
        }
        void leave() noexcept {
            if (--sharers == 0) std::free(this);
        }
        struct {
            std::uint32_t previous = size, next = size, users = 1;
        } ring[size + 1]; // the last is the head
        std::uint32_t serial;
        std::atomic<std::uint32_t> sharers{1};
        std::atomic<bool> busy{false};
    };
    GENREG_PER_MODULE static ledger* join() {
        static ledger* current = detail::make_lasting<ledger>();
        static const at_exit unload([mine = &current] { std::exchange(*mine, nullptr)->leave(); });
        if (current == nullptr) current = detail::make_lasting<ledger>(); // the program is exiting
        ++current->sharers;
        return current;
    }
    ledger* ledger_ = join();
    std::optional<std::uint32_t> held_;
};

/// How pins and holders reach a registry without knowing its types. The module that built the registry
/// fills it in, so nothing that another module leaves behind points into that module's code.
struct tether {
    struct calls {
        void* registry;
        void (*release)(void* registry, std::uint64_t lease_bits) noexcept;
        void (*unpin)(void* registry, std::uint32_t slot) noexcept;
        bool concurrent;
    };
    /// What a holder keeps, to learn whether the registry is still there. Its state counts the shares in it and
    /// the holders that are inside the registry, below a flag. The last share frees it.
    struct anchor {
        static constexpr std::uint64_t share = 1, visitor = 1ULL << 40, closed = 1ULL << 63;
        void drop(std::uint64_t what) noexcept {
            if (state.fetch_sub(what, std::memory_order_acq_rel) == closed + what) std::free(this);
        }
        std::atomic<std::uint64_t> state{share};
        calls to{};
    };
    void prepare() {
        if (shared != nullptr) return;
        anchor* const made = detail::make_lasting<anchor>();
        made->to = to;
        shared = made;
    }
    /// After this, holders do nothing. It waits for those that are releasing on other threads.
    void cut(auto pause) const noexcept {
        anchor* const closing = shared;
        if (closing == nullptr) return;
        for (closing->state |= anchor::closed; closing->state % anchor::closed >= anchor::visitor;) pause();
    }
    ~tether() {
        cut([] {});
        if (anchor* const own = shared) own->drop(anchor::share);
    }

    calls to;
    std::atomic<anchor*> shared{nullptr}; // made with the first slot
};

// A pool of fewer slots than this is in cache, where a prefetch is only more work. Larger pools prefetch to
// level 2, which can have more misses in flight than level 1, and enough items ahead for a trip to memory.
constexpr std::size_t prefetch_from_slots = 8192, sweep_ahead = 128;

/// How many of a sweep's `count` items should prefetch for a later one.
constexpr std::size_t lookahead(std::size_t count, std::size_t slot_count) noexcept {
    return slot_count >= prefetch_from_slots ? count - smaller(count, sweep_ahead) : 0;
}

// ---- The parts of a registry ----------------------------------------------------------------------
//
// A slot's journey, with the function that takes it each step:
//
//     free
//      |  lifecycle::issue        runs the constructor, if any; if that throws, the slot is free again
//      v
//     live                        a lease or a transient; or with no object, an external or a pending lease,
//      |                          to which lifecycle::emplace gives one
//      |  slot_table::end_identity, for release, drain, begin_frame, clear and begin_epoch
//      v
//     ended ------> held          by pins, a running emplace or a pool, which may make it live again
//      |             |  release_pipeline::let_go, as the last hold ends; ~pinned gets there through lifecycle::unpin
//      v             v
//     dying <--------+            on a list; the next begin_frame notes how far that reaches, in fence_schedule
//      |  release_pipeline::collect, once that frame is done; in a plain registry, before the call returns
//      v
//     destroyed                   lifecycle::destroy runs the deleter, then ~T, if there is an object
//      |  release_pipeline::free_oldest
//      v
//     free, or retired after its last generation
//
// The usual release in a plain registry would make a dying list of one, so release_pipeline::end takes that slot
// from ended to free itself.

struct bit_table {
    std::uint32_t at[32]{};
    constexpr bit_table() noexcept {
        for (unsigned index = 0; index != 32; ++index) at[index] = 1U << index;
    }
};
GENREG_PER_MODULE inline constexpr bit_table single_bits;

enum class slot_index : std::uint32_t {}; // no store to a T can alias an enum, so loops keep their registers

/// One word a slot, apart from the objects, so that a match touches no object. The generation is at the
/// top of the word and the flags are at the bottom. A live object's word equals the word that its handle
/// asks for, so one compare checks generation, state and kind.
template <class Layout, class Threading, class Allocator> class slot_table {
public:
    using word = std::conditional_t<Layout::generation_bits <= 28, std::uint32_t, std::uint64_t>;
    static constexpr word transient = 1, ended = 2;
    static constexpr word no_object = 4;          // pending, or with `transient` an external
    static constexpr word vacant = 8;             // free; marked only while shrink_to_fit runs
    static constexpr std::size_t group_size = 64; // searches go a group of slots at a time

    /// An identity: a slot in range, and its word apart from `no_object`. No word is 0, so {} matches nothing.
    struct key {
        std::uint32_t slot;
        word state;
    };

    explicit slot_table(const Allocator& allocator) noexcept : words_(allocator) {}

    static constexpr bool has_object(word state) noexcept { return (state & no_object) == 0; }
    static constexpr bool is_last_generation(word state) noexcept { return state >= generation_mask; }

    [[nodiscard]] GENREG_INLINE std::size_t count() const noexcept { return count_; }
    [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }
    [[nodiscard]] GENREG_INLINE word get(std::size_t slot) const noexcept { return word(stored(words_[slot])); }
    void change(std::size_t slot, word set, word cleared) noexcept {
        words_[slot] = stored((get(slot) | set) & ~cleared);
    }
    [[nodiscard]] bool is_live(key wanted) const noexcept { return (get(wanted.slot) & ~no_object) == wanted.state; }

    // -- Between handles and keys. `flags` is what the kind of handle asks for: 0 or `transient`, and more for
    // another frame's. It never comes from the handle's bits, so no bit pattern can ask for an ended slot.

    [[nodiscard]] std::uint32_t epoch() const noexcept { return std::uint32_t(epoch_base_ >> Layout::slot_bits); }
    void set_epoch(std::uint64_t next) noexcept { epoch_base_ = (next & Layout::max_epoch) << Layout::slot_bits; }

    /// Another epoch puts it out of range.
    [[nodiscard]] GENREG_INLINE std::uint64_t slot_of(std::uint64_t bits) const noexcept {
        return (bits >> Layout::generation_bits) - epoch_base_;
    }
    [[nodiscard]] GENREG_INLINE key key_of(std::uint64_t bits, word flags) const noexcept {
        if (slot_of(bits) >= count()) [[unlikely]]
            return {};
        return {static_cast<std::uint32_t>(slot_of(bits)), static_cast<word>((bits << generation_shift) + flags)};
    }
    [[nodiscard]] GENREG_INLINE std::uint64_t bits_of(std::size_t slot, word state) const noexcept {
        return (epoch_base_ + slot) << Layout::generation_bits | state >> generation_shift;
    }

    /// The match of a resolve. Everything is read before the first branch, so that a loop reads it once.
    [[nodiscard]] GENREG_INLINE bool matches(std::uint64_t bits, std::uint64_t flags,
                                             std::size_t& slot) const noexcept {
        const std::size_t slot_count = count_;
        const element* const words = words_.data();
        const std::uint64_t wanted = (bits >> Layout::generation_bits) - epoch_base_;
        slot = static_cast<std::size_t>(wanted);
        if (flags <= transient && wanted < slot_count) [[likely]]
            return word(stored(words[slot])) == static_cast<word>((bits << generation_shift) + flags);
        return false;
    }
    [[nodiscard]] GENREG_INLINE bool is_external(std::uint64_t bits) const noexcept {
        const key wanted = key_of(bits, transient | no_object);
        return wanted.state != 0 && get(wanted.slot) == wanted.state;
    }

    /// Why a handle was refused, in the order of checks that the manual promises.
    [[nodiscard]] GENREG_COLD GENREG_PURE resolve_status explain(std::uint64_t bits, std::uint64_t flags,
                                                                 bool view_releasing = false) const noexcept {
        if (bits == 0) return resolve_status::invalid_slot;
        if (flags > transient) return resolve_status::wrong_frame;
        if (slot_of(bits) > Layout::max_slot) return resolve_status::wrong_epoch;
        const key wanted = key_of(bits, static_cast<word>(flags));
        const word state = slot_of(bits) < count() ? get(static_cast<std::size_t>(slot_of(bits))) : 0;
        if ((state & generation_mask) == 0) return resolve_status::invalid_slot;
        if ((state & generation_mask) != (wanted.state & generation_mask)) return resolve_status::reused_slot;
        if ((state & ended) != 0) return resolve_status::released;
        const bool right_kind = (state & ~no_object) == wanted.state;
        if (right_kind && view_releasing) return resolve_status::not_owner;
        // A handle of the right kind is pending, or was until another thread finished it a moment ago.
        const bool pending = right_kind || (state & (no_object | transient)) == no_object;
        return pending ? resolve_status::pending : resolve_status::invalid_slot;
    }

    // -- Beginning and ending identities. Threads that change a word hold the lock that covers its slot.

    /// Filling the bits below the generation and adding 1 gives the next one. The store publishes the object.
    GENREG_INLINE key begin_identity(std::uint32_t slot, word flags) noexcept {
        const word state = ((get(slot) | ~generation_mask) + 1) | flags;
        words_[slot] = stored{state};
        return {slot, state & ~no_object};
    }
    GENREG_INLINE bool end(key target) noexcept { return end_identity<false>(words_.data(), target) != 0; }

    /// Ends the identities that match (from the last, if `Step` is -1), writes their slots from `out` on, and returns
    /// where that stopped. It may write one entry more. It branches until it meets a stale key, as those come in no
    /// order that a CPU can learn.
    template <int Step> slot_index* end_all(const key* first, const key* last, slot_index* out) noexcept {
        if (Step < 0) std::swap(first, last);
        end_run<Step, true>(end_run<Step, false>(first, last, out), last, out);
        return out;
    }

    /// Bit i tells whether slot i of the group has none of `flags`.
    [[nodiscard]] std::uint64_t without(word flags, std::size_t first_slot) const noexcept {
        const element* const first = words_.data() + first_slot;
        const auto all_ones_if_found = [&](std::size_t index) {
            return 0U - ((word(stored(first[index])) & flags) == 0);
        };
        std::uint32_t low = 0, high = 0; // two halves and a table of bits, which compilers vectorise
        for (std::size_t index = 0; index != 32; ++index) {
            low |= single_bits.at[index] & all_ones_if_found(index);
            high |= single_bits.at[index] & all_ones_if_found(index + 32);
        }
        return std::uint64_t{high} << 32 | low;
    }
    /// Calls `visit(first, last)` with the keys of each group's live identities.
    void for_each_live_group(auto visit) const noexcept {
        for (std::size_t first = 0; first < count(); first += group_size) {
            key live[group_size], *last = live;
            for (std::uint64_t found = without(ended, first); found != 0; found &= found - 1) {
                const std::size_t slot = first + static_cast<unsigned>(std::countr_zero(found));
                *last++ = {static_cast<std::uint32_t>(slot), get(slot) & ~no_object};
            }
            if (last != live) visit(live, last);
        }
    }
    [[nodiscard]] GENREG_INLINE const void* address_of(std::size_t slot) const noexcept { return words_.data() + slot; }

    void reserve(std::size_t capacity) {
        words_.reserve(whole_groups(capacity), whole_groups(count_));
        capacity_ = capacity;
    }
    void add(std::size_t extra) noexcept {
        for (std::size_t slot = whole_groups(count_); slot != whole_groups(count_ + extra); ++slot)
            ::new (&words_[slot]) element(stored{ended});
        count_ = count_ + extra;
    }

private:
    enum class stored : word {};
    using element = typename Threading::template published<stored>;
    static constexpr unsigned generation_shift = sizeof(word) * 8 - Layout::generation_bits;
    static constexpr word generation_mask = ~word{0} << generation_shift;

    /// The one release path: every identity ends here. Returns 1 if it was live, else 0.
    template <bool WithoutBranch> GENREG_INLINE static std::size_t end_identity(element* words, key target) noexcept {
        const word state = word(stored(words[target.slot]));
        const std::size_t match = (state & ~no_object) == target.state;
        if (WithoutBranch || match != 0) words[target.slot] = stored(state + ended * match); // sets the flag
        return match;
    }

    /// With branches, it stops after the first stale key. Returns where it stopped.
    template <int Step, bool WithoutBranch>
    GENREG_INLINE const key* end_run(const key* next, const key* last, slot_index*& out) noexcept {
        element* const words = words_.data();
        const auto end_next = [&] {
            const key target = Step > 0 ? *next++ : *--next;
            *out = slot_index{target.slot};
            const std::size_t match = end_identity<WithoutBranch>(words, target);
            out += match;
            return WithoutBranch || match != 0;
        };
        const key* const far_end = next + Step * std::ptrdiff_t(lookahead(std::size_t(Step * (last - next)), count_));
        GENREG_UNROLL while (next != far_end) {
            GENREG_PREFETCH(words + next[Step * std::ptrdiff_t{sweep_ahead}].slot, 2);
            if (!end_next()) return next;
        }
        GENREG_UNROLL while (next != last) {
            if (!end_next()) return next;
        }
        return last;
    }

    static constexpr std::size_t whole_groups(std::size_t count) noexcept { return count + (0 - count) % group_size; }

    typename Threading::template published<std::size_t> count_{0};
    std::uint64_t epoch_base_ = 0; // the epoch, placed above the slot as in a handle
    buffer<element, Allocator, Threading> words_;
    std::size_t capacity_ = 0;
};

/// The free slots, last in, first out, and the dying ones, first in, first out. They share a buffer with
/// room for every slot and half as many again, so adding to either never allocates, and seldom slides.
///
///     [ free -->     dying -->        ]
///               ^top_ ^oldest_ ^newest_end_
template <class Allocator> class slot_lists {
public:
    explicit slot_lists(const Allocator& allocator) noexcept : entries_(allocator) {}

    [[nodiscard]] std::size_t free_count() const noexcept { return static_cast<std::size_t>(top_ - entries_.data()); }
    [[nodiscard]] bool has_free() const noexcept { return top_ != entries_.data(); }
    [[nodiscard]] std::uint32_t next_free() const noexcept { return std::uint32_t(top_[-1]); }
    std::uint32_t pop_free() noexcept { return std::uint32_t(*--top_); }
    GENREG_INLINE void push_free(std::uint32_t slot) noexcept {
        if (top_ == oldest_) [[unlikely]]
            slide_to(top_ + (limit_ - newest_end_) / 2);
        *top_++ = slot_index{slot};
    }

    [[nodiscard]] slot_index* oldest() const noexcept { return oldest_; }
    [[nodiscard]] std::size_t dying_count() const noexcept { return static_cast<std::size_t>(newest_end_ - oldest_); }
    /// A position counts the slots that had joined the dying list by then, since the registry's start.
    [[nodiscard]] std::uint64_t start_position() const noexcept { return passed_; }
    [[nodiscard]] std::uint64_t end_position() const noexcept { return passed_ + dying_count(); }

    GENREG_INLINE void push_dying(std::uint32_t slot) noexcept {
        if (newest_end_ == limit_) [[unlikely]]
            slide_to(top_);
        *newest_end_++ = slot_index{slot};
    }
    /// `write(first)` appends up to `most` slots, may write one entry more, and returns the end.
    void append_dying(std::size_t most, auto write) noexcept {
        const auto room = static_cast<std::size_t>(limit_ - newest_end_);
        if (oldest_ != top_ && (room <= most || dying_count() == 0)) slide_to(top_);
        newest_end_ = write(newest_end_);
    }

    /// Calls `vacate(slot)`, which may add to the lists, for the `count` oldest dying slots, and frees those for
    /// which it is true. The rest retire. The first `far_count` of them prefetch for a later one.
    GENREG_INLINE void free_oldest(std::size_t count, std::size_t far_count, auto prefetch, auto vacate) noexcept {
        const auto free_next = [&] {
            const slot_index slot = *oldest_;
            if (vacate(std::uint32_t(slot))) *top_++ = slot;
            else ++retired_;
            ++oldest_;
        };
        for (std::size_t left = far_count; left != 0; --left) {
            prefetch(std::uint32_t(oldest_[sweep_ahead]));
            free_next();
        }
        GENREG_UNROLL for (std::size_t left = count - far_count; left != 0; --left) free_next();
        passed_ += count;
    }
    /// The same with nothing to do for each. If the lists touch, only the line between them moves.
    void free_oldest(std::size_t count) noexcept {
        if (top_ != oldest_) std::memmove(top_, oldest_, count * sizeof(slot_index));
        top_ += count;
        drop_oldest(count, 0);
    }
    void drop_oldest(std::size_t count, std::size_t retired) noexcept {
        oldest_ += count;
        passed_ += count;
        retired_ += retired;
    }
    [[nodiscard]] std::size_t retired_count() const noexcept { return retired_; }

    void reserve(std::size_t capacity) {
        const std::size_t free = free_count(), dying = dying_count();
        slide_to(top_);
        entries_.reserve(capacity + capacity / 2 + 2, free + dying);
        top_ = oldest_ = entries_.data() + free;
        newest_end_ = oldest_ + dying;
        limit_ = entries_.data() + entries_.capacity();
    }

private:
    GENREG_COLD void slide_to(slot_index* first) noexcept {
        const std::size_t count = dying_count();
        if (count != 0) std::memmove(first, oldest_, count * sizeof(slot_index));
        oldest_ = first;
        newest_end_ = first + count;
    }
    slot_index *top_ = nullptr, *oldest_ = nullptr, *limit_ = nullptr, *newest_end_ = nullptr;
    buffer<slot_index, Allocator, unshared> entries_;
    std::uint64_t passed_ = 0;
    std::size_t retired_ = 0;
};

/// What the pipeline keeps for one thread. The lists say how many slots are free and dying, and these counts cover
/// the slots that are neither, nor simply live. So an ordinary life changes none of them: one more store made
/// release and acquire up to half as slow again. They wrap, and only a count's sum over all lanes means anything.
///
///     a slot that is                              inert   extra_waiting
///     live with no object, or idle in a pool        1          0
///     ended, and held by a pin or emplace           1          1, or 0 with no object
///     dying with no object                          0         -1
template <class Key, class Allocator> struct lane_state {
    explicit lane_state(const Allocator& allocator) noexcept : transients(allocator) {}
    using tally = char32_t;          // an integer that no T aliases
    tally held = 0;                  // slots with a hold
    tally constructing = 0;          // slots in which a constructor is running
    tally inert = 0;                 // on no list, yet with no live object
    tally extra_waiting = 0;         // what stats().waiting adds to the dying list's length
    list<Key, Allocator> transients; // this frame's, oldest first
};

/// Threading for a registry that one thread changes at a time. concurrent.hpp has the other kind.
struct single_threaded : unshared {
    static constexpr std::uint32_t max_slot = UINT32_MAX - 1;
    using counter = std::size_t;
    static void pause() noexcept {}

    /// Held while deleters may run.
    class deleter_lock {
    public:
        void lock() noexcept { held_ = true; }
        void unlock() noexcept { held_ = false; }
        [[nodiscard]] bool held_here() const noexcept { return held_; }

    private:
        bool held_ = false;
    };

    /// A lane is where a thread takes free slots and leaves ended ones. Here there is one, and no lock, so most
    /// of these calls do nothing; the comments say what they are for where there are many.
    template <class State, class Allocator> class lanes : public State, public slot_lists<Allocator> {
    public:
        explicit lanes(const Allocator& allocator) noexcept
            : State(allocator), slot_lists<Allocator>(allocator), holds_(allocator) {}

        // These lock this thread's lane (and a slot), or every lane, while the result lives. `->` is this lane.
        lanes& enter(std::uint32_t /*slot*/ = 0) noexcept { return *this; }
        lanes& enter_all() noexcept { return *this; }
        State* operator->() noexcept { return this; }
        static void unlock() noexcept {}
        static void lock() noexcept {}
        lanes& widen() noexcept { return *this; } // enter_all, after unlock
        lanes& lend() noexcept { return *this; }  // a copy to pass to a rare path
        std::uint32_t& holds(std::size_t slot) noexcept { return holds_[slot]; }
        static void prefetch_free(const auto& /*addresses*/) noexcept {}

        // A sweep can follow what its own deleters release, and leave what other threads do meanwhile.
        static void follow_own_releases(bool /*on*/) noexcept {}
        [[nodiscard]] std::uint64_t own_end_position() const noexcept { return this->end_position(); }

        // These need every lane.
        void for_each_lane(auto visit) { visit(static_cast<State&>(*this)); }
        slot_lists<Allocator>& gather() noexcept { return *this; } // the dying list, with every lane's ended slots
        static bool borrow(std::size_t /*new_slots_that_fit*/) noexcept { return false; } // from another lane
        static std::size_t new_slots_wanted() noexcept { return 1; }
        static std::size_t never_taken() noexcept { return 0; }
        void add_new_slots(std::uint32_t first, std::size_t /*count*/) noexcept {
            holds_[first] = 0;
            this->push_free(first);
        }
        void take_all_free(auto visit) noexcept {
            while (this->has_free()) visit(this->pop_free());
        }
        void reserve(std::size_t capacity, std::size_t count) {
            slot_lists<Allocator>::reserve(capacity);
            holds_.reserve(capacity, count);
        }

    private:
        buffer<std::uint32_t, Allocator, unshared> holds_;
    };

    /// Holds the intent to release, and never interprets it.
    template <class Key, class Allocator> struct queue : list<Key, Allocator> {
        using list<Key, Allocator>::list;
        bool try_push(Key target) noexcept {
            if (this->room() == 0) return false;
            this->push(target);
            return true;
        }
        void consume(auto use) noexcept {
            use(this->begin(), this->end());
            this->clear();
        }
    };
};

/// Which frame each dying slot waits for. A record says that those before a position ended by a frame.
template <class Allocator> class fence_schedule {
public:
    explicit fence_schedule(const Allocator& allocator) noexcept : records_(allocator) {}

    /// After this, one `seal` cannot fail.
    void prepare() {
        if (records_.room() != 0) return;
        const record* const first_kept = records_.begin() + std::exchange(passed_, 0U);
        records_.keep_if([&](const record& each) { return &each >= first_kept; });
        records_.make_room(1);
    }
    /// Frame 0 is never signalled, so its slots go with the next frame's.
    void seal(std::uint64_t frame, std::uint64_t position) noexcept {
        if (frame != 0 && position != sealed_) records_.push({frame, sealed_ = position});
    }
    /// The position up to which slots may go once `completed` is done; 0 if an earlier call said as much.
    std::uint64_t ripe(std::uint64_t completed) noexcept {
        std::uint64_t position = 0;
        for (; passed_ != records_.size() && records_.begin()[passed_].frame <= completed; ++passed_)
            position = records_.begin()[passed_].position;
        return position;
    }

private:
    struct record {
        std::uint64_t frame, position;
    };
    list<record, Allocator> records_;
    std::size_t passed_ = 0;
    std::uint64_t sealed_ = 0;
};

/// Takes slots from `end_identity` back to free: the holds, the dying list and its fences. `inside` and `all` are
/// what `enter` and `enter_all` gave: a single_threaded::lanes, with a lane_state behind `->`. `objects` is the
/// `lifecycle`, which says what a slot holds and destroys it. An odd slot has no object, or is on its last generation.
template <class Key, class Threading, class Allocator, bool Fenced> class release_pipeline {
    using state = lane_state<Key, Allocator>;
    using tally = typename state::tally;

public:
    /// A slot's holds are one word: a count of pins or of one `emplace`, below these flags.
    static constexpr std::uint32_t kept = 1U << 31;     // by a pool
    static constexpr std::uint32_t unpinned = 1U << 30; // a pin outlasted a kept object's handle, and has gone

    explicit release_pipeline(const Allocator& allocator) noexcept : lanes_(allocator), fences_(allocator) {}

    /// Locks this thread's lane; with a slot, that slot as well; or everything.
    [[nodiscard]] GENREG_INLINE decltype(auto) enter(auto... slot) const noexcept { return lanes_.enter(slot...); }
    [[nodiscard]] decltype(auto) enter_all() const noexcept { return lanes_.enter_all(); }
    void reserve(std::size_t capacity, std::size_t count) { lanes_.reserve(capacity, count); }

    [[nodiscard]] static std::size_t live(auto& all, std::size_t slot_count) noexcept {
        const std::size_t listed = all.free_count() + all.dying_count() + all.retired_count();
        return tally(slot_count - listed - total(all, &state::inert) - constructing(all));
    }
    [[nodiscard]] static std::size_t waiting(auto& all) noexcept {
        return tally(all.dying_count() + total(all, &state::extra_waiting));
    }
    [[nodiscard]] static std::size_t held(auto& all) noexcept { return total(all, &state::held); }
    [[nodiscard]] static std::size_t constructing(auto& all) noexcept { return total(all, &state::constructing); }
    /// Whether the caller is a deleter or, where it cannot be another thread's, a constructor.
    [[nodiscard]] bool in_callback() const noexcept {
        return deleters_.held_here() || (!Threading::concurrent && enter()->constructing != 0);
    }

    // -- From free to live.

    /// Runs `construct()`, which is a user's code, with no lock held.
    GENREG_INLINE static void run_constructor(auto& inside, bool for_pending_lease, auto construct) {
        inside->inert -= for_pending_lease;
        ++inside->constructing;
        inside.unlock();
        const at_exit relock([&]() GENREG_INLINE_LAMBDA {
            inside.lock();
            --inside->constructing;
            inside->inert += for_pending_lease;
        });
        construct();
    }
    GENREG_INLINE void count_identity(auto& inside, bool has_object, bool last_generation) noexcept {
        inside->inert += !has_object;
        if (!has_object) ++odd_;
        if (last_generation) [[unlikely]]
            ++odd_;
    }
    GENREG_INLINE void count_emplaced(auto& inside, bool ended) noexcept {
        --odd_;
        if (ended) ++inside->extra_waiting;
        else --inside->inert;
    }
    /// A pool's object gets a new identity, or falls idle.
    GENREG_INLINE static void count_kept(auto& inside, bool live) noexcept { live ? --inside->inert : ++inside->inert; }

    // -- Holds. `what` is 1 or `kept`.

    GENREG_INLINE void hold(auto& inside, std::uint32_t slot, std::uint32_t what) noexcept {
        inside->held += inside.holds(slot) == 0;
        inside.holds(slot) += what;
    }
    /// An ended slot joins the dying list with its last hold. Returns whether the object is now idle in a pool.
    GENREG_INLINE bool let_go(auto& inside, std::uint32_t slot, std::uint32_t what, bool ended) noexcept {
        std::uint32_t& holds = inside.holds(slot);
        holds = (holds - what) & ~unpinned;
        inside->held -= holds == 0;
        if (!ended) return false;
        if (what == kept) ++inside->extra_waiting; // it was idle
        if (holds == kept) holds |= unpinned;
        if (holds == 0) {
            --inside->inert;
            --inside->extra_waiting;
            inside.push_dying(slot);
        }
        return (holds & unpinned) != 0;
    }

    // -- From the end of an identity to the dying list.

    GENREG_INLINE void end(auto& inside, std::uint32_t slot, bool odd, auto& objects) noexcept {
        // With one lane, its count spares a look at the slot's own holds.
        const bool may_be_held = (Threading::concurrent ? inside.holds(slot) : inside->held) != 0;
        if (odd || may_be_held) [[unlikely]] {
            if (!count_ended(inside, slot, objects)) inside.push_dying(slot);
        } else if (Fenced || deleters_.held_here()) {
            inside.push_dying(slot);
        } else [[likely]] { // a plain registry's usual release
            ++inside->inert;
            deleters_.lock();
            objects.destroy(slot);
            deleters_.unlock();
            --inside->inert;
            inside.push_free(slot);
            GENREG_ASSUME(inside.has_free()); // so an acquire that follows need not ask
            if (!objects.runs_code()) return;
        }
        destroy_unless_fenced(objects);
    }
    /// `end_identities(out)` writes up to `most` slots, and returns the end.
    void end_all(auto& all, std::size_t most, auto end_identities, auto& objects) noexcept {
        all.gather().append_dying(most, [&](slot_index* const first) {
            slot_index *const last = end_identities(first), *out = first;
            if (odd_ == 0 && held(all) == 0) [[likely]]
                return last;
            for (const slot_index* each = first; each != last; ++each)
                if (!count_ended(all, std::uint32_t(*each), objects)) *out++ = *each;
            return out;
        });
    }

    // -- Fences. Once `prepare_frame` has returned, `end_frame` cannot fail.

    void prepare_frame() {
        if (Fenced) fences_.prepare();
    }
    /// Needs the dying list to be empty. The next epoch's frames start again, and must not queue behind these.
    void forget_frames() noexcept { fences_.ripe(every_frame); }
    void end_frame(auto& all, std::uint64_t frame) noexcept {
        if (Fenced) fences_.seal(frame, all.gather().end_position());
        all.follow_own_releases(false); // from here on they belong to the next frame
    }

    // -- From the dying list to free. These return how many objects they destroyed.

    /// `completed()` runs with everything locked, and gives the last finished frame. If that is `every_frame`,
    /// the sweep goes on to what its own deleters release.
    GENREG_NOINLINE std::size_t collect(auto completed, auto& objects) noexcept {
        deleters_.lock();
        std::uint64_t frame = 0, first = 0, last = 0;
        {
            auto&& all = enter_all();
            frame = completed();
            first = all.gather().start_position();
            last = fences_.ripe(frame);
            if (frame == every_frame) last = all.gather().end_position();
            all.follow_own_releases(frame == every_frame);
        }
        std::size_t destroyed = 0;
        while (first < last) {
            destroyed += free_oldest(static_cast<std::size_t>(last - first), objects);
            first = last;
            if (frame == every_frame) last = enter().own_end_position();
        }
        enter().follow_own_releases(false);
        deleters_.unlock();
        return destroyed;
    }
    std::size_t collect_all(auto& objects) noexcept {
        return collect([] { return every_frame; }, objects);
    }
    /// Inside a deleter, the loop that runs that deleter will do it. So a chain of owners needs no stack.
    GENREG_INLINE std::size_t destroy_unless_fenced(auto& objects) noexcept {
        if constexpr (!Fenced)
            if (lanes_.dying_count() != 0 && !deleters_.held_here()) [[unlikely]]
                return collect_all(objects);
        return 0;
    }

private:
    static std::size_t total(auto& all, auto count) noexcept {
        tally sum = 0;
        all.for_each_lane([&](const state& lane) { sum += lane.*count; });
        return sum;
    }

    /// For a slot whose identity has just ended. Returns whether it is held.
    GENREG_INLINE bool count_ended(auto& inside, std::uint32_t slot, auto& objects) noexcept {
        const std::uint32_t holds = inside.holds(slot);
        const bool has_object = objects.has_object(slot);
        if (holds != 0 && has_object) {
            ++inside->inert;
            inside->extra_waiting += (holds & kept) == 0;
        } else if (holds == 0 && !has_object) {
            --inside->inert;
            --inside->extra_waiting;
        }
        return holds != 0;
    }

    /// The one place that frees or retires a slot that has been dying.
    std::size_t free_oldest(std::size_t count, auto& objects) noexcept {
        std::size_t destroyed = count;
        const auto prefetch = [&](std::uint32_t slot) GENREG_INLINE_LAMBDA { objects.prefetch(slot); };
        const std::size_t far_count = objects.runs_code() ? lookahead(count, objects.slot_count()) : 0;
        if (odd_ != 0) {
            lanes_.free_oldest(count, far_count, prefetch, [&](std::uint32_t slot) {
                const bool has_object = objects.has_object(slot), spent = objects.is_spent(slot);
                if (has_object) objects.destroy(slot);
                if (has_object && !spent) return true;
                auto&& inside = enter(slot);
                odd_ -= std::size_t{!has_object} + spent;
                destroyed -= !has_object;
                inside->extra_waiting += !has_object;
                objects.mark_vacated(slot);
                return !spent;
            });
        } else if (objects.runs_code()) {
            lanes_.free_oldest(count, far_count, prefetch, [&](std::uint32_t slot) {
                objects.destroy(slot);
                return true;
            });
        } else {
            lanes_.free_oldest(count);
        }
        return destroyed;
    }

    mutable typename Threading::template lanes<state, Allocator> lanes_;
    typename Threading::deleter_lock deleters_;
    typename Threading::counter odd_{0}; // while there is no odd slot, sweeps do not look for one
    fence_schedule<Allocator> fences_;
};

/// The objects, which never move: a reserved block, then pages as they are needed. Once there are pages,
/// their table covers the block too, so that `at` has no branch that depends on the slot.
template <class T, class Deleter, class Threading, class Allocator> class object_store {
    template <class Value> using published = typename Threading::template published<Value>;
    using stored = std::remove_const_t<T>;

public:
    object_store(Deleter&& deleter, const Allocator& allocator)
        : pages_(allocator), externals_(allocator), deleter_(std::forward<Deleter>(deleter)), allocator_(allocator) {
        if constexpr (std::is_pointer_v<Deleter>)
            if (deleter_ == nullptr) detail::fail<std::invalid_argument>("the deleter is a null pointer");
    }
    object_store(const object_store&) = delete;
    object_store& operator=(const object_store&) = delete;
    ~object_store() {
        free_pages([](std::size_t /*first*/, std::size_t /*last*/) { return false; });
        give_back(block_, block_size_);
    }

    /// Good until the store grows. The padding makes the block end where a page ends.
    struct view {
        stored* block;
        const published<std::uintptr_t>* pages;
        std::size_t padding;
        [[nodiscard]] GENREG_INLINE stored* at(std::size_t slot) const noexcept {
            if (pages == nullptr) [[likely]]
                return block + slot;
            const std::size_t place = slot + padding;
            // NOLINTNEXTLINE(performance-no-int-to-ptr): the first page starts before the block, so it is no pointer
            return reinterpret_cast<stored*>(pages[place / page_size] + place % page_size * sizeof(T));
        }
    };
    [[nodiscard]] GENREG_INLINE view now() const noexcept { return {block_, pages_.data(), padding_}; }
    [[nodiscard]] GENREG_INLINE stored* at(std::size_t slot) const noexcept { return now().at(slot); }
    [[nodiscard]] GENREG_INLINE published<T*>& external(std::size_t slot) const noexcept { return externals_[slot]; }

    /// Calls `fetch(address)` for each cache line of an object's first 256 bytes.
    GENREG_INLINE void for_each_line(std::size_t slot, auto fetch) const noexcept {
        constexpr std::size_t size = smaller(sizeof(T), 256);
        const auto fetch_at = [&, first = reinterpret_cast<std::uintptr_t>(at(slot))](std::size_t offset)
                                  GENREG_INLINE_LAMBDA {
                                      // NOLINTNEXTLINE(performance-no-int-to-ptr): the slot may have no page
                                      fetch(reinterpret_cast<const void*>(first + offset));
                                  };
        GENREG_UNROLL for (std::size_t offset = 0; offset < size; offset += 64) fetch_at(offset);
        constexpr bool may_straddle_one_more = sizeof(T) % 64 != 0 && 64 % sizeof(T) != 0;
        if constexpr (may_straddle_one_more) fetch_at(size - 1);
    }

    /// Where to construct. Null if the slot has no page, or must first be made ready by `prepare_place`.
    [[nodiscard]] GENREG_INLINE void* place_of(std::size_t slot) const noexcept {
        if (unpoison_ != nullptr || !has_page(slot)) [[unlikely]]
            return nullptr;
        GENREG_ASSUME(at(slot) != nullptr);
        return at(slot);
    }
    /// Needs the slot to have its page.
    [[nodiscard]] GENREG_INLINE void* prepare_place(std::size_t slot) const noexcept {
        unpoison(at(slot), 1);
        return at(slot);
    }

    /// Whether `destroy` does anything.
    static constexpr bool runs_code() noexcept {
#ifdef GENREG_ASAN
        return true;
#else
        return !std::is_trivially_destructible_v<T> || !std::is_same_v<Deleter, no_deleter>;
#endif
    }
    GENREG_INLINE void destroy(std::size_t slot, auto get_lease) noexcept {
        T* const object = at(slot);
        if constexpr (std::is_invocable_v<Deleter&, T&>) deleter_(*object);
        else deleter_(*object, get_lease());
        object->~T();
#ifdef GENREG_ASAN // so that a kept pointer is reported as it would be after delete. Threads cannot share a granule.
        if (Threading::concurrent && sizeof(T) % 8 != 0) return;
        unpoison_ = &__asan_unpoison_memory_region;
        __asan_poison_memory_region(object, sizeof(T));
#endif
    }

    void reserve_block(std::size_t count) {
        block_ = blocks::allocate<stored>(allocator_, count);
        block_size_ = count;
        padding_ = (0 - count) % page_size;
    }
    /// Makes the table cover `capacity` slots.
    void reserve(std::size_t capacity) {
        const std::size_t known = pages_.capacity(), count = page_of(capacity - 1) + 1;
        if (capacity <= block_size_) return;
        pages_.reserve(count, known, [&](std::size_t page) {
            const std::uintptr_t start = reinterpret_cast<std::uintptr_t>(block_) - padding_ * sizeof(T);
            return page < page_of(block_size_) ? start + page * page_size * sizeof(T) : 0;
        });
    }
    [[nodiscard]] GENREG_INLINE bool has_page(std::size_t slot) const noexcept {
        if (pages_.data() == nullptr) [[likely]]
            return true;
        return pages_[page_of(slot)] != 0;
    }
    void provide_page(std::size_t slot) {
        if (!has_page(slot)) add_page(page_of(slot));
    }
    /// Frees each page unless `in_use(first slot, end slot)`.
    void free_pages(auto in_use) noexcept {
        for (std::size_t first = block_size_; page_of(first) < pages_.capacity(); first += page_size) {
            if (!has_page(first) || in_use(first, first + page_size)) continue;
            give_back(at(first), page_size);
            pages_[page_of(first)] = 0;
        }
    }
    [[nodiscard]] bool has_externals(std::size_t count) const noexcept { return externals_.capacity() >= count; }
    void provide_externals(std::size_t count) {
        const std::size_t known = externals_.capacity();
        if (known < count) externals_.reserve(larger(count, known * 2), known, [](std::size_t) { return nullptr; });
    }

private:
    static constexpr std::size_t page_size = std::bit_floor(larger(16384 / sizeof(T), 1));
    [[nodiscard]] std::size_t page_of(std::size_t slot) const noexcept { return (slot + padding_) / page_size; }
    GENREG_INLINE void unpoison(void* first, std::size_t count) const noexcept {
        if (void (*const call)(const volatile void*, std::size_t) = unpoison_) [[unlikely]]
            call(first, count * sizeof(T));
    }
    GENREG_COLD void add_page(std::size_t page) {
        pages_[page] = reinterpret_cast<std::uintptr_t>(blocks::allocate<stored>(allocator_, page_size));
    }
    void give_back(stored* first, std::size_t count) noexcept {
        unpoison(first, count);
        blocks::deallocate(allocator_, first);
    }

    stored* block_ = nullptr;
    std::size_t padding_ = 0;
    buffer<published<std::uintptr_t>, Allocator, Threading> pages_;            // 0 where there is no page
    published<void (*)(const volatile void*, std::size_t)> unpoison_{nullptr}; // for files built without the sanitizer
    std::size_t block_size_ = 0;
    buffer<published<T*>, Allocator, Threading> externals_;
    GENREG_MAY_BE_EMPTY Deleter deleter_;
    GENREG_MAY_BE_EMPTY Allocator allocator_;
};

/// Joins the three parts: each call moves slots one step on their journey. It speaks in keys, not handles.
template <class T, class Traits> class lifecycle {
public:
    using threading = typename Traits::threading;
    using allocator = typename std::allocator_traits<typename Traits::allocator>::template rebind_alloc<std::byte>;
    using table_type = slot_table<typename Traits::layout, threading, allocator>;
    using store_type = object_store<T, typename Traits::deleter, threading, allocator>;
    using word = typename table_type::word;
    using key = typename table_type::key;
    using pipeline_type = release_pipeline<key, threading, allocator, Traits::fenced>;
    static constexpr bool observed = !std::is_same_v<typename Traits::observer, no_observer>;
    using site = std::conditional_t<observed, call_site, unread_site>;
    static constexpr word transient = table_type::transient, no_object = table_type::no_object;

    lifecycle(registry_options<Traits>& chosen, const allocator& memory, tether::calls calls)
        : table(memory), store(std::forward<typename Traits::deleter>(chosen.deleter), memory), pipeline(memory),
          holders{calls}, max_slots(smaller(chosen.max_slots, slot_limit)) {
        if (const std::size_t count = smaller(chosen.reserve, max_slots); count != 0) {
            store.reserve_block(count);
            grow_to(count);
        }
    }

    [[nodiscard]] GENREG_INLINE auto lease_of(std::uint32_t slot, word state) const noexcept {
        lease<T, typename Traits::layout> made;
        made.bits_ = static_cast<typename Traits::layout::bits_type>(table.bits_of(slot, state));
        return made;
    }
    [[nodiscard]] auto lease_of(std::uint32_t slot) const noexcept { return lease_of(slot, table.get(slot)); }

    [[nodiscard]] std::size_t size(auto& all) const noexcept { return pipeline.live(all, table.count()); }
    [[nodiscard]] registry_stats stats(auto& all, std::size_t queued, std::size_t ignored_collects) const noexcept {
        const std::size_t ever_taken = table.count() - all.never_taken(), occupied = table.count() - all.free_count();
        const std::size_t capacity = max_slots != slot_limit ? max_slots : table.capacity();
        return {queued, pipeline.waiting(all), all.retired_count(), ever_taken, ignored_collects, occupied, capacity};
    }
    /// Calls `fetch(address)` for the cache lines of a slot's word and object.
    GENREG_INLINE void for_each_line(std::size_t slot, auto fetch) const noexcept {
        fetch(table.address_of(slot));
        store.for_each_line(slot, fetch);
    }
    template <int CacheLevel> GENREG_INLINE void prefetch_to_resolve(std::uint64_t bits) const noexcept {
        if (table.slot_of(bits) >= table.count()) [[unlikely]]
            return;
        const auto fetch = [](const void* line) GENREG_INLINE_LAMBDA { GENREG_PREFETCH(line, CacheLevel); };
        for_each_line(static_cast<std::size_t>(table.slot_of(bits)), fetch);
    }

    // -- From free to live.

    /// Takes a slot, fills it from `source`, and only then gives it its next generation. So no handle sees a
    /// half-made object, and if a constructor throws the slot goes back as it was. Gives {} if there is none.
    template <word Flags, bool MustSucceed> GENREG_INLINE key issue(auto& inside, auto source) {
        taken next{has_room<Flags>(inside) ? place_for<Flags>(inside.next_free()) : nullptr, 0};
        if (next.place != nullptr) [[likely]]
            next.slot = inside.pop_free();
        else next = make_room_and_take<Flags>(inside.lend(), MustSucceed);
        if (!MustSucceed && next.place == nullptr) return {};
        const std::uint32_t slot = next.slot;
        if constexpr (table_type::has_object(Flags)) {
            inside.prefetch_free([&](std::uint32_t later, auto fetch)
                                     GENREG_INLINE_LAMBDA { for_each_line(later, fetch); });
            bool filled = false;
            const at_exit undo([&]() GENREG_INLINE_LAMBDA {
                if (!filled) inside.push_free(slot);
            });
            pipeline.run_constructor(inside, false, [&]() GENREG_INLINE_LAMBDA { source(next.place); });
            filled = true;
        } else if constexpr ((Flags & transient) != 0) {
            store.external(slot) = source;
        }
        const key made = publish<Flags>(inside, slot);
        if constexpr (observed && table_type::has_object(Flags)) observer.on_made(lease_of(slot), object(slot));
        return made;
    }
    template <word Flags> GENREG_INLINE key publish(auto& inside, std::uint32_t slot) noexcept {
        const key made = table.begin_identity(slot, Flags);
        pipeline.count_identity(inside, table_type::has_object(Flags), table_type::is_last_generation(made.state));
        if ((Flags & transient) != 0) inside->transients.push(made);
        if constexpr (observed)
            observer.note_issue(lease_of(slot, made.state), (Flags & transient) != 0, table_type::has_object(Flags));
        return made;
    }

    /// Builds the object of a pending lease, and holds its slot meanwhile. Refuses any other key.
    GENREG_INLINE resolve_result<T> emplace(key target, auto source) {
        constexpr resolve_result<T> refused{nullptr, resolve_status::invalid_slot};
        if (target.state == 0) return refused;
        const std::uint32_t slot = target.slot;
        auto&& inside = pipeline.enter(slot);
        if (table.get(slot) != (target.state | no_object) || inside.holds(slot) != 0) return refused;
        pipeline.hold(inside, slot, 1);
        const at_exit finish([&]() GENREG_INLINE_LAMBDA {
            let_go(inside, slot, 1);
            pipeline.destroy_unless_fenced(*this);
        });
        if (!store.has_page(slot)) [[unlikely]]
            with_all(inside, [this, slot](auto& /*all*/) { store.provide_page(slot); });
        void* const place = store.prepare_place(slot);
        pipeline.run_constructor(inside, true, [&]() GENREG_INLINE_LAMBDA { source(place); });
        table.change(slot, 0, no_object);
        pipeline.count_emplaced(inside, has_ended(slot));
        if constexpr (observed) observer.on_made(lease_of(slot), object(slot));
        if (has_ended(slot)) return {nullptr, resolve_status::released, true};
        return {store.at(slot), resolve_status::resolved, true};
    }

    // -- From live to ended. Each of these goes through slot_table::end_identity.

    GENREG_INLINE bool end(key target, ended_by cause, site at) noexcept {
        if (target.state == 0) [[unlikely]]
            return false;
        auto&& inside = pipeline.enter(target.slot);
        if (!table.end(target)) [[unlikely]]
            return false;
        if constexpr (observed) observer.on_ended(lease_of(target.slot, target.state), cause, at);
        pipeline.end(inside, target.slot, !has_object(target.slot) || is_spent(target.slot), *this);
        return true;
    }
    /// Returns how many of the keys matched.
    template <int Step = 1> std::size_t end_all(auto& all, const key* first, const key* last, ended_by cause) noexcept {
        if (first == last || table.count() == 0) return 0;
        std::size_t matched = 0;
        const auto end_identities = [&](slot_index* const out) {
            matched = static_cast<std::size_t>(table.template end_all<Step>(first, last, out) - out);
            if constexpr (observed)
                for (std::size_t index = 0; index != matched; ++index)
                    observer.on_ended(lease_of(std::uint32_t(out[index])), cause, site{});
            return out + matched;
        };
        pipeline.end_all(all, static_cast<std::size_t>(last - first), end_identities, *this);
        return matched;
    }
    /// Returns how many of them had an object.
    std::size_t end_transients(auto& all, ended_by cause) noexcept {
        const std::size_t before = size(all);
        all.for_each_lane([&](auto& lane) {
            end_all<-1>(all, lane.transients.begin(), lane.transients.end(), cause); // newest first
            lane.transients.clear();
        });
        return before - size(all);
    }
    /// Takes the pools' objects too.
    void end_everything(auto& all, ended_by cause) noexcept {
        end_transients(all, cause);
        table.for_each_live_group([&](const key* first, const key* last) { end_all(all, first, last, cause); });
        const std::size_t count = pipeline.held(all) != 0 ? table.count() : 0;
        for (std::uint32_t slot = 0; slot != count; ++slot)
            if ((all.holds(slot) & pipeline_type::kept) != 0) stop_keeping(all, slot);
        ++clears;
    }

    // -- Holds.

    GENREG_INLINE void pin(auto& inside, std::uint32_t slot) noexcept {
        pipeline.hold(inside, slot, 1);
        observer.note_pins(slot, 1);
    }
    GENREG_INLINE void unpin(std::uint32_t slot, auto if_now_idle) noexcept {
        auto&& inside = pipeline.enter(slot);
        observer.note_pins(slot, -1);
        if (let_go(inside, slot, 1)) if_now_idle();
    }
    void stop_keeping(auto& inside, std::uint32_t slot) noexcept {
        observer.note_kept(slot, false);
        let_go(inside, slot, pipeline_type::kept);
    }
    GENREG_INLINE bool let_go(auto& inside, std::uint32_t slot, std::uint32_t what) noexcept {
        return pipeline.let_go(inside, slot, what, has_ended(slot));
    }

    // -- From dying to free: what the pipeline asks for.

    [[nodiscard]] GENREG_INLINE bool has_ended(std::uint32_t slot) const noexcept {
        return (table.get(slot) & table_type::ended) != 0;
    }
    [[nodiscard]] GENREG_INLINE bool has_object(std::uint32_t slot) const noexcept {
        return table_type::has_object(table.get(slot));
    }
    [[nodiscard]] GENREG_INLINE bool is_spent(std::uint32_t slot) const noexcept {
        return table_type::is_last_generation(table.get(slot));
    }
    [[nodiscard]] std::size_t slot_count() const noexcept { return table.count(); }
    static constexpr bool runs_code() noexcept { return observed || store_type::runs_code(); }
    GENREG_INLINE void prefetch(std::uint32_t slot) const noexcept { GENREG_PREFETCH(store.at(slot), 2); }
    /// The one place where an object is destroyed.
    GENREG_INLINE void destroy(std::uint32_t slot) noexcept {
        if constexpr (observed) observer.on_destroyed(lease_of(slot), object(slot));
        store.destroy(slot, [&] { return lease_of(slot); });
        observer.note_deleter_returned();
    }
    /// For shrink_to_fit, a retired slot has `no_object`, and one in which a constructor may run has not.
    void mark_vacated(std::uint32_t slot) noexcept {
        table.change(slot, is_spent(slot) ? no_object : 0, is_spent(slot) ? 0 : no_object);
    }

    // -- Sweeps.

    void check_sweep(const char* call) noexcept {
        if (pipeline.in_callback())
            detail::fail<void>(call, " was called while a constructor, deleter or destructor was running");
        observer.note_sweep();
    }
    [[nodiscard]] decltype(auto) begin_sweep(const char* call) noexcept {
        check_sweep(call);
        return pipeline.enter_all();
    }
    /// Calls `then()` at a moment when nothing is left, and everything is locked.
    void destroy_everything(const char* call, auto... then) noexcept {
        for (;; pipeline.collect_all(*this)) {
            auto&& all = begin_sweep(call);
            if (pipeline.constructing(all) != 0)
                detail::fail<void>(call, " was called while a constructor was running on another thread");
            end_everything(all, ended_by::begin_epoch);
            if (all.dying_count() != 0) continue;
            if (const std::size_t count = pipeline.held(all); count != 0)
                detail::fail<void>(call, " needs every pin to have ended; objects still pinned: ", count);
            (then(), ...);
            return;
        }
    }

    // -- Memory. The allocator is only ever called with everything locked.

    void reserve(std::size_t count) {
        [[maybe_unused]] auto&& all = pipeline.enter_all();
        const std::size_t doubled =
            threading::concurrent ? smaller(table.capacity() * 2, max_slots) : 0; // see `buffer`
        if (count > table.capacity()) grow_to(larger(count, doubled));
        for (std::size_t slot = 0; slot != count; ++slot) store.provide_page(slot);
    }
    void shrink_to_fit() noexcept {
        auto&& all = pipeline.enter_all();
        const auto is_vacant = [&](std::size_t slot) { return (table.get(slot) & table_type::vacant) != 0; };
        all.take_all_free([&](std::uint32_t slot) { table.change(slot, table_type::vacant, 0); });
        store.free_pages([&](std::size_t first, std::size_t last) {
            for (auto slot = static_cast<std::uint32_t>(first); slot < smaller(last, table.count()); ++slot)
                if (!is_vacant(slot) && (has_object(slot) || all.holds(slot) != 0)) return true;
            return false;
        });
        for (const bool on_a_page : {false, true}) { // so the remaining pages fill first, from the lowest slot
            for (auto slot = static_cast<std::uint32_t>(table.count()); slot-- != 0;) {
                if (!is_vacant(slot) || store.has_page(slot) != on_a_page) continue;
                table.change(slot, 0, table_type::vacant);
                all.push_free(slot);
            }
        }
    }
    /// Each running constructor has room set aside.
    GENREG_INLINE static bool has_room_for_a_transient(auto& inside) noexcept {
        return inside->transients.room() > inside->constructing;
    }
    /// Dropping the released ones first keeps churn within a frame at constant memory.
    GENREG_NOINLINE void make_room_for_transients(auto& all) {
        all->transients.keep_if([&](key made) { return table.is_live(made); });
        all->transients.make_room(all->constructing + std::size_t{1});
    }
    /// Trades `inside` for a lock on everything, while `work(all)` runs.
    GENREG_INLINE static void with_all(auto& inside, auto work) {
        inside.unlock();
        const at_exit relock([&]() GENREG_INLINE_LAMBDA { inside.lock(); });
        auto&& all = inside.widen();
        work(all);
    }

    static constexpr std::size_t slot_limit = smaller(Traits::layout::max_slot, threading::max_slot) + 1;

    table_type table;
    store_type store;
    pipeline_type pipeline;
    tether holders;
    const std::size_t max_slots;
    typename threading::counter clears{0}; // tells the pools that their objects were taken
    GENREG_MAY_BE_EMPTY mutable typename Traits::observer observer;

private:
    [[nodiscard]] const T& object(std::uint32_t slot) const noexcept { return *store.at(slot); }

    struct taken {
        void* place; // null if the registry is full
        std::uint32_t slot;
    };
    template <word Flags> [[nodiscard]] GENREG_INLINE bool has_room(auto& inside) const noexcept {
        if ((Flags & transient) != 0 && !has_room_for_a_transient(inside)) return false;
        if (Flags == (transient | no_object) && !store.has_externals(table.count())) return false;
        return inside.has_free();
    }
    template <word Flags> [[nodiscard]] GENREG_INLINE void* place_for(std::uint32_t slot) noexcept {
        return table_type::has_object(Flags) ? store.place_of(slot) : this; // without an object, any will do
    }
    template <word Flags> GENREG_NOINLINE taken make_room_and_take(auto&& inside, bool must_succeed) {
        constexpr bool has_object = table_type::has_object(Flags);
        for (bool full = false; !has_room<Flags>(inside) || (has_object && !store.has_page(inside.next_free()));) {
            with_all(inside, [&](auto& all) { full = !make_room<Flags>(all, must_succeed); });
            if (full) return {};
        }
        const std::uint32_t slot = inside.pop_free();
        return {has_object ? store.prepare_place(slot) : this, slot};
    }
    /// False if the registry is full.
    template <word Flags> GENREG_INLINE bool make_room(auto& all, bool must_succeed) {
        if ((Flags & transient) != 0 && !has_room_for_a_transient(all)) make_room_for_transients(all);
        if (!all.has_free() && !all.borrow(table.capacity() - table.count()) && !add_slots(all, must_succeed))
            return false;
        if (Flags == (transient | no_object)) store.provide_externals(table.count());
        if (table_type::has_object(Flags)) store.provide_page(all.next_free());
        return true;
    }
    GENREG_INLINE bool add_slots(auto& all, bool must_succeed) {
        const std::size_t count = table.count();
        if (count == max_slots) {
            const std::size_t dying = all.dying_count(), retired = all.retired_count();
            if (!must_succeed) return false;
            detail::fail<std::length_error>("the registry is full: all ", count, " slots are taken (",
                                            count - dying - retired, " live, ", dying, " waiting to be freed, ",
                                            retired, " retired)");
        }
        if (count == table.capacity()) grow_to(count + smaller(larger(count, 64), max_slots - count));
        const std::size_t extra = smaller(all.new_slots_wanted(), table.capacity() - count);
        observer.note_slots(count + extra, threading::concurrent);
        table.add(extra);
        all.add_new_slots(static_cast<std::uint32_t>(count), extra);
        return true;
    }
    /// A part that has grown before a later one fails keeps its memory for the next try.
    GENREG_COLD void grow_to(std::size_t capacity) {
        pipeline.reserve(capacity, table.count());
        store.reserve(capacity);
        holders.prepare();
        table.reserve(capacity);
    }
};

/// The frame ids of one epoch.
template <class Threading> struct frame_clock {
    void check_next(std::uint64_t id) const {
        if (id >= frame_limit) detail::fail<std::invalid_argument>("frame id ", id, " is not below 2^63");
        if (const std::uint64_t now = frame; id <= now && begun)
            detail::fail<std::invalid_argument>("frame id ", id, " is not above the current frame, ", now);
    }
    void advance(std::uint64_t id) noexcept {
        if (frame == 0) first = id;
        frame = id;
        begun = true;
    }
    /// What `collect(id)` may destroy up to.
    std::uint64_t accept_completed(std::uint64_t id) noexcept {
        ignored_collects += id > frame;
        if (id > frame) return 0;
        if (id > completed) completed = id;
        return id == frame && id != 0 ? every_frame : id;
    }
    void note_unpin() noexcept {
        last_unpin = std::uint64_t{frame};
        ++unpins;
    }
    void restart() noexcept {
        for (id_type* const each : {&frame, &completed, &first, &last_unpin}) *each = 0;
        begun = false;
    }

    using id_type = typename Threading::template published<std::uint64_t>;
    id_type frame{0}, completed{0};
    id_type first{0};                      // for pools: the first frame above 0, which frame 0's work goes with
    id_type last_unpin{0};                 // the latest frame in which an idle object lost its last pin
    typename Threading::counter unpins{0}; // and how often one has
    std::size_t ignored_collects = 0;
    bool begun = false;
};

/// The loop of resolve_each.
struct list_walker {
    /// std::identity and std::invoke: <functional> is slow to compile.
    struct no_projection {};
    template <class Projection> GENREG_INLINE static decltype(auto) project(Projection& projection, auto& item) {
        if constexpr (std::is_same_v<Projection, no_projection>) return (item);
        else if constexpr (!std::is_member_pointer_v<Projection>) return projection(item);
        else if constexpr (requires { (item.*projection)(); }) return (item.*projection)();
        else if constexpr (requires { item.*projection; }) return item.*projection;
        else if constexpr (requires { *item; }) return project(projection, *item);
        else return project(projection, item.get());
    }

    /// Calls `visit(item)` for each item, and in a large pool `prefetch(cache level, item)` some items ahead.
    /// While the pool fits the last cache, level 1 is better, with a lead too short to overrun the TLB.
    GENREG_INLINE static void walk(auto& items, std::size_t slot_count, std::size_t bytes, auto prefetch, auto visit) {
        using std::begin, std::end;
        auto next = begin(items);
        const auto last = end(items);
        if constexpr (requires { next[last - next]; }) {
            if (slot_count >= prefetch_from_slots) {
                using distance = decltype(last - next);
                constexpr std::integral_constant<int, 1> level_1;
                constexpr std::integral_constant<int, 2> level_2;
                const bool cached = slot_count * bytes <= 16 << 20;
                const distance count = last - next, ideal = cached ? 12 : 48, ahead = count < ideal ? count : ideal;
                for (distance index = 0; index != ahead; ++index) prefetch(level_2, next[index]);
                for (distance left = count - ahead; left != 0; --left, static_cast<void>(++next)) {
                    cached ? prefetch(level_1, next[ahead]) : prefetch(level_2, next[ahead]);
                    visit(*next);
                }
            }
        }
        for (; next != last; ++next) visit(*next);
    }
};

/// What `leases()` returns. It finds a group's leases at once, which spares a branch for each empty slot.
template <class Table, class Store, class Lease, class Object> struct lease_range {
    class iterator {
    public:
        using value_type = std::pair<Lease, Object&>;
        using reference = value_type;
        using pointer = void;
        using difference_type = std::ptrdiff_t;
        using iterator_concept = std::forward_iterator_tag;
        using iterator_category = std::input_iterator_tag; // the older algorithms want a true reference for more

        iterator() = default;
        explicit iterator(lease_range of) noexcept : of_(of), last_(of.table->count()) { ++*this; }
        value_type operator*() const noexcept {
            return {Lease::from_bits(of_.table->bits_of(slot_, state_)), *of_.store->at(slot_)};
        }
        bool operator==(const iterator& other) const noexcept { return slot_ == other.slot_; }
        iterator operator++(int) noexcept { return std::exchange(*this, ++iterator(*this)); }
        GENREG_INLINE iterator& operator++() noexcept {
            constexpr auto not_a_lease = Table::transient | Table::ended | Table::no_object;
            do {
                while (candidates_ == 0) {
                    first_ += Table::group_size;
                    if (first_ >= last_) return *this = iterator();
                    candidates_ = of_.table->without(not_a_lease, first_);
                }
                slot_ = first_ + static_cast<unsigned>(std::countr_zero(candidates_));
                candidates_ &= candidates_ - 1;
                state_ = of_.table->get(slot_);
            } while ((state_ & not_a_lease) != 0); // the loop has released it since the search
            return *this;
        }

    private:
        lease_range of_{};
        std::size_t last_ = 0, first_ = 0 - Table::group_size, slot_ = SIZE_MAX;
        std::uint64_t candidates_ = 0; // of the group that starts at first_
        typename Table::word state_ = 0;
    };

    [[nodiscard]] iterator begin() const noexcept { return iterator(*this); }
    [[nodiscard]] iterator end() const noexcept { return {}; }
    const Table* table;
    const Store* store;
};

struct door; // how the optional headers reach in; see detail/door.hpp

} // namespace detail

// ---- The registry ---------------------------------------------------------------------------------

/// Owns objects of type T and checks every handle to them. Objects never move. Constructors, deleters,
/// destructors and visitors may use the registry, except for the sweeps: begin_frame, drain, collect,
/// collect_all, clear and begin_epoch. Only diagnostics and observers read the `site` parameters.
template <class T, class Traits = default_traits> class generational_registry {
    using layout = typename Traits::layout;
    using lifecycle = detail::lifecycle<T, Traits>;
    using threading = typename lifecycle::threading;
    using allocator = typename lifecycle::allocator;
    using table = typename lifecycle::table_type;
    using store = typename lifecycle::store_type;
    using key = typename lifecycle::key;
    using site = typename lifecycle::site;
    using no_projection = detail::list_walker::no_projection;

public:
    using value_type = T;
    using lease_type = lease<T, layout>;
    using frame_handle_type = frame_handle<T, layout>;
    using options = registry_options<Traits>;

    generational_registry() : generational_registry(options{}) {}
    explicit generational_registry(options chosen)
        : parts_(chosen, allocator(chosen.allocator), {this, &release_for_holder, &unpin, threading::concurrent}),
          queue_(allocator(chosen.allocator)) {
        parts_.table.set_epoch(epoch_.renew(chosen.epoch));
    }
    generational_registry(const generational_registry&) = delete;
    generational_registry& operator=(const generational_registry&) = delete;
    /// Destroys every object, without waiting for a fence. Every pin must have ended.
    ~generational_registry() {
        parts_.check_sweep("~generational_registry");
        parts_.holders.cut(threading::pause);
        parts_.destroy_everything("~generational_registry");
    }

    // -- Making things. A full registry is std::length_error, or a null handle from the try_ forms, which
    // then leave the arguments untouched. If a constructor or the allocator throws, nothing is lost.

    /// A transient: it lives until it is released or its frame ends.
    template <class... Args> [[nodiscard]] GENREG_INLINE frame_handle_type create(Args&&... args) {
        return issue<table::transient, true>(detail::construct_from<T>(std::forward<Args>(args)...));
    }
    template <class... Args> [[nodiscard]] GENREG_INLINE frame_handle_type try_create(Args&&... args) {
        return issue<table::transient, false>(detail::construct_from<T>(std::forward<Args>(args)...));
    }

    /// A persistent object: it lives until it is released.
    template <class... Args> [[nodiscard]] GENREG_INLINE lease_type acquire(Args&&... args) {
        return issue<0, true>(detail::construct_from<T>(std::forward<Args>(args)...));
    }
    template <class... Args> [[nodiscard]] GENREG_INLINE lease_type try_acquire(Args&&... args) {
        return issue<0, false>(detail::construct_from<T>(std::forward<Args>(args)...));
    }

    /// A lease that resolves as `pending` until `emplace` gives it an object. Releasing it cancels.
    [[nodiscard]] lease_type acquire_pending() { return issue<table::no_object, true>(nullptr); }
    [[nodiscard]] lease_type try_acquire_pending() { return issue<table::no_object, false>(nullptr); }

    /// Constructs a pending lease's object. For any other lease, and for one that is already under
    /// construction, this resolves and leaves the arguments untouched. A lease that is released meanwhile
    /// gives `released`, and the registry destroys the object. If the constructor throws it stays pending.
    template <class... Args> resolve_result<T> emplace(lease_type handle, Args&&... args) {
        const auto made = parts_.emplace(key_of(handle), detail::construct_from<T>(std::forward<Args>(args)...));
        return made.took_arguments() ? made : look_up<T, true>(handle);
    }

    /// This frame's view of a lease. It fails whenever the lease does, and for the same reason.
    [[nodiscard]] frame_handle_type import(lease_type handle) const noexcept {
        return handle ? frame_handle_type::make(handle.bits_, frame(), false) : frame_handle_type{};
    }
    /// This frame's view of an object that someone else owns and keeps alive. It takes a slot.
    [[nodiscard]] frame_handle_type import_external(T& object) {
        return issue<(table::transient | table::no_object), true>(std::addressof(object));
    }

    // -- Using them. A resolved pointer is good until its object is destroyed.

    [[nodiscard]] GENREG_INLINE resolve_result<T> resolve(const lease_type& handle, site at = site::here()) noexcept {
        return look_up<T>(handle, at);
    }
    [[nodiscard]] GENREG_INLINE resolve_result<T> resolve(const frame_handle_type& handle,
                                                          site at = site::here()) noexcept {
        return look_up<T>(handle, at);
    }
    [[nodiscard]] GENREG_INLINE resolve_result<const T> resolve(const lease_type& handle,
                                                                site at = site::here()) const noexcept {
        return look_up<const T>(handle, at);
    }
    [[nodiscard]] GENREG_INLINE resolve_result<const T> resolve(const frame_handle_type& handle,
                                                                site at = site::here()) const noexcept {
        return look_up<const T>(handle, at);
    }

    /// What `resolve` would say, for asking on purpose: diagnostics does not count it as a rejection.
    [[nodiscard]] resolve_status status(lease_type handle) const noexcept { return look_up<T, true>(handle).status(); }
    [[nodiscard]] resolve_status status(frame_handle_type handle) const noexcept {
        return look_up<T, true>(handle).status();
    }

    /// Calls `visit(item, object)` for each item whose handle resolves at its turn, in order. Returns how
    /// many did not. To prefetch, it also applies `projection` to items that it has not reached yet.
    template <class Projection = no_projection>
    GENREG_INLINE std::size_t resolve_each(auto&& items, auto&& visit, Projection projection = {},
                                           site at = site::here()) {
        return visit_each<T>(items, visit, projection, at);
    }
    template <class Projection = no_projection>
    GENREG_INLINE std::size_t resolve_each(auto&& items, auto&& visit, Projection projection = {},
                                           site at = site::here()) const {
        return visit_each<const T>(items, visit, projection, at);
    }

    /// A range of (lease, object) for the constructed, persistent objects, in slot order. The loop may
    /// release and acquire; it may or may not meet what it acquires.
    [[nodiscard]] detail::lease_range<table, store, lease_type, T> leases() noexcept {
        return {&parts_.table, &parts_.store};
    }
    [[nodiscard]] detail::lease_range<table, store, lease_type, const T> leases() const noexcept {
        return {&parts_.table, &parts_.store};
    }

    /// Keeps one object from being destroyed until the frame in which the result goes has been collected.
    /// Include pinned.hpp, or a header that does, to call it.
    [[nodiscard]] GENREG_INLINE pinned<T> pin(lease_type handle, site at = site::here()) noexcept
        requires detail::only_on_a_fenced_registry<Traits>
    {
        return pin_now(handle, at);
    }
    template <std::same_as<frame_handle_type> Handle> // so that `pin({})` is not ambiguous
    [[nodiscard]] GENREG_INLINE pinned<T> pin(Handle handle, site at = site::here()) noexcept
        requires detail::only_on_a_fenced_registry<Traits>
    {
        return pin_now(handle, at);
    }

    // -- Ending them. A plain registry destroys the object at once; a fenced one leaves that to `collect`.

    /// Ends the identity now, or says why not and changes nothing. Never allocates.
    GENREG_INLINE release_result release(lease_type handle, site at = site::here()) noexcept {
        return release_now(handle, at);
    }
    GENREG_INLINE release_result release(frame_handle_type handle, site at = site::here()) noexcept {
        return release_now(handle, at);
    }

    /// Queues a release for the next drain. Until then the handle is as good as before.
    void defer_release(lease_type handle, site at = site::here()) { enqueue(handle, at); }
    void defer_release(frame_handle_type handle, site at = site::here()) { enqueue(handle, at); }

    /// Ends every queued identity that still matches, then destroys in queue order.
    drain_result drain() noexcept {
        auto&& all = parts_.begin_sweep("drain");
        return drain_queue(all);
    }

    /// Drains, ends the old frame's transients (newest first) and views, and moves to frame `id`. Ids rise
    /// strictly and are below 2^63; any other is std::invalid_argument, except that an epoch may open with 0.
    frame_result begin_frame(std::uint64_t id) {
        auto&& all = parts_.begin_sweep("begin_frame");
        prepare_frame(id);
        frame_result total;
        if (id == 0) {
            clock_.advance(0);
            return total;
        }
        do {
            const drain_result drained = drain_queue(all);
            total.released += drained.released;
            total.stale += drained.stale;
            total.expired += parts_.end_transients(all, ended_by::begin_frame);
        } while (destroy_unless_fenced() && all->transients.size() + queue_.size() != 0); // what the deleters added
        parts_.pipeline.end_frame(all, frame());
        clock_.advance(id);
        parts_.observer.on_frame(id);
        return total;
    }
    /// Not for fenced registries: their frame ids are the GPU's timeline values.
    frame_result begin_frame()
        requires(!Traits::fenced)
    {
        return begin_frame(frame() + 1);
    }

    /// Destroys what ended in frames up to `completed`, oldest first, and returns how many objects that was.
    /// Naming `frame()` says that the current frame is done too.
    /// 0 destroys nothing. Nor does a frame above `frame()`, which counts in `ignored_collects`.
    std::size_t collect(std::uint64_t completed) noexcept
        requires detail::only_on_a_fenced_registry<Traits>
    {
        parts_.check_sweep("collect");
        return parts_.pipeline.collect([&] { return clock_.accept_completed(completed); }, parts_);
    }
    /// Destroys everything that waits and is not held. The device must be idle.
    std::size_t collect_all() noexcept
        requires detail::only_on_a_fenced_registry<Traits>
    {
        parts_.check_sweep("collect_all");
        return parts_.pipeline.collect_all(parts_);
    }

    /// Releases everything, and takes the pools' objects. Old handles stay dead, and the memory is kept.
    void clear() noexcept {
        auto&& all = parts_.begin_sweep("clear");
        do parts_.end_everything(all, ended_by::clear);
        while (destroy_unless_fenced()); // the deleters may have made more
    }

    /// For device loss: destroys every object without waiting for a fence, drops the queue, and starts
    /// again at frame 0 in another epoch. Every pin and every constructor must have ended.
    void begin_epoch() noexcept { restart({}); }
    void begin_epoch(std::uint32_t next) noexcept { restart(next); }

    // -- Memory. No object moves.

    /// Makes room for `count` objects now, or for `max_slots` if that is fewer.
    void reserve(std::size_t count) { parts_.reserve(detail::smaller(count, parts_.max_slots)); }
    /// Frees every page with no object in it, apart from the `reserve` option's block. Old handles stay dead.
    void shrink_to_fit() noexcept { parts_.shrink_to_fit(); }

    // -- Asking.

    /// The constructed objects that the registry owns and whose identity has not ended.
    [[nodiscard]] std::size_t size() const noexcept {
        auto&& all = parts_.pipeline.enter_all();
        return parts_.size(all);
    }
    [[nodiscard]] bool empty() const noexcept { return size() == 0; }
    [[nodiscard]] GENREG_INLINE std::uint64_t frame() const noexcept { return clock_.frame; }
    /// The highest frame that `collect` accepted in this epoch.
    [[nodiscard]] std::uint64_t completed_frame() const noexcept { return clock_.completed; }
    [[nodiscard]] std::uint32_t epoch() const noexcept { return parts_.table.epoch(); }
    [[nodiscard]] registry_stats stats() const noexcept {
        auto&& all = parts_.pipeline.enter_all();
        return parts_.stats(all, queue_.size(), clock_.ignored_collects);
    }
    [[nodiscard]] typename Traits::observer& observer() noexcept { return parts_.observer; }
    [[nodiscard]] const typename Traits::observer& observer() const noexcept { return parts_.observer; }

private:
    friend struct detail::door;

    // -- Between handles and keys.

    /// For a handle of this frame, `transient` or (for a view) 0; more for a handle of another frame.
    [[nodiscard]] GENREG_INLINE std::uint64_t flags_of(const frame_handle_type& handle) const noexcept {
        return handle.stamp_ - clock_.frame * 2;
    }
    [[nodiscard]] GENREG_INLINE static std::uint64_t flags_of(const lease_type& /*handle*/) noexcept { return 0; }

    /// The key of a handle that may release. A view may not, nor a handle of another frame.
    template <class Handle> [[nodiscard]] GENREG_INLINE key key_of(Handle handle) const noexcept {
        constexpr auto owner = std::is_same_v<Handle, lease_type> ? 0 : table::transient;
        return flags_of(handle) == owner ? parts_.table.key_of(handle.bits_, owner) : key{};
    }
    [[nodiscard]] GENREG_INLINE frame_handle_type transient_of(key made) const noexcept {
        return frame_handle_type::make(parts_.table.bits_of(made.slot, made.state), frame(), true);
    }

    template <typename table::word Flags, bool MustSucceed> GENREG_INLINE auto issue(auto source) {
        auto&& inside = parts_.pipeline.enter();
        const key made = parts_.template issue<Flags, MustSucceed>(inside, source);
        const bool full = !MustSucceed && made.state == 0;
        if constexpr ((Flags & table::transient) != 0) return full ? frame_handle_type{} : transient_of(made);
        else return full ? lease_type{} : parts_.lease_of(made.slot, made.state);
    }

    // -- Resolving.

    /// `Quiet` keeps a rejection from the observer.
    template <class Object, bool Quiet = false>
    [[nodiscard]] GENREG_INLINE resolve_result<Object> look_up(const auto& handle, site at = {}) const noexcept {
        // A loop reads this once. With threads it must follow the match, as a page may just have come.
        const auto objects = threading::concurrent ? typename store::view{} : parts_.store.now();
        const std::uint64_t flags = flags_of(handle);
        std::size_t slot = 0;
        if (parts_.table.matches(handle.bits_, flags, slot)) [[likely]] {
            T* const object = (threading::concurrent ? parts_.store.now() : objects).at(slot);
            GENREG_ASSUME(object != nullptr);
            return {object, resolve_status::resolved};
        }
        if (flags == table::transient && parts_.table.is_external(handle.bits_)) {
            T* const external = parts_.store.external(slot); // another thread may reuse the slot, so ask again
            if (parts_.table.is_external(handle.bits_)) return {external, resolve_status::resolved};
        }
        const resolve_status status = parts_.table.explain(handle.bits_, flags);
        if constexpr (!Quiet && lifecycle::observed) reject(handle, status, "resolve", at);
        return {nullptr, status};
    }
    void reject(auto handle, resolve_status status, const char* call, site at) const noexcept {
        parts_.observer.on_rejected(handle, status, call, at);
        parts_.observer.note_rejection(*this, handle, status, call, at);
    }

    GENREG_INLINE static lease_type as_handle(lease_type handle) noexcept { return handle; }
    GENREG_INLINE static frame_handle_type as_handle(frame_handle_type handle) noexcept { return handle; }
    template <class Object>
    GENREG_INLINE std::size_t visit_each(auto& items, auto& visit, auto& projection, site at) const {
        using walker = detail::list_walker;
        std::size_t rejected = 0;
        const auto prefetch = [&](auto level, auto&& item) GENREG_INLINE_LAMBDA {
            parts_.template prefetch_to_resolve<decltype(level)::value>(
                as_handle(walker::project(projection, item)).bits_);
        };
        walker::walk(items, parts_.table.count(), sizeof(T), prefetch, [&](auto&& item) {
            if (const auto found = look_up<Object>(as_handle(walker::project(projection, item)), at))
                visit(item, *found);
            else ++rejected;
        });
        return rejected;
    }

    // -- Pins.

    GENREG_INLINE pinned<T> pin_now(auto handle, site at) noexcept {
        resolve_result<T> found = look_up<T, true>(handle);
        if (found) {
            auto&& inside = parts_.pipeline.enter(handle.slot());
            if (threading::concurrent) found = look_up<T, true>(handle); // now no release can come between
            if (found) parts_.pin(inside, handle.slot());
        }
        if (!found) reject(handle, found.status(), "pin", at);
        return pinned<T>(found, parts_.holders.to, handle.slot());
    }
    static void unpin(void* registry, std::uint32_t slot) noexcept {
        auto& self = *static_cast<generational_registry*>(registry);
        self.parts_.unpin(slot, [&] { self.clock_.note_unpin(); });
    }

    // -- Releasing.

    template <class Handle> GENREG_INLINE release_result release_now(Handle handle, site at) noexcept {
        if (parts_.end(key_of(handle), ended_by::release, at)) [[likely]]
            return release_result(resolve_status::resolved);
        const bool is_view = !std::is_same_v<Handle, lease_type> && flags_of(handle) == 0;
        const resolve_status status = parts_.table.explain(handle.bits_, flags_of(handle), is_view);
        GENREG_ASSUME(status != resolve_status::resolved); // so a caller that only tests it skips `explain`
        reject(handle, status, "release", at);
        return release_result(status);
    }
    static void release_for_holder(void* registry, std::uint64_t bits) noexcept {
        lifecycle& parts = static_cast<generational_registry*>(registry)->parts_;
        parts.end(parts.table.key_of(bits, 0), ended_by::unique_lease, {});
    }
    void enqueue(auto handle, site at) {
        const key target = key_of(handle);
        parts_.observer.note_deferral(*this, handle, target.state != 0, at);
        while (!queue_.try_push(target)) [[unlikely]] {
            [[maybe_unused]] auto&& all = parts_.pipeline.enter_all(); // for the allocator
            queue_.make_room(1);
        }
    }

    // -- Sweeping.

    /// Whether any deleter ran.
    bool destroy_unless_fenced() noexcept { return parts_.pipeline.destroy_unless_fenced(parts_) != 0; }

    drain_result drain_queue(auto& all) noexcept {
        drain_result total;
        do {
            queue_.consume([&](const key* first, const key* last) {
                const std::size_t matched = parts_.end_all(all, first, last, ended_by::drain);
                total.released += matched;
                total.stale += static_cast<std::size_t>(last - first) - matched;
            });
        } while (destroy_unless_fenced() && queue_.size() != 0); // what the deleters added
        parts_.observer.note_stale(total.stale);
        return total;
    }

    /// Everything in begin_frame that can fail.
    void prepare_frame(std::uint64_t id) {
        clock_.check_next(id);
        if (parts_.table.count() != 0) parts_.pipeline.prepare_frame();
    }

    void restart(const std::optional<std::uint32_t>& epoch) noexcept {
        parts_.destroy_everything("begin_epoch", [&] {
            parts_.table.set_epoch(epoch_.renew(epoch));
            queue_.consume([](const key* /*dropped*/, const key* /*last*/) {});
            parts_.pipeline.forget_frames();
            clock_.restart();
            parts_.observer.on_frame(frame());
        });
    }

    // What resolve reads comes first. Concurrent lanes start a cache line, so writers do not evict it.
    detail::frame_clock<threading> clock_;
    lifecycle parts_;
    typename threading::template queue<key, allocator> queue_;
    detail::epoch_ticket<layout::epoch_bits> epoch_;
};

/// For anything that a GPU reads: an object outlives its identity until `collect` reports its frame done.
template <class T, class Deleter = no_deleter, class Traits = default_traits>
using fenced_registry = generational_registry<T, detail::fenced_traits<Traits, Deleter>>;

} // namespace genreg

template <class T, class Layout> struct std::hash<genreg::lease<T, Layout>> {
    constexpr std::size_t operator()(genreg::lease<T, Layout> handle) const noexcept {
        return genreg::detail::hash_bits(handle.to_bits());
    }
};

template <class T, class Layout> struct std::hash<genreg::frame_handle<T, Layout>> {
    constexpr std::size_t operator()(genreg::frame_handle<T, Layout> handle) const noexcept {
        const auto parts = genreg::lease<T, Layout>::from_parts(handle.slot(), handle.generation(), handle.epoch());
        return genreg::detail::hash_bits(parts.to_bits() + genreg::detail::hash_bits(handle.frame()));
    }
};

#ifdef __cpp_lib_ranges
template <class... Parts>
inline constexpr bool std::ranges::enable_borrowed_range<genreg::detail::lease_range<Parts...>> = true;
#endif

#ifdef _MSC_VER
#pragma warning(pop)
#endif
#undef GENREG_INLINE
#undef GENREG_INLINE_LAMBDA
#undef GENREG_NOINLINE
#undef GENREG_COLD
#undef GENREG_PURE
#undef GENREG_PREFETCH
#undef GENREG_ASSUME
#undef GENREG_PER_MODULE
#undef GENREG_UNROLL
#undef GENREG_MAY_BE_EMPTY
#undef GENREG_ASAN

#endif
