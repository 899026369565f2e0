// genreg: frame handles and leases for render engines. MIT licence.
//
// This header is the whole core; copy it as it is. It reads in this order: statuses, handles, results, traits,
// tools, the three parts of a registry (slot table, release pipeline, object store), and the registry that joins
// them: its memory, its slots' lifecycle and its public calls. A slot's journey is drawn above the first part.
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

#if defined(__GNUC__) || defined(__clang__)
#define GENREG_INLINE [[gnu::always_inline]] inline // also in unoptimised builds
#define GENREG_INLINE_LAMBDA __attribute__((always_inline))
#define GENREG_NOINLINE [[gnu::noinline]]
#define GENREG_UNROLL _Pragma("GCC unroll 4")
#define GENREG_ASSUME(fact) ((fact) ? void() : __builtin_unreachable())
#define GENREG_PREFETCH(address, cache_level) __builtin_prefetch(address, 0, 4 - (cache_level))
#else
#define GENREG_INLINE __forceinline
#define GENREG_INLINE_LAMBDA
#define GENREG_NOINLINE __declspec(noinline)
#define GENREG_UNROLL
#define GENREG_ASSUME(fact) __assume(fact)
#if defined(_M_X64) && !defined(_M_ARM64EC)
extern "C" void _mm_prefetch(const char*, int);
#pragma intrinsic(_mm_prefetch)
#define GENREG_PREFETCH(address, cache_level) _mm_prefetch(reinterpret_cast<const char*>(address), cache_level)
#else
#define GENREG_PREFETCH(address, cache_level) static_cast<void>(address)
#endif
#endif
#define GENREG_COLD [[gnu::cold]] GENREG_NOINLINE

#if __has_cpp_attribute(msvc::no_unique_address)
#define GENREG_MAY_BE_EMPTY [[msvc::no_unique_address]]
#else
#define GENREG_MAY_BE_EMPTY [[no_unique_address]]
#endif

#if defined(__SANITIZE_ADDRESS__)
#define GENREG_ASAN 1
#elif defined(__clang__)
#define GENREG_ASAN __has_feature(address_sanitizer)
#else
#define GENREG_ASAN 0
#endif
#if GENREG_ASAN
extern "C" void __asan_poison_memory_region(const volatile void*, std::size_t);
extern "C" void __asan_unpoison_memory_region(const volatile void*, std::size_t);
#endif

#ifdef _MSC_VER
#pragma warning(push)
#pragma warning(disable : 4127 4702 4324 4714 5030) // traits in conditions, code they skip, padding, inlining, gnu::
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

struct single_threaded;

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
    std::size_t waiting = 0;          // objects whose identity has ended, neither destroyed nor kept by a pool
    std::size_t retired = 0;          // slots whose last generation is spent
    std::size_t slots = 0;            // slots that have ever been taken
    std::size_t ignored_collects = 0; // collect() calls that named a frame above frame()
    std::size_t occupied = 0;         // slots that are not free, for whatever reason
    std::size_t capacity = 0;         // max_slots if below the layout's limit; else what fits without growing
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

struct no_deleter {
    template <class T> constexpr void operator()(T& /*object*/) const noexcept {}
};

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

/// Derive from this and hide the events that you want. An observer must neither throw nor call the registry.
struct no_observer : detail::no_notes {
    static void on_made(const auto& /*lease*/, const auto& /*object*/) noexcept {}
    static void on_ended(const auto& /*lease*/, ended_by /*cause*/, const auto& /*site*/) noexcept {}
    static void on_destroyed(const auto& /*lease*/, const auto& /*object*/) noexcept {} // before the deleter
    GENREG_INLINE static void on_rejected(const auto&... /*handle, status, call, site*/) noexcept {}
    static void on_frame(std::uint64_t /*id*/) noexcept {} // 0 begins an epoch
};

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
namespace tools { // so that an engine's own `project(handle)` or `walk(registry)` does not find these

// <algorithm> is slow to compile, and min and max are macros in some engines.
constexpr std::size_t smaller(std::size_t a, std::size_t b) noexcept { return a < b ? a : b; }
constexpr std::size_t larger(std::size_t a, std::size_t b) noexcept { return a < b ? b : a; }

/// Throws, or prints and aborts where Error is void or there are no exceptions. A part is text or a number.
template <class Error> [[noreturn]] GENREG_COLD void fail(auto... parts) {
    char text[200] = "genreg: ";
    const auto add = [&text](auto part) {
        const std::size_t used = std::strlen(text);
        if constexpr (std::is_pointer_v<decltype(part)>) std::snprintf(text + used, sizeof text - used, "%s", part);
        else std::snprintf(text + used, sizeof text - used, "%llu", static_cast<unsigned long long>(part));
    };
    (add(parts), ...);
#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
    if constexpr (!std::is_void_v<Error>) throw Error(text);
#endif
    std::fprintf(stderr, "%s\n", text);
    std::abort();
}

template <class Action> class [[nodiscard]] at_exit {
public:
    GENREG_INLINE explicit at_exit(Action action) noexcept : action_(action) {}
    at_exit(const at_exit&) = delete;
    GENREG_INLINE ~at_exit() { action_(); }

private:
    Action action_;
};

/// Marks a `make` that is brief and runs none of the user's code.
template <class Make> struct trivial : Make {
    using is_trivial = void;
};

/// Gives a `make(place)` that constructs a T there. Older compilers build an aggregate from fields only with braces.
template <class T, class... Args> GENREG_INLINE auto construct_from(Args&&... args) noexcept {
    auto make = [&](void* place) GENREG_INLINE_LAMBDA {
        if constexpr (std::is_aggregate_v<T> && !std::is_constructible_v<T, Args...>)
            return ::new (place) T{std::forward<Args>(args)...};
        else return ::new (place) T(std::forward<Args>(args)...);
    };
    if constexpr (std::is_trivially_constructible_v<T, Args...> && sizeof(T) <= 256)
        return trivial<decltype(make)>{make};
    else return make;
}

/// Stands before each block. The allocator is asked only for bytes, which are aligned here, so any will do.
struct block_header {
    std::byte* allocated;
    std::size_t bytes;
    void* outgrown; // a block that another thread may still be reading, and that goes when this one does
};

template <class E> E* allocate_block(auto& allocator, std::size_t count, void* outgrown = nullptr) {
    constexpr std::size_t alignment = larger(64, alignof(E)), extra = sizeof(block_header) + alignment - 1;
    if (count > (PTRDIFF_MAX - extra) / sizeof(E)) fail<std::length_error>(count, " slots do not fit in memory");
    std::byte* const allocated = allocator.allocate(count * sizeof(E) + extra);
    void* const block = allocated + extra - (reinterpret_cast<std::uintptr_t>(allocated) + extra) % alignment;
    ::new (static_cast<block_header*>(block) - 1) block_header{allocated, count * sizeof(E) + extra, outgrown};
    return static_cast<E*>(block);
}

void free_block(auto& allocator, void* block) noexcept {
    for (block_header header{}; block != nullptr; block = header.outgrown) {
        header = static_cast<block_header*>(block)[-1];
        allocator.deallocate(header.allocated, header.bytes);
    }
}

/// An array of plain values. Unlike std::vector it leaves new ones unwritten, and is quick in unoptimised builds.
/// If other threads may read it, it keeps the arrays that it outgrows: they double, so that at most doubles its size.
template <class E, class Allocator, class Threading = single_threaded> class buffer {
public:
    explicit buffer(const Allocator& allocator) noexcept : allocator_(allocator) {}
    buffer(const buffer&) = delete;
    ~buffer() { tools::free_block(allocator_, data()); }

    [[nodiscard]] GENREG_INLINE E* data() const noexcept { return data_; }
    [[nodiscard]] GENREG_INLINE E& operator[](std::size_t index) const noexcept { return data()[index]; }
    [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }

    /// Keeps the first `used` values. `finish(array)`, if given, writes more before any other thread can look.
    GENREG_COLD void reserve(std::size_t capacity, std::size_t used, auto... finish) {
        if (capacity <= capacity_) return;
        E* const fresh = tools::allocate_block<E>(allocator_, capacity, Threading::concurrent ? data() : nullptr);
        if (used != 0) std::memcpy(static_cast<void*>(fresh), data(), used * sizeof(E));
        (finish(fresh), ...);
        if (!Threading::concurrent) tools::free_block(allocator_, data());
        data_ = fresh;
        capacity_ = capacity;
    }

private:
    typename Threading::template published<E*> data_{nullptr};
    std::size_t capacity_ = 0;
    GENREG_MAY_BE_EMPTY Allocator allocator_;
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
    [[nodiscard]] bool try_push(E value) noexcept {
        if (last_ == limit_) return false;
        push(value);
        return true;
    }
    void clear() noexcept { last_ = begin(); }
    /// Empties the list, and shows what it held to `use(first, last)`, which must not add to it.
    void consume(auto use) noexcept { use(begin(), std::exchange(last_, begin())); }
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
    buffer<E, Allocator> values_;
};

// A registry of fewer slots than this is in cache, where a prefetch is only more work. Larger ones prefetch to
// level 2, which can have more misses in flight than level 1, and enough items ahead for a trip to memory.
constexpr std::size_t prefetch_from_slots = 8192;
constexpr std::ptrdiff_t sweep_ahead = 128;

/// Calls `step(next)` up to `last`, or until it gives false, and returns where it stopped.
template <class Place>
GENREG_INLINE Place sweep(Place next, Place last, std::size_t slot_count, auto prefetch, auto step) {
    std::ptrdiff_t left = last - next;
    if (slot_count >= prefetch_from_slots) {
        GENREG_UNROLL for (; left > sweep_ahead; --left, ++next) {
            prefetch(next + sweep_ahead);
            if (!step(next)) [[unlikely]]
                return next;
        }
    }
    GENREG_UNROLL for (; left != 0; --left, ++next) {
        if (!step(next)) [[unlikely]]
            break;
    }
    return next;
}

/// std::identity and std::invoke: <functional> is slow to compile.
struct no_projection {};
template <class Projection> GENREG_INLINE decltype(auto) project(Projection& projection, auto& item) {
    if constexpr (std::is_same_v<Projection, no_projection>) return (item);
    else if constexpr (!std::is_member_pointer_v<Projection>) return projection(item);
    else if constexpr (requires { (item.*projection)(); }) return (item.*projection)();
    else if constexpr (requires { item.*projection; }) return item.*projection;
    else if constexpr (requires { *item; }) return tools::project(projection, *item);
    else return tools::project(projection, item.get());
}

/// The loop of resolve_each. With many slots it prefetches what `for_each_line(item, fetch)` names, some items ahead.
/// While the objects fit the last cache, level 1 is better, with a lead too short to overrun the TLB.
GENREG_INLINE void walk(auto& items, std::size_t slot_count, std::size_t object_size, auto for_each_line, auto visit) {
    using std::begin, std::end;
    auto next = begin(items);
    const auto last = end(items);
    if constexpr (requires { next[last - next]; }) {
        const auto to_level_1 = [](const void* line) GENREG_INLINE_LAMBDA { GENREG_PREFETCH(line, 1); };
        const auto to_level_2 = [](const void* line) GENREG_INLINE_LAMBDA { GENREG_PREFETCH(line, 2); };
        const bool cached = slot_count * object_size <= 16 << 20;
        const auto count = slot_count >= prefetch_from_slots ? last - next : 0;
        const auto ahead = static_cast<decltype(count)>(smaller(static_cast<std::size_t>(count), cached ? 12 : 48));
        for (auto index = ahead; index > 0; --index) for_each_line(next[ahead - index], to_level_2);
        for (auto left = count - ahead; left > 0; --left, static_cast<void>(++next)) {
            cached ? for_each_line(next[ahead], to_level_1) : for_each_line(next[ahead], to_level_2);
            visit(*next);
        }
    }
    for (; next != last; ++next) visit(*next);
}

} // namespace tools
using namespace tools;

// ---- What outlives a registry, and so cannot come from its allocator -------------------------------

/// Freed with its last share. `state` counts the shares, and above them whatever else its users need.
template <class Record> struct shared_record {
    static constexpr std::uint64_t share = 1, closed = 1ULL << 63;
    static Record* make(auto... values) {
        void* const place = (std::malloc)(sizeof(Record)); // in brackets, as it is a macro in some debug builds
        if (place == nullptr) fail<std::length_error>("there is no memory for ", sizeof(Record), " bytes");
        return ::new (place) Record(values...);
    }
    void drop(std::uint64_t what = share) noexcept {
        if (state.fetch_sub(what) % closed == what) (std::free)(static_cast<Record*>(this));
    }
    std::atomic<std::uint64_t> state{share};

private:
    friend Record;
    shared_record() = default;
};

/// How pins and holders call a registry without knowing its types. The module that built the registry fills it in,
/// so nothing that another module leaves behind points into that module's code.
struct tether {
    void* registry;
    void (*release)(void* registry, std::uint64_t lease_bits) noexcept;
    void (*unpin)(void* registry, std::uint32_t slot) noexcept;
    bool concurrent;
};

/// What a holder has a share in. Once it is `closed`, the holder leaves the registry alone.
struct anchor : shared_record<anchor> {
    static constexpr std::uint64_t visitor = 1ULL << 40; // a holder that is inside a concurrent registry
    explicit anchor(tether calls) noexcept : to(calls) {}
    void close(auto pause) noexcept {
        for (state += closed - returned; state % closed >= visitor;) pause();
    }
    tether to;
    std::uint64_t returned = 0; // shares that ended without an atomic, which `state` counts until `close`
};

using optional_epoch = std::optional<std::uint32_t>;

/// A module's epochs. The unused ones wait in a ring, so a freed one comes back as late as it can.
template <unsigned EpochBits> class epoch_ledger : public shared_record<epoch_ledger<EpochBits>> {
public:
    epoch_ledger() noexcept { // the clocks differ from load to load, and the address from module to module
        const auto clocks = std::uint64_t(std::time(nullptr)) << 32 ^ std::uint64_t(std::clock());
        serial_ = static_cast<std::uint32_t>(hash_bits(clocks + hash_bits(reinterpret_cast<std::uintptr_t>(this))));
        for (std::uint32_t index = 0; index != size; ++index) give_back((serial_ + index) % size);
    }
    /// A share in this module's ledger. Visible statics would be GNU unique symbols, which keep a plugin loaded.
#ifdef __ELF__
    [[gnu::visibility("hidden")]]
#endif
    static epoch_ledger* join() {
        static epoch_ledger* current = epoch_ledger::make();
        static const at_exit unload([mine = &current] { std::exchange(*mine, nullptr)->drop(); });
        if (current == nullptr) current = epoch_ledger::make(); // the program is exiting
        current->state += epoch_ledger::share;
        return current;
    }

    /// Trades `held` for `wanted`, or else for the epoch that has waited longest. With none unused, they take turns.
    GENREG_NOINLINE std::uint32_t trade(const optional_epoch& held, const optional_epoch& wanted) {
        const auto locked = lock();
        ++serial_;
        if (held && serial_ % size == *held % size) ++serial_;
        const std::uint32_t oldest = ring_[size].next;
        const std::uint32_t next = wanted.value_or(oldest != size ? serial_ - serial_ % size + oldest : serial_);
        if (entry& taken = ring_[next % size]; taken.users++ == 0) {
            ring_[taken.previous].next = taken.next;
            ring_[taken.next].previous = taken.previous;
        }
        if (held) give_back(*held % size);
        return next;
    }
    void leave(std::uint32_t held) noexcept {
        const at_exit last([this] { this->drop(); });
        const auto locked = lock();
        give_back(held % size);
    }

private:
    void give_back(std::uint32_t epoch) noexcept {
        if (--ring_[epoch].users != 0) return;
        ring_[epoch] = {std::exchange(ring_[size].previous, epoch), size, 0};
        ring_[ring_[epoch].previous].next = epoch;
    }
    [[nodiscard]] auto lock() noexcept {
        while (busy_.exchange(true)) continue;
        return at_exit([this] { busy_ = false; });
    }

    static constexpr std::uint32_t size = 1U << smaller(EpochBits, 16); // any higher bits come from the serial
    struct entry {
        std::uint32_t previous = size, next = size, users = 1;
    } ring_[size + 1]; // the last is the head
    std::uint32_t serial_;
    std::atomic<bool> busy_{false};
};

// ---- The parts of a registry ----------------------------------------------------------------------
//
// A slot's journey, with the function that takes it each step:
//
//     free                        growing_parts::make_room adds a slot, or gives a parked one its page
//      |  lifecycle::issue        runs the constructor, if any; if that throws, the slot is free again
//      v
//     live                        a lease or a transient; or with no object, an external or a pending lease,
//      |                          to which lifecycle::fill_pending gives one
//      |  slot_table::end_identity, for release, drain, begin_frame, clear and begin_epoch
//      v
//     ended ------> held          by pins, a running emplace or a pool; only a pool makes it live again
//      |             |  release_pipeline::let_go, as the last hold ends
//      v             v
//     dying <--------+            on a list; release_pipeline::end_frame notes how far that reaches
//      |  lifecycle::destroy_up_to, once that frame is done; with no fences, before the call returns
//      v
//     destroyed                   lifecycle::destroy runs the deleter, then ~T, if there is an object
//      |  slot_lists::free_oldest
//      v
//     free, or retired if the slot is spent: that was its last generation
//
// A slot is usual if it has an object and no hold, and is not on its last generation. In a plain registry, which
// has no fences, release_pipeline::route and route_all take usual slots from ended to free themselves, where the dying
// list would add nothing but time.

enum class slot_index : std::uint32_t {}; // no store to a T can alias an enum, so loops keep their registers

/// One word a slot, apart from the objects, so that a match touches no object. The generation is at the
/// top of the word and the flags are at the bottom. A live object's word equals the word that its handle
/// asks for, so one compare checks generation, state and kind.
template <class Layout, class Threading, class Allocator> class slot_table {
public:
    using word = std::conditional_t<Layout::generation_bits <= 28, std::uint32_t, std::uint64_t>;
    static constexpr word transient = 1, ended = 2;
    static constexpr word no_object = 4;          // pending, or with `transient` an external
    static constexpr word needs_no_page = 8;      // retired, or while shrink_to_fit runs, free
    static constexpr std::size_t group_size = 64; // searches go a group of slots at a time

    /// An identity: a slot in range, and its word apart from `no_object`. No word is 0, so {} matches nothing.
    struct key {
        std::uint32_t slot;
        word state;
    };

    explicit slot_table(const Allocator& allocator) noexcept : words_(allocator) {}

    [[nodiscard]] GENREG_INLINE std::size_t count() const noexcept { return count_; }
    [[nodiscard]] GENREG_INLINE word get(std::size_t slot) const noexcept { return word(stored(words_[slot])); }
    [[nodiscard]] GENREG_INLINE bool is(word flag, std::size_t slot) const noexcept { return (get(slot) & flag) != 0; }
    static constexpr bool is_last_generation(word state) noexcept { return state >= generation_mask; }
    /// The slot's latest identity, which may have ended.
    [[nodiscard]] key occupant_of(std::uint32_t slot) const noexcept {
        return {slot, get(slot) & ~(ended | no_object)};
    }
    [[nodiscard]] bool is_live(key wanted) const noexcept { return (get(wanted.slot) & ~no_object) == wanted.state; }
    [[nodiscard]] GENREG_INLINE const void* address_of(std::size_t slot) const noexcept { return &words_[slot]; }
    void set(word flag, std::size_t slot) noexcept { words_[slot] = stored(get(slot) | flag); }
    void clear(word flag, std::size_t slot) noexcept { words_[slot] = stored(get(slot) & ~flag); }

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
        return {static_cast<std::uint32_t>(slot_of(bits)), word_of(bits, flags)};
    }
    [[nodiscard]] GENREG_INLINE std::uint64_t bits_of(key of) const noexcept {
        return (epoch_base_ + of.slot) << Layout::generation_bits | of.state >> generation_shift;
    }

    /// The match of a resolve. Everything is read before the first branch, so that a loop reads it once.
    [[nodiscard]] GENREG_INLINE bool matches(std::uint64_t bits, std::uint64_t flags) const noexcept {
        const std::uint64_t slot = slot_of(bits), slot_count = count_;
        const element* const words = words_.data();
        if (flags <= transient && slot < slot_count) [[likely]]
            return word(stored(words[slot])) == word_of(bits, flags);
        return false;
    }
    [[nodiscard]] GENREG_INLINE bool is_external(std::uint64_t bits) const noexcept {
        const key wanted = key_of(bits, transient | no_object);
        return wanted.state != 0 && get(wanted.slot) == wanted.state;
    }

    /// Why a handle was refused, in the order of checks that the manual promises. Pure, so an unread one is dropped.
    [[nodiscard, gnu::pure]] GENREG_COLD resolve_status explain(std::uint64_t bits, std::uint64_t flags,
                                                                bool view_releasing = false) const noexcept {
        if (bits == 0) return resolve_status::invalid_slot;
        if (flags > transient) return resolve_status::wrong_frame;
        if (slot_of(bits) > Layout::max_slot) return resolve_status::wrong_epoch;
        const word wanted = word_of(bits, flags);
        const word state = slot_of(bits) < count() ? get(static_cast<std::size_t>(slot_of(bits))) : 0;
        if ((state & generation_mask) == 0) return resolve_status::invalid_slot;
        if ((state & generation_mask) != (wanted & generation_mask)) return resolve_status::reused_slot;
        if ((state & ended) != 0) return resolve_status::released;
        const bool right_kind = (state & ~no_object) == wanted;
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
    GENREG_INLINE bool end_one(key target) noexcept { return end_identity(words_.data(), target, false) != 0; }
    /// Ends each `key_at(place)` that matches, writes those slots from `start` on, and returns how many. It may write
    /// one entry more. It branches until it meets a stale key, as those come in no order that a CPU can learn.
    template <class Place> std::ptrdiff_t end_all(Place first, Place last, const auto& start) noexcept {
        auto out = start;
        element* const words = words_.data();
        const auto prefetch = [&](Place at) GENREG_INLINE_LAMBDA { GENREG_PREFETCH(words + key_at(at).slot, 2); };
        const auto end_each = [&](Place from, bool without_branch) GENREG_INLINE_LAMBDA {
            return detail::sweep(from, last, count_, prefetch, [&](Place at) GENREG_INLINE_LAMBDA {
                const key target = key_at(at);
                *out = slot_index{target.slot};
                const std::size_t match = end_identity(words, target, without_branch);
                out += static_cast<std::ptrdiff_t>(match);
                return without_branch || match != 0;
            });
        };
        end_each(end_each(first, false), true);
        return out - start;
    }

    /// Bit i tells whether slot `first + i` has none of `flags`. Compilers vectorise it in this shape.
    [[nodiscard]] std::uint64_t without(word flags, std::size_t first) const noexcept {
        std::uint32_t low[4]{}, high[4]{}; // each gathers every fourth bit
        for (std::size_t row = first + 32; row != first; row -= 4) {
            for (std::size_t index = 0; index != 4; ++index) low[index] = low[index] * 16 + !is(flags, row - 4 + index);
            for (std::size_t index = 0; index != 4; ++index)
                high[index] = high[index] * 16 + !is(flags, row + 28 + index);
        }
        const auto join = [](const std::uint32_t* four) { return four[0] + four[1] * 2 + four[2] * 4 + four[3] * 8; };
        return std::uint64_t{join(high)} << 32 | join(low);
    }

    void reserve(std::size_t capacity) { words_.reserve(whole_groups(capacity), whole_groups(count_)); }
    /// The new slots must be in one group.
    void add(std::size_t extra) noexcept {
        const std::size_t first = count_;
        if (first % group_size == 0)
            for (std::size_t slot = first; slot != first + group_size; ++slot) words_[slot] = stored{ended};
        count_ = first + extra;
    }

private:
    enum class stored : word {};
    using element = typename Threading::template published<stored>;
    static constexpr unsigned generation_shift = sizeof(word) * 8 - Layout::generation_bits;
    static constexpr word generation_mask = ~word{0} << generation_shift;
    static constexpr std::size_t whole_groups(std::size_t count) noexcept { return count + (0 - count) % group_size; }

    GENREG_INLINE static word word_of(std::uint64_t bits, std::uint64_t flags) noexcept {
        return static_cast<word>((bits << generation_shift) + flags);
    }
    GENREG_INLINE static const key& key_at(auto iterator) noexcept { return *iterator; }
    [[nodiscard]] GENREG_INLINE key key_at(std::ptrdiff_t slot) const noexcept {
        return occupant_of(std::uint32_t(slot));
    }

    /// The one release path: every identity ends here. Returns 1 if it was live, else 0.
    GENREG_INLINE static std::size_t end_identity(element* words, key target, bool without_branch) noexcept {
        const word state = word(stored(words[target.slot]));
        const std::size_t match = (state & ~no_object) == target.state;
        if (without_branch || match != 0) words[target.slot] = stored(state + ended * match); // sets the flag
        return match;
    }

    typename Threading::template published<std::size_t> count_{0};
    std::uint64_t epoch_base_ = 0; // the epoch, placed above the slot as in a handle
    buffer<element, Allocator, Threading> words_;
};

/// The dying slots, first in, first out, and the free ones, last in, first out. They share a buffer with room for
/// every slot and half as many again, so adding to either needs no check. A position counts the slots that had
/// joined the dying list by then, since the registry's start.
///
///     [ used up | dying -->             <-- free | parked ]
///               ^oldest_  ^newest_end_  ^top_    ^parked_ ^end_
///
/// A parked slot is free, but may lack its page or be poisoned for AddressSanitizer. The others are ready, so taking
/// one needs a single test: a second made release and acquire a quarter slower.
template <class Allocator> class slot_lists {
public:
    explicit slot_lists(const Allocator& allocator) noexcept : entries_(allocator) {}

    [[nodiscard]] std::size_t free_count() const noexcept { return static_cast<std::size_t>(end_ - top_); }
    [[nodiscard]] bool has_free() const noexcept { return top_ != end_; }
    [[nodiscard]] bool has_ready() const noexcept { return top_ != parked_; }
    [[nodiscard]] std::uint32_t next_free() const noexcept { return std::uint32_t(*top_); }
    std::uint32_t pop_free() noexcept { return std::uint32_t(*top_++); }
    GENREG_INLINE void push_free(std::uint32_t slot) noexcept {
        *--top_ = slot_index{slot};
        if (GENREG_ASAN != 0) park_all();
    }
    void park_all() noexcept { parked_ = top_; }
    void unpark_next() noexcept { parked_ += top_ == parked_; } // unless it is ready

    [[nodiscard]] std::size_t dying_count() const noexcept { return static_cast<std::size_t>(newest_end_ - oldest_); }
    [[nodiscard]] std::uint64_t start_position() const noexcept { return slid_ + used_up(); }
    [[nodiscard]] std::uint64_t end_position() const noexcept { return start_position() + dying_count(); }
    void push_dying(std::uint32_t slot) noexcept { *newest_end_++ = slot_index{slot}; }
    // `write(first)` appends slots, may write one entry more, and returns the end.
    void append_dying(auto write) noexcept { newest_end_ = write(newest_end_); }
    void append_free(auto write) noexcept { top_ = write(std::reverse_iterator(top_)).base(); }

    /// How many dying slots to free next, of those before `position`: so few that the used-up entries stay within the
    /// spare room.
    [[nodiscard]] std::size_t next_round(std::uint64_t position) noexcept {
        slide_back_when_due();
        const std::size_t most = smaller(dying_count(), spare() - used_up());
        if (position <= start_position()) return 0;
        return position - start_position() < most ? static_cast<std::size_t>(position - start_position()) : most;
    }
    /// Frees each of the oldest for which `vacate(slot)`, which may add to the lists, is true. The rest retire.
    GENREG_INLINE void free_oldest(std::size_t count, auto prefetch, auto vacate) noexcept {
        const auto ahead = [&](auto /*index*/) GENREG_INLINE_LAMBDA { prefetch(std::uint32_t(oldest_[sweep_ahead])); };
        detail::sweep(std::ptrdiff_t{0}, std::ptrdiff_t(count), spare() * 2, ahead,
                      [&](auto /*index*/) GENREG_INLINE_LAMBDA {
                          if (const auto slot = std::uint32_t(*oldest_); vacate(slot)) push_free(slot);
                          ++oldest_;
                          return true;
                      });
    }
    /// The same with nothing to do for each. Compilers vectorise a copy of a fixed length.
    void free_oldest(std::size_t count) noexcept {
        for (slot_index four[4]; count >= 4; count -= 4, oldest_ += 4, top_ -= 4) {
            for (std::size_t index = 0; index != 4; ++index) four[index] = oldest_[3 - index];
            for (std::size_t index = 0; index != 4; ++index) (top_ - 4)[index] = four[index];
        }
        while (count-- != 0) *--top_ = *oldest_++;
    }

    void reserve(std::size_t capacity) {
        const std::size_t size = capacity + capacity / 2 + 3, free = free_count();
        entries_.reserve(size, 0, [&](slot_index* fresh) {
            move_dying_to(fresh);
            if (free != 0) std::memcpy(fresh + size - free, top_, free * sizeof(slot_index));
            end_ = fresh + size;
            parked_ = top_ = end_ - free; // parking a slot is always safe
        });
    }

protected:
    [[nodiscard]] std::size_t used_up() const noexcept { return static_cast<std::size_t>(oldest_ - entries_.data()); }
    [[nodiscard]] std::size_t spare() const noexcept { return entries_.capacity() / 3; }
    void slide_back_when_due() noexcept {
        if (dying_count() == 0 || used_up() >= spare()) move_dying_to(entries_.data());
    }
    void move_dying_to(slot_index* start) noexcept {
        if (dying_count() != 0) std::memmove(start, oldest_, dying_count() * sizeof(slot_index));
        slid_ += used_up();
        newest_end_ = start + dying_count();
        oldest_ = start;
    }
    slot_index *top_ = nullptr, *oldest_ = nullptr, *parked_ = nullptr, *newest_end_ = nullptr, *end_ = nullptr;
    buffer<slot_index, Allocator> entries_;
    std::uint64_t slid_ = 0; // the position of the buffer's start
};

/// Each lane keeps its own counts, which wrap. The registry's are their sums.
struct slot_counts {
    using tally = char32_t;         // an integer that no T aliases
    tally objects = 0;              // constructed, and their identity has not ended
    tally waiting = 0;              // ended objects, neither destroyed nor in a pool, less the length of the dying list
    tally constructing = 0;         // constructors that are running
    tally retired = 0;              // spent slots that have left the dying list
    unsigned long long unusual = 0; // holds, slots with no object and last generations: while 0, sweeps skip them
};

template <class Key, class Allocator> struct lane_state : slot_counts {
    explicit lane_state(const Allocator& allocator) noexcept : transients(allocator) {}
    list<Key, Allocator> transients; // this frame's, oldest first
};

/// A lane is where a thread takes free slots and leaves ended ones. Here there is one, and no lock, so many of these
/// calls do nothing; the comments say what they are for in detail/lanes.hpp, which has a lane for each thread.
template <class State, class Allocator> class one_lane : public State, public slot_lists<Allocator> {
public:
    explicit one_lane(const Allocator& allocator) noexcept
        : State(allocator), slot_lists<Allocator>(allocator), holds_(allocator) {}

    // These lock this thread's lane (and a slot), or every lane, while the result lives. `->` is this lane.
    one_lane& enter(std::uint32_t /*slot*/ = 0) noexcept { return *this; }
    one_lane& enter_all() noexcept { return *this; }
    State* operator->() noexcept { return this; }
    GENREG_INLINE static auto unlocked(auto work) { return work(); }
    std::uint32_t& holds(std::size_t slot) noexcept { return holds_[slot]; }

    /// Runs `work()`, and with it deleters, in one thread at a time.
    GENREG_INLINE void with_deleters(auto work) noexcept {
        in_deleter_ = true;
        work();
        in_deleter_ = false;
    }
    [[nodiscard]] bool in_deleter() const noexcept { return in_deleter_; }
    /// Asks `ripe()` for a position with every lane locked, and calls `free_some(count, whether any is unusual)`.
    void free_ripe(auto ripe, auto free_some) noexcept {
        const std::uint64_t position = ripe();
        while (const std::size_t count = this->next_round(position)) free_some(count, this->unusual != 0);
    }

    // These need every lane.
    void for_each_lane(auto visit) { visit(static_cast<State&>(*this)); }
    std::uint64_t close_frame() noexcept { return this->end_position(); }           // with every lane's ended slots
    static bool borrow(std::size_t /*unless_as_few_as*/) noexcept { return false; } // from another lane
    static std::size_t never_taken() noexcept { return 0; }
    void add_new_slots(std::uint32_t first, std::size_t /*count*/) noexcept {
        holds_[first] = 0;
        *--this->top_ = slot_index{first}; // ready, even under the sanitizer
    }
    void take_all_free(auto visit) noexcept {
        while (this->has_free()) visit(this->pop_free());
    }
    void reserve(std::size_t capacity, std::size_t count) {
        slot_lists<Allocator>::reserve(capacity);
        holds_.reserve(capacity, count);
    }

private:
    bool in_deleter_ = false;
    buffer<std::uint32_t, Allocator> holds_;
};

/// Threading for a registry that one thread changes at a time. concurrent.hpp has the other kind.
struct single_threaded {
    static constexpr bool concurrent = false;
    static constexpr std::uint32_t max_slot = UINT32_MAX - 1;
    template <class Value> using published = Value; // a value that is read without a lock
    using counter = std::size_t;
    template <class State, class Allocator> using lanes = one_lane<State, Allocator>;
    template <class Key, class Allocator> using queue = list<Key, Allocator>; // of deferred releases
    static void pause() noexcept {}
};

/// Takes slots from free to live, and from `end_identity` back to free: the holds, the lists and the fences.
/// `lane` and `all` are what `enter` and `enter_all` gave.
template <class Key, class Threading, class Allocator, bool Fenced> class release_pipeline {
    using state = lane_state<Key, Allocator>;

public:
    /// A slot's holds are one word: a count of pins or of one `emplace`, below these flags.
    static constexpr std::uint32_t kept = 1U << 31;     // by a pool
    static constexpr std::uint32_t outlived = 1U << 30; // a pin outlasted a kept object's handle, and has gone

    explicit release_pipeline(const Allocator& allocator) noexcept : lanes_(allocator), fences_(allocator) {}

    /// Locks this thread's lane; with a slot, that slot as well; or everything.
    [[nodiscard]] GENREG_INLINE decltype(auto) enter(auto... slot) const noexcept { return lanes_.enter(slot...); }
    [[nodiscard]] decltype(auto) enter_all() const noexcept { return lanes_.enter_all(); }
    void reserve(std::size_t capacity, std::size_t count) {
        prepare_frame(); // which a registry skips while it has no slot
        lanes_.reserve(capacity, count);
    }

    [[nodiscard]] static slot_counts counts(auto& all) noexcept {
        slot_counts sum{.waiting = slot_counts::tally(all.dying_count())};
        all.for_each_lane([&](const slot_counts& lane) {
            sum = {sum.objects + lane.objects, sum.waiting + lane.waiting, sum.constructing + lane.constructing,
                   sum.retired + lane.retired, sum.unusual + lane.unusual};
        });
        return sum;
    }
    /// Whether the caller is a deleter or, where it cannot be another thread's, a constructor.
    [[nodiscard]] bool in_callback() const noexcept {
        return lanes_.in_deleter() || (!Threading::concurrent && enter()->constructing != 0);
    }

    // -- From free to live.

    /// A user's code runs with no lock held.
    GENREG_INLINE static auto run_constructor(auto& lane, auto construct, void* place) {
        if constexpr (requires { typename decltype(construct)::is_trivial; }) {
            return construct(place);
        } else {
            ++lane->constructing;
            const at_exit finish([&]() GENREG_INLINE_LAMBDA { --lane->constructing; });
            return lane.unlocked([&]() GENREG_INLINE_LAMBDA { return construct(place); });
        }
    }
    GENREG_INLINE static void admit(auto& lane, Key made, bool transient, bool has_object,
                                    bool last_generation) noexcept {
        if (has_object) ++lane->objects;
        else ++lane->unusual;
        if (last_generation) [[unlikely]]
            ++lane->unusual;
        if (transient) lane->transients.push(made);
    }
    GENREG_INLINE static void admit_emplaced(auto& lane, bool ended) noexcept {
        --lane->unusual; // it has an object now
        if (ended) ++lane->waiting;
        else ++lane->objects;
    }
    /// Each running constructor has room set aside.
    GENREG_INLINE static bool has_room_for_transient(auto& lane) noexcept {
        return lane->transients.room() > lane->constructing;
    }
    /// Dropping the released ones first keeps churn within a frame at constant memory.
    static void make_room_for_transient(auto& all, auto is_live) {
        all->transients.keep_if(is_live);
        all->transients.make_room(all->constructing + std::size_t{1});
    }
    static void consume_transients(auto& all, auto use) noexcept {
        all.for_each_lane([&](state& lane) { lane.transients.consume(use); });
    }
    [[nodiscard]] static bool has_transients(auto& lane) noexcept { return lane->transients.size() != 0; }

    // -- Holds. `what` is 1 or `kept`.

    GENREG_INLINE static std::uint32_t holds(auto& lane, std::uint32_t slot) noexcept { return lane.holds(slot); }
    static void forget_pins(auto& lane, std::uint32_t slot) noexcept { lane.holds(slot) &= ~outlived; }
    GENREG_INLINE static void hold(auto& lane, std::uint32_t slot, std::uint32_t what) noexcept {
        ++lane->unusual;
        lane.holds(slot) += what;
    }
    /// An ended slot joins the dying list with its last hold. Returns whether the object is now idle in a pool.
    GENREG_INLINE static bool let_go(auto& lane, std::uint32_t slot, std::uint32_t what, bool ended) noexcept {
        --lane->unusual;
        const std::uint32_t left = (lane.holds(slot) - what) & ~outlived;
        const bool idle = ended && left == kept; // the last pin has left a pool's object
        // One store: of two, g++ 12 drops the first where only unwinding follows it, as in a throwing emplace.
        lane.holds(slot) = idle ? kept | outlived : left;
        if (!ended) return false;
        if (what == kept) ++lane->waiting; // it was idle
        if (left != 0) return idle;
        --lane->waiting;
        lane.push_dying(slot);
        return false;
    }

    // -- From the end of an identity to the dying list.

    /// Without a fence, a usual slot goes straight on to `destroy()` and the free list, and this returns true.
    GENREG_INLINE bool route(auto& lane, std::uint32_t slot, bool has_object, bool spent, auto destroy) noexcept {
        // With one lane, `unusual` spares a look at the slot: it counts last generations too.
        const bool must_look = Threading::concurrent ? lane.holds(slot) != 0 || !has_object : lane->unusual != 0;
        --lane->objects;
        if (must_look) [[unlikely]]
            if (!sort_out(lane, slot, has_object)) return false;
        if constexpr (!Fenced) {
            if ((!must_look || (has_object && !spent)) && !lanes_.in_deleter()) [[likely]] {
                lanes_.with_deleters(destroy);
                lane.push_free(slot);
                GENREG_ASSUME(GENREG_ASAN != 0 || lane.has_ready()); // so an acquire that follows need not ask
                return true;
            }
        }
        lane.push_dying(slot);
        return false;
    }
    /// A slot that a pool is known to keep stays where it is.
    GENREG_INLINE static void route_kept(auto& lane) noexcept { --lane->objects; }
    /// `end_identities(first)` writes slots from there on, and returns how many, as this does. With no fence and
    /// nothing that `Destroys`, usual slots go straight to the free list.
    template <bool Destroys> static std::size_t route_all(auto& all, auto end_identities, auto has_object) noexcept {
        const bool must_look = counts(all).unusual != 0;
        std::ptrdiff_t ended = 0;
        const auto write_all = [&](const auto& first) { return first + (ended = end_identities(first)); };
        const auto write_unheld = [&](slot_index* const first) {
            slot_index *const last = write_all(first), *out = must_look ? first : last;
            for (const slot_index* each = out; each != last; ++each)
                if (sort_out(all, std::uint32_t(*each), has_object(std::uint32_t(*each)))) *out++ = *each;
            return out;
        };
        constexpr bool may_skip_dying = !Fenced && !Destroys;
        if (!may_skip_dying || must_look) all.append_dying(write_unheld);
        else if constexpr (may_skip_dying) all.append_free(write_all);
        all->objects -= static_cast<slot_counts::tally>(ended);
        return static_cast<std::size_t>(ended);
    }

    // -- Fences. Once `prepare_frame` has returned, `end_frame` cannot fail.

    void prepare_frame() {
        if (!Fenced || fences_.room() != 0) return;
        const fence* const first_kept = fences_.begin() + std::exchange(fences_passed_, 0U);
        fences_.keep_if([&](const fence& each) { return &each >= first_kept; });
        fences_.make_room(1);
    }
    /// Frame 0 is never signalled, so its slots go with the next frame's.
    void end_frame(auto& all, std::uint64_t frame) noexcept {
        const std::uint64_t position = all.close_frame();
        if (!Fenced || frame == 0 || position == fenced_up_to_) return;
        fences_.push({frame, position});
        fenced_up_to_ = position;
    }
    /// Forgets the fences up to `completed`, and returns the position up to which that lets slots go.
    std::uint64_t pass_fences(std::uint64_t completed) noexcept {
        std::uint64_t position = 0;
        while (fences_passed_ != fences_.size() && fences_.begin()[fences_passed_].frame <= completed)
            position = fences_.begin()[fences_passed_++].position;
        return completed == every_frame ? UINT64_MAX : position;
    }

    // -- From the dying list to free.

    /// `completed()` runs with everything locked, and gives the last finished frame. If that is `every_frame`, this
    /// goes on to what its own deleters release. `vacate(slot, may be unusual)` says whether a slot can serve again.
    /// Returns how many slots passed.
    template <bool Destroys> std::size_t collect(auto completed, auto prefetch, auto vacate) noexcept {
        std::size_t passed = 0;
        const auto free_some = [&](std::size_t count, bool must_look) {
            passed += count;
            const auto with_look = [&](std::uint32_t slot) GENREG_INLINE_LAMBDA { return vacate(slot, true); };
            const auto without = [&](std::uint32_t slot) GENREG_INLINE_LAMBDA { return vacate(slot, false); };
            if (must_look) lanes_.free_oldest(count, prefetch, with_look);
            else if constexpr (Destroys) lanes_.free_oldest(count, prefetch, without);
            else lanes_.free_oldest(count);
        };
        lanes_.with_deleters([&] { lanes_.free_ripe([&] { return pass_fences(completed()); }, free_some); });
        return passed;
    }
    static void count_vacated(auto& lane, bool had_object, bool spent) noexcept {
        lane->unusual -= std::size_t{!had_object} + spent;
        lane->waiting += !had_object; // the dying list counted it, and sort_out or let_go took that off
        lane->retired += spent;
    }
    /// Inside a deleter, the loop that runs that deleter will do it. So a chain of owners needs no stack.
    [[nodiscard]] GENREG_INLINE bool must_collect_now() const noexcept {
        return lanes_.dying_count() != 0 && !lanes_.in_deleter();
    }

private:
    /// Returns whether a slot that has just ended goes on the dying list. The caller takes it off `objects`, and the
    /// list counts it as waiting, so this corrects both for an unusual slot.
    GENREG_INLINE static bool sort_out(auto& lane, std::uint32_t slot, bool has_object) noexcept {
        const std::uint32_t held = lane.holds(slot);
        lane->objects += !has_object;
        if (held == 0) lane->waiting -= !has_object;
        else lane->waiting += has_object && (held & kept) == 0;
        return held == 0;
    }

    struct fence {
        std::uint64_t frame, position; // the slots before that position had ended by that frame
    };
    mutable typename Threading::template lanes<state, Allocator> lanes_;
    list<fence, Allocator> fences_;
    std::size_t fences_passed_ = 0;
    std::uint64_t fenced_up_to_ = 0;
};

/// The objects, which never move: a reserved block, then pages as they are needed. Once there are pages,
/// their table covers the block too, so that `at` has no branch that depends on the slot.
template <class T, class Deleter, class Threading, class Allocator> class object_store {
    template <class Value> using published = typename Threading::template published<Value>;
    using stored = std::remove_const_t<T>;

public:
    object_store(Deleter&& deleter, const Allocator& allocator, std::size_t reserved)
        : padding_((0 - reserved) % page_size), pages_(allocator), reserved_(reserved), externals_(allocator),
          deleter_(std::forward<Deleter>(deleter)), allocator_(allocator) {
        if constexpr (std::is_pointer_v<Deleter>)
            if (deleter_ == nullptr) fail<std::invalid_argument>("the deleter is a null pointer");
        if (reserved != 0) block_ = detail::allocate_block<stored>(allocator_, reserved);
    }
    ~object_store() {
        free_pages([](std::size_t /*slot*/) { return false; });
        give_back(block_, reserved_);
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

    /// Calls `fetch(address)` for each cache line of an object's first 256 bytes. The slot may have no page.
    GENREG_INLINE void for_each_line(std::size_t slot, auto fetch) const noexcept {
        constexpr std::size_t size = smaller(sizeof(T), 256), may_straddle = sizeof(T) % 64 != 0 && 64 % sizeof(T) != 0;
        const auto first = reinterpret_cast<std::uintptr_t>(at(slot));
        GENREG_UNROLL for (std::size_t offset = 0; offset < size + may_straddle * 64; offset += 64)
            fetch(reinterpret_cast<const void*>(first + smaller(offset, size - 1))); // NOLINT(*-int-to-ptr)
    }

    /// After this an object may be built in the slot, which must have its page.
    GENREG_INLINE void unpoison(std::size_t slot) const noexcept { unpoison(at(slot), 1); }
    /// Whether `destroy` does anything.
    static constexpr bool runs_code() noexcept {
        return GENREG_ASAN != 0 || !std::is_trivially_destructible_v<T> || !std::is_same_v<Deleter, no_deleter>;
    }
    GENREG_INLINE void destroy(std::size_t slot, auto get_lease) noexcept {
        T* const object = at(slot);
        if constexpr (std::is_invocable_v<Deleter&, T&>) deleter_(*object);
        else deleter_(*object, get_lease());
        object->~T();
#if GENREG_ASAN // so that a kept pointer is reported as it would be after delete. Threads cannot share a granule.
        if (Threading::concurrent && sizeof(T) % 8 != 0) return;
        unpoison_ = &__asan_unpoison_memory_region;
        __asan_poison_memory_region(object, sizeof(T));
#endif
    }

    /// Makes the table cover `capacity` slots.
    void reserve(std::size_t capacity) {
        const std::size_t known = pages_.capacity(), count = capacity > reserved_ ? page_of(capacity - 1) + 1 : 0;
        pages_.reserve(count, known, [&](published<std::uintptr_t>* pages) {
            const std::uintptr_t start = reinterpret_cast<std::uintptr_t>(block_) - padding_ * sizeof(T);
            for (std::size_t page = known; page != count; ++page)
                pages[page] = page < page_of(reserved_) ? start + page * page_size * sizeof(T) : 0;
        });
    }
    [[nodiscard]] GENREG_INLINE bool has_page(std::size_t slot) const noexcept {
        if (pages_.data() == nullptr) [[likely]] // every slot is in the block
            return true;
        return pages_[page_of(slot)] != 0;
    }
    void provide_page(std::size_t slot) {
        if (has_page(slot)) return;
        pages_[page_of(slot)] = reinterpret_cast<std::uintptr_t>(detail::allocate_block<stored>(allocator_, page_size));
    }
    /// Frees each page on which no slot is `in_use(slot)`.
    void free_pages(auto in_use) noexcept {
        for (std::size_t first = reserved_; page_of(first) < pages_.capacity(); first += page_size) {
            if (!has_page(first)) continue;
            std::size_t unused = 0;
            while (unused != page_size && !in_use(first + unused)) ++unused;
            if (unused != page_size) continue;
            give_back(at(first), page_size);
            pages_[page_of(first)] = 0;
        }
    }
    [[nodiscard]] bool has_externals(std::size_t count) const noexcept { return externals_.capacity() >= count; }
    void provide_externals(std::size_t count) {
        if (!has_externals(count)) externals_.reserve(larger(count, externals_.capacity() * 2), externals_.capacity());
    }

private:
    static constexpr std::size_t page_size = std::bit_floor(larger(16384 / sizeof(T), 1));
    [[nodiscard]] std::size_t page_of(std::size_t slot) const noexcept { return (slot + padding_) / page_size; }
    GENREG_INLINE void unpoison(void* first, std::size_t count) const noexcept {
        if (void (*const call)(const volatile void*, std::size_t) = unpoison_) [[unlikely]]
            call(first, count * sizeof(T));
    }
    void give_back(stored* first, std::size_t count) noexcept {
        unpoison(first, count);
        detail::free_block(allocator_, first);
    }

    stored* block_ = nullptr;
    std::size_t padding_;
    buffer<published<std::uintptr_t>, Allocator, Threading> pages_;            // 0 where there is no page
    published<void (*)(const volatile void*, std::size_t)> unpoison_{nullptr}; // for files built without the sanitizer
    std::size_t reserved_;
    buffer<published<T*>, Allocator, Threading> externals_;
    GENREG_MAY_BE_EMPTY Deleter deleter_;
    GENREG_MAY_BE_EMPTY Allocator allocator_;
};

/// Holds the three parts for a registry, and makes them grow and shrink together. The allocator is only ever called
/// with everything locked.
template <class T, class Traits> class growing_parts {
protected:
    using threading = typename Traits::threading;
    using allocator = typename std::allocator_traits<typename Traits::allocator>::template rebind_alloc<std::byte>;
    using table = slot_table<typename Traits::layout, threading, allocator>;
    using store = object_store<T, typename Traits::deleter, threading, allocator>;
    using key = typename table::key;
    using pipeline = release_pipeline<key, threading, allocator, Traits::fenced>;

    growing_parts(registry_options<Traits>& chosen, const allocator& memory, tether calls)
        : max_slots_(smaller(chosen.max_slots, slot_limit)), table_(memory),
          store_(std::forward<typename Traits::deleter>(chosen.deleter), memory, smaller(chosen.reserve, max_slots_)),
          pipeline_(memory) {
        grow_to(chosen.reserve);
        anchor_ = anchor::make(calls);
    }
    ~growing_parts() { anchor_->drop(); }

    /// Whether this lane's next free slot can take an identity with these flags. If not, call `make_room`.
    /// Threads park no slot: beside a lock, asking the store each time costs little.
    template <auto Flags> [[nodiscard]] GENREG_INLINE bool has_room(auto& lane) const noexcept {
        if ((Flags & table::transient) != 0 && !pipeline::has_room_for_transient(lane)) return false;
        if (Flags == (table::transient | table::no_object) && !store_.has_externals(table_.count())) return false;
        return lane.has_ready() && (!threading::concurrent || store_.has_page(lane.next_free()));
    }
    GENREG_INLINE std::uint32_t take_slot(auto& lane) noexcept {
        const std::uint32_t slot = lane.pop_free();
        if constexpr (threading::concurrent) {
            store_.unpoison(slot);
            lane.prefetch_free([&](std::size_t next, auto fetch) { for_each_line(next, fetch); });
        }
        return slot;
    }
    /// Calls `fetch(address)` for the cache lines of a slot's word and object.
    GENREG_INLINE void for_each_line(std::size_t slot, auto fetch) const noexcept {
        fetch(table_.address_of(slot));
        store_.for_each_line(slot, fetch);
    }
    /// False, or an error if it `must_succeed`, when the registry is full.
    template <auto Flags> GENREG_NOINLINE bool make_room(bool must_succeed) {
        auto&& all = pipeline_.enter_all();
        if ((Flags & table::transient) != 0 && !pipeline::has_room_for_transient(all)) make_room_for_transient(all);
        if (all.has_free() || all.borrow(table_.count() != capacity_ ? table::group_size * 2 : 0)) {
            store_.provide_page(all.next_free());
            store_.unpoison(all.next_free());
            all.unpark_next();
        } else if (table_.count() != max_slots_) {
            add_slots(all);
        } else {
            if (!must_succeed) return false;
            const std::size_t dying = all.dying_count(), retired = pipeline::counts(all).retired;
            fail<std::length_error>("the registry is full: all ", max_slots_, " slots are taken (",
                                    max_slots_ - dying - retired, " live, ", dying, " waiting to be freed, ", retired,
                                    " retired)");
        }
        if (Flags == (table::transient | table::no_object)) store_.provide_externals(table_.count());
        return true;
    }
    void make_room_for_transient(auto& all) {
        pipeline::make_room_for_transient(all, [&](key made) { return table_.is_live(made); });
    }

    void reserve(std::size_t count) {
        [[maybe_unused]] auto&& all = pipeline_.enter_all();
        if (count > capacity_) grow_to(larger(count, threading::concurrent ? capacity_ * 2 : 0)); // see `buffer`
        for (std::size_t slot = 0; slot != smaller(count, capacity_); ++slot) store_.provide_page(slot);
    }
    void shrink_to_fit() noexcept {
        auto&& all = pipeline_.enter_all();
        all.take_all_free([&](std::uint32_t slot) { table_.set(table::needs_no_page, slot); });
        store_.free_pages(
            [&](std::size_t slot) { return slot < table_.count() && !table_.is(table::needs_no_page, slot); });
        for (const bool on_a_page : {false, true}) { // so the remaining pages fill first, from the lowest slot
            for (auto slot = static_cast<std::uint32_t>(table_.count()); slot-- != 0;) {
                const bool is_free =
                    table_.is(table::needs_no_page, slot) && !table::is_last_generation(table_.get(slot));
                if (!is_free || store_.has_page(slot) != on_a_page) continue;
                table_.clear(table::needs_no_page, slot);
                all.push_free(slot);
            }
        }
        all.park_all();
    }
    [[nodiscard]] std::size_t capacity() const noexcept { return max_slots_ != slot_limit ? max_slots_ : capacity_; }

private:
    static constexpr std::size_t slot_limit = smaller(Traits::layout::max_slot, threading::max_slot) + 1;

    GENREG_INLINE void add_slots(auto& all) {
        const std::size_t count = table_.count();
        if (count == capacity_) grow_to(count + smaller(larger(count, 64), max_slots_ - count));
        store_.provide_page(count);
        // A thread takes the rest of a group at once, so that two seldom share a cache line of words.
        const std::size_t extra =
            threading::concurrent ? smaller(table::group_size - count % table::group_size, capacity_ - count) : 1;
        observer_.note_slots(count + extra, threading::concurrent);
        table_.add(extra);
        all.add_new_slots(static_cast<std::uint32_t>(count), extra);
    }
    /// A part that has grown before a later one fails keeps its memory for the next try.
    GENREG_COLD void grow_to(std::size_t wanted) {
        const std::size_t capacity = smaller(wanted, max_slots_);
        if (capacity == capacity_) return;
        pipeline_.reserve(capacity, table_.count());
        store_.reserve(capacity);
        table_.reserve(capacity);
        capacity_ = capacity;
    }
    std::size_t max_slots_, capacity_ = 0;

protected:
    table table_;
    store store_;
    pipeline pipeline_;
    anchor* anchor_;
    GENREG_MAY_BE_EMPTY mutable typename Traits::observer observer_;
};

/// Moves slots along their journey, a step for each call. It takes keys, not handles, and tells the observer.
template <class T, class Traits> class lifecycle : protected growing_parts<T, Traits> {
    using parts = growing_parts<T, Traits>;

protected:
    using parts::parts, parts::table_, parts::store_, parts::pipeline_, parts::observer_;
    using typename parts::table, typename parts::store, typename parts::key;
    static constexpr bool observed = !std::is_same_v<typename Traits::observer, no_observer>;
    using site = std::conditional_t<observed, call_site, unread_site>;

    [[nodiscard]] GENREG_INLINE auto lease_of(key of) const noexcept {
        return lease<T, typename Traits::layout>::from_bits(table_.bits_of(of));
    }

    // -- From free to live.

    /// Takes a slot, fills it from `source`, and only then gives it its next generation. So no handle sees a half-made
    /// object, and if a constructor throws the slot goes back as it was. Returns `name(key)`, or {} if the registry
    /// is full. That, and `then(lane, slot)` if given, run under the same lock.
    template <auto Flags> GENREG_INLINE auto issue(bool must_succeed, auto source, auto name, auto... then) {
        auto&& lane = pipeline_.enter();
        bool ready = this->template has_room<Flags>(lane);
        while (!ready) [[unlikely]] {
            ready = lane.unlocked([&]() GENREG_INLINE_LAMBDA { return this->template make_room<Flags>(must_succeed); });
            if (!ready && !must_succeed) return decltype(name(key{})){};
            ready = !Traits::threading::concurrent || this->template has_room<Flags>(lane); // others may have taken it
        }
        const std::uint32_t slot = this->take_slot(lane);
        if constexpr ((Flags & table::no_object) == 0) {
            bool filled = false;
            const at_exit undo([&]() GENREG_INLINE_LAMBDA {
                if (!filled) lane.push_free(slot);
            });
            pipeline_.run_constructor(lane, source, store_.at(slot));
            filled = true;
        } else if constexpr ((Flags & table::transient) != 0) {
            store_.external(slot) = source;
        }
        const key made = publish<Flags>(lane, slot);
        if ((Flags & table::no_object) == 0) announce(slot);
        (then(lane, slot), ...);
        return name(made);
    }
    template <auto Flags> GENREG_INLINE key publish(auto& lane, std::uint32_t slot) noexcept {
        constexpr bool transient = (Flags & table::transient) != 0, has_object = (Flags & table::no_object) == 0;
        const key made = table_.begin_identity(slot, Flags);
        pipeline_.admit(lane, made, transient, has_object, table::is_last_generation(made.state));
        if constexpr (observed) observer_.note_issue(lease_of(made), transient, has_object);
        return made;
    }

    /// Builds the object of a pending lease, and holds its slot meanwhile. For any other key, returns `refuse()`.
    GENREG_INLINE resolve_result<T> fill_pending(key target, auto source, auto refuse) {
        if (target.state == 0) return refuse();
        const std::uint32_t slot = target.slot;
        auto&& lane = pipeline_.enter(slot);
        // A pending lease cannot be pinned, so a hold is another emplace.
        if (table_.get(slot) != (target.state | table::no_object) || pipeline_.holds(lane, slot) != 0) return refuse();
        pipeline_.hold(lane, slot, 1);
        const at_exit finish([&]() GENREG_INLINE_LAMBDA {
            GENREG_ASSUME(pipeline_.holds(lane, slot) == 1);
            let_go(lane, slot, 1); // if the lease was cancelled, this sends it on, even if the constructor threw
            destroy_unless_fenced();
        });
        T* const object = pipeline_.run_constructor(lane, source, store_.at(slot));
        const bool cancelled = table_.is(table::ended, slot);
        table_.clear(table::no_object, slot); // also if it was cancelled, so that the object is destroyed
        pipeline_.admit_emplaced(lane, cancelled);
        announce(slot);
        if (cancelled) return {nullptr, resolve_status::released, true};
        return {object, resolve_status::resolved, true};
    }

    // -- From live to ended, and on to dying.

    /// Returns whether the key matched.
    GENREG_INLINE bool end_one(key target, ended_by cause, site at) noexcept {
        if (target.state == 0) [[unlikely]] // {} names no slot
            return false;
        auto&& lane = pipeline_.enter(target.slot);
        if (!table_.end_one(target)) [[unlikely]]
            return false;
        if constexpr (observed) observer_.on_ended(lease_of(target), cause, at);
        const bool has_object = !table_.is(table::no_object, target.slot),
                   spent = table::is_last_generation(target.state);
        const auto at_once = [&]() GENREG_INLINE_LAMBDA { destroy(target.slot); };
        const bool freed = pipeline_.route(lane, target.slot, has_object, spent, at_once);
        if (!freed || destroys()) destroy_unless_fenced(); // this slot, or what its deleter released
        return true;
    }
    /// Returns how many keys matched. `first` and `last` point to keys, or are slots, which stand for their occupants.
    std::size_t end_all(auto& all, auto first, auto last, ended_by cause) noexcept {
        if (first == last || table_.count() == 0) return 0;
        const auto end_identities = [&](const auto& out) {
            const std::ptrdiff_t matched = table_.end_all(first, last, out);
            for (std::ptrdiff_t index = 0; observed && index != matched; ++index)
                observer_.on_ended(lease_in(std::uint32_t(out[index])), cause, site{});
            return matched;
        };
        return pipeline_.template route_all<destroys()>(
            all, end_identities, [&](std::uint32_t slot) { return !table_.is(table::no_object, slot); });
    }
    /// Each lane's newest first. Returns how many of them had an object.
    std::size_t end_transients(auto& all, ended_by cause) noexcept {
        const std::size_t before = pipeline_.counts(all).objects;
        pipeline_.consume_transients(all, [&](const key* first, const key* last) {
            end_all(all, std::reverse_iterator(last), std::reverse_iterator(first), cause);
        });
        return before - pipeline_.counts(all).objects;
    }
    /// Takes the pools' objects too.
    void end_everything(auto& all, ended_by cause) noexcept {
        end_transients(all, cause);
        const slot_counts left = pipeline_.counts(all);
        if (left.objects != 0 || left.unusual != 0)
            end_all(all, std::ptrdiff_t{0}, std::ptrdiff_t(table_.count()), cause);
        for (std::uint32_t slot = 0; left.unusual != 0 && slot != table_.count(); ++slot)
            if ((pipeline_.holds(all, slot) & pipeline_.kept) != 0) let_go(all, slot, pipeline_.kept);
        ++clears_;
    }
    GENREG_INLINE bool let_go(auto& lane, std::uint32_t slot, std::uint32_t what) noexcept {
        if (what == pipeline_.kept) observer_.note_kept(slot, false);
        return pipeline_.let_go(lane, slot, what, table_.is(table::ended, slot));
    }

    // -- From dying to free. These return how many objects they destroyed.

    /// `completed` is as in release_pipeline::collect.
    GENREG_NOINLINE std::size_t destroy_up_to(auto completed) noexcept {
        std::size_t empty = 0;
        const auto prefetch = [&](std::uint32_t slot) GENREG_INLINE_LAMBDA { GENREG_PREFETCH(store_.at(slot), 2); };
        const auto vacate = [&](std::uint32_t slot, bool must_look) GENREG_INLINE_LAMBDA {
            const auto state = must_look ? table_.get(slot) : 0;
            const bool has_object = (state & table::no_object) == 0, spent = table::is_last_generation(state);
            if (has_object) destroy(slot);
            if (has_object && !spent) [[likely]]
                return true;
            auto&& lane = pipeline_.enter(slot);
            pipeline_.count_vacated(lane, has_object, spent);
            empty += !has_object;
            if (spent) table_.set(table::needs_no_page, slot);
            return !spent;
        };
        const std::size_t passed = pipeline_.template collect<destroys()>(completed, prefetch, vacate);
        return passed - empty;
    }
    std::size_t destroy_dying() noexcept {
        return destroy_up_to([] { return every_frame; });
    }
    GENREG_INLINE std::size_t destroy_unless_fenced() noexcept {
        if constexpr (!Traits::fenced)
            if (pipeline_.must_collect_now()) [[unlikely]]
                return destroy_dying();
        return 0;
    }

    // -- Sweeps.

    void check_sweep(const char* call) noexcept {
        if (pipeline_.in_callback())
            fail<void>(call, " was called while a constructor, deleter or destructor was running");
        observer_.note_sweep();
    }
    [[nodiscard]] decltype(auto) begin_sweep(const char* call) noexcept {
        check_sweep(call);
        return pipeline_.enter_all();
    }
    /// Calls `then()` at a moment when nothing is left, and everything is locked.
    void destroy_everything(const char* call, auto then) noexcept {
        for (;; destroy_dying()) {
            auto&& all = begin_sweep(call);
            if (pipeline_.counts(all).constructing != 0)
                fail<void>(call, " was called while a constructor was running on another thread");
            end_everything(all, ended_by::begin_epoch);
            if (all.dying_count() != 0) continue;
            const std::size_t pinned = table_.count() - all.free_count() - pipeline_.counts(all).retired;
            if (pinned != 0) fail<void>(call, " needs every pin to have ended; objects still pinned: ", pinned);
            return then();
        }
    }

    typename Traits::threading::counter clears_{0}; // tells the pools that their objects were taken

private:
    /// Whether `destroy` does anything.
    static constexpr bool destroys() noexcept { return observed || store::runs_code(); }
    [[nodiscard]] auto lease_in(std::uint32_t slot) const noexcept { return lease_of(table_.occupant_of(slot)); }

    GENREG_INLINE void announce([[maybe_unused]] std::uint32_t slot) noexcept {
        if constexpr (observed) observer_.on_made(lease_in(slot), std::as_const(*store_.at(slot)));
    }
    /// The one place where an object is destroyed.
    GENREG_INLINE void destroy(std::uint32_t slot) noexcept {
        if constexpr (observed) observer_.on_destroyed(lease_in(slot), std::as_const(*store_.at(slot)));
        store_.destroy(slot, [&] { return lease_in(slot); });
        observer_.note_deleter_returned();
    }
};

/// The frame ids of one epoch.
template <class Threading> struct frame_clock {
    void check_next(std::uint64_t id) const {
        if (id >= frame_limit) fail<std::invalid_argument>("frame id ", id, " is not below 2^63");
        if (const std::uint64_t now = frame; id <= now && begun)
            fail<std::invalid_argument>("frame id ", id, " is not above the current frame, ", now);
    }
    void advance(std::uint64_t id) noexcept {
        if (frame == 0) first = id;
        frame = id;
        begun = true;
    }
    /// The frame that `collect(id)` may destroy up to. Naming the current one takes in what has no fence yet.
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
        for (auto* const each : {&frame, &completed, &first, &last_unpin}) *each = 0;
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
            return {Lease::from_bits(of_.table->bits_of(at_)), *of_.store->at(at_.slot)};
        }
        bool operator==(const iterator& other) const noexcept { return at_.slot == other.at_.slot; }
        iterator operator++(int) noexcept { return std::exchange(*this, ++iterator(*this)); }
        GENREG_INLINE iterator& operator++() noexcept {
            constexpr auto not_a_lease = Table::transient | Table::ended | Table::no_object;
            do {
                while (candidates_ == 0) {
                    first_ += Table::group_size;
                    if (first_ >= last_) return *this = iterator();
                    candidates_ = of_.table->without(not_a_lease, first_);
                }
                const std::size_t slot = first_ + static_cast<unsigned>(std::countr_zero(candidates_));
                GENREG_ASSUME(slot < UINT32_MAX); // so a loop need not compare it with the end's
                candidates_ &= candidates_ - 1;
                at_ = {static_cast<std::uint32_t>(slot), of_.table->get(slot)};
            } while ((at_.state & not_a_lease) != 0); // the loop has released it since the search
            return *this;
        }

    private:
        lease_range of_{};
        std::size_t last_ = 0, first_ = 0 - Table::group_size;
        std::uint64_t candidates_ = 0; // of the group that starts at first_
        typename Table::key at_{UINT32_MAX, 0};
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
template <class T, class Traits = default_traits> class generational_registry : detail::lifecycle<T, Traits> {
    using steps = detail::lifecycle<T, Traits>;
    using steps::table_, steps::store_, steps::pipeline_, steps::observer_;
    using typename steps::table, typename steps::store, typename steps::key, typename steps::allocator,
        typename steps::site;
    using threading = typename Traits::threading;
    using layout = typename Traits::layout;

public:
    using value_type = T;
    using lease_type = lease<T, layout>;
    using frame_handle_type = frame_handle<T, layout>;
    using options = registry_options<Traits>;

    generational_registry() : generational_registry(options{}) {}
    explicit generational_registry(options chosen)
        : steps(chosen, allocator(chosen.allocator), {this, &release_for_holder, &unpin, threading::concurrent}),
          queue_(allocator(chosen.allocator)) {
        table_.set_epoch(epochs_->trade({}, chosen.epoch));
    }
    generational_registry(const generational_registry&) = delete;
    generational_registry& operator=(const generational_registry&) = delete;
    /// Destroys every object, without waiting for a fence. Every pin must have ended.
    ~generational_registry() {
        this->anchor_->close(threading::pause);
        steps::destroy_everything("~generational_registry", [this] { epochs_->leave(epoch()); });
    }

    // -- Making things. A full registry is std::length_error, or a null handle from the try_ forms, which
    // then leave the arguments untouched. If a constructor or the allocator throws, nothing is lost.

    /// A transient: it lives until it is released or its frame ends.
    template <class... Args> [[nodiscard]] GENREG_INLINE frame_handle_type create(Args&&... args) {
        return issue<table::transient>(true, detail::construct_from<T>(std::forward<Args>(args)...));
    }
    template <class... Args> [[nodiscard]] GENREG_INLINE frame_handle_type try_create(Args&&... args) {
        return issue<table::transient>(false, detail::construct_from<T>(std::forward<Args>(args)...));
    }

    /// A persistent object: it lives until it is released.
    template <class... Args> [[nodiscard]] GENREG_INLINE lease_type acquire(Args&&... args) {
        return issue<0>(true, detail::construct_from<T>(std::forward<Args>(args)...));
    }
    template <class... Args> [[nodiscard]] GENREG_INLINE lease_type try_acquire(Args&&... args) {
        return issue<0>(false, detail::construct_from<T>(std::forward<Args>(args)...));
    }

    /// A lease that resolves as `pending` until `emplace` gives it an object. Releasing it cancels.
    [[nodiscard]] lease_type acquire_pending() { return issue<table::no_object>(true, nullptr); }
    [[nodiscard]] lease_type try_acquire_pending() { return issue<table::no_object>(false, nullptr); }

    /// Constructs a pending lease's object. For any other lease, and for one that is already under
    /// construction, this resolves and leaves the arguments untouched. A lease that is released meanwhile
    /// gives `released`, and the registry destroys the object. If the constructor throws it stays pending.
    template <class... Args> GENREG_INLINE resolve_result<T> emplace(lease_type handle, Args&&... args) {
        const auto source = detail::construct_from<T>(std::forward<Args>(args)...);
        return steps::fill_pending(key_of(handle), source, [this, handle] { return look_up<T, true>(handle); });
    }

    /// This frame's view of a lease. It fails whenever the lease does, and for the same reason.
    [[nodiscard]] frame_handle_type import(lease_type handle) const noexcept {
        return handle ? frame_handle_type::make(handle.bits_, frame(), false) : frame_handle_type{};
    }
    /// This frame's view of an object that someone else owns and keeps alive. It takes a slot.
    [[nodiscard]] frame_handle_type import_external(T& object) {
        return issue<(table::transient | table::no_object)>(true, std::addressof(object));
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
    template <class Projection = detail::no_projection>
    GENREG_INLINE std::size_t resolve_each(auto&& items, auto&& visit, Projection projection = {},
                                           site at = site::here()) {
        return visit_each<T>(items, visit, projection, at);
    }
    template <class Projection = detail::no_projection>
    GENREG_INLINE std::size_t resolve_each(auto&& items, auto&& visit, Projection projection = {},
                                           site at = site::here()) const {
        return visit_each<const T>(items, visit, projection, at);
    }

    /// A range of (lease, object) for the constructed, persistent objects, in slot order. The loop may
    /// release and acquire; it may or may not meet what it acquires.
    [[nodiscard]] detail::lease_range<table, store, lease_type, T> leases() noexcept { return {&table_, &store_}; }
    [[nodiscard]] detail::lease_range<table, store, lease_type, const T> leases() const noexcept {
        return {&table_, &store_};
    }

    /// Keeps one object from being destroyed until the frame in which the result goes has been collected.
    /// Include pinned.hpp, or a header that does, to call it.
    [[nodiscard]] GENREG_INLINE pinned<T> pin(lease_type handle, site at = site::here()) noexcept
        requires detail::only_on_a_fenced_registry<Traits>
    {
        return pinned<T>::of(*this, handle, at); // resolves, then release_pipeline::hold; `unpin` undoes it
    }
    template <std::same_as<frame_handle_type> Handle> // so that `pin({})` is not ambiguous
    [[nodiscard]] GENREG_INLINE pinned<T> pin(Handle handle, site at = site::here()) noexcept
        requires detail::only_on_a_fenced_registry<Traits>
    {
        return pinned<T>::of(*this, handle, at);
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
        auto&& all = steps::begin_sweep("drain");
        return drain_queue(all);
    }

    /// Drains, ends the old frame's transients (newest first) and views, and moves to frame `id`. Ids rise
    /// strictly and are below 2^63; any other is std::invalid_argument, except that an epoch may open with 0.
    frame_result begin_frame(std::uint64_t id) {
        auto&& all = steps::begin_sweep("begin_frame");
        prepare_frame(id);
        frame_result total;
        if (id == 0) {
            clock_.advance(0);
            return total;
        }
        do { // again for what the deleters add
            const drain_result drained = drain_queue(all);
            total.released += drained.released;
            total.stale += drained.stale;
            total.expired += steps::end_transients(all, ended_by::begin_frame);
        } while (steps::destroy_unless_fenced() && (pipeline_.has_transients(all) || queue_.size() != 0));
        pipeline_.end_frame(all, frame());
        clock_.advance(id);
        observer_.on_frame(id);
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
        steps::check_sweep("collect");
        return steps::destroy_up_to([&] { return clock_.accept_completed(completed); });
    }
    /// Destroys everything that waits and is not held. The device must be idle.
    std::size_t collect_all() noexcept
        requires detail::only_on_a_fenced_registry<Traits>
    {
        steps::check_sweep("collect_all");
        return steps::destroy_dying();
    }

    /// Releases everything, and takes the pools' objects. Old handles stay dead, and the memory is kept.
    void clear() noexcept {
        auto&& all = steps::begin_sweep("clear");
        do steps::end_everything(all, ended_by::clear);
        while (steps::destroy_unless_fenced()); // the deleters may have made more
    }

    /// For device loss: destroys every object without waiting for a fence, drops the queue, and starts
    /// again at frame 0 in another epoch. Every pin and every constructor must have ended.
    void begin_epoch() noexcept { restart({}); }
    void begin_epoch(std::uint32_t next) noexcept { restart(next); }

    // -- Memory. No object moves.

    /// Makes room for `count` objects now, or for `max_slots` if that is fewer.
    void reserve(std::size_t count) { steps::reserve(count); }
    /// Frees every page on which no slot is occupied, apart from the `reserve` option's block. Old handles stay dead.
    void shrink_to_fit() noexcept { steps::shrink_to_fit(); }

    // -- Asking.

    /// The constructed objects that the registry owns and whose identity has not ended.
    [[nodiscard]] std::size_t size() const noexcept {
        auto&& all = pipeline_.enter_all();
        return pipeline_.counts(all).objects;
    }
    [[nodiscard]] bool empty() const noexcept { return size() == 0; }
    [[nodiscard]] GENREG_INLINE std::uint64_t frame() const noexcept { return clock_.frame; }
    /// The highest frame that `collect` accepted in this epoch.
    [[nodiscard]] std::uint64_t completed_frame() const noexcept { return clock_.completed; }
    [[nodiscard]] std::uint32_t epoch() const noexcept { return table_.epoch(); }
    [[nodiscard]] registry_stats stats() const noexcept {
        auto&& all = pipeline_.enter_all();
        const detail::slot_counts counts = pipeline_.counts(all);
        const std::size_t taken = table_.count() - all.never_taken(), occupied = table_.count() - all.free_count();
        const std::size_t ignored = clock_.ignored_collects;
        return {queue_.size(), counts.waiting, counts.retired, taken, ignored, occupied, steps::capacity()};
    }
    [[nodiscard]] typename Traits::observer& observer() noexcept { return observer_; }
    [[nodiscard]] const typename Traits::observer& observer() const noexcept { return observer_; }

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
        return flags_of(handle) == owner ? table_.key_of(handle.bits_, owner) : key{};
    }
    [[nodiscard]] GENREG_INLINE frame_handle_type transient_of(key made) const noexcept {
        return frame_handle_type::make(table_.bits_of(made), frame(), true);
    }
    template <auto Flags> GENREG_INLINE auto issue(bool must_succeed, auto source, auto... then) {
        const auto name = [this](key made) GENREG_INLINE_LAMBDA {
            if constexpr ((Flags & table::transient) != 0) return transient_of(made);
            else return steps::lease_of(made);
        };
        return steps::template issue<Flags>(must_succeed, source, name, then...);
    }

    // -- Resolving.

    /// `Quiet` keeps a rejection from the observer.
    template <class Object, bool Quiet = false>
    [[nodiscard]] GENREG_INLINE resolve_result<Object> look_up(const auto& handle, site at = {}) const noexcept {
        // A loop reads this once. With threads it must follow the match, as a page may just have come.
        const auto objects = threading::concurrent ? typename store::view{} : store_.now();
        const std::uint64_t flags = flags_of(handle);
        const auto slot = static_cast<std::size_t>(table_.slot_of(handle.bits_));
        if (table_.matches(handle.bits_, flags)) [[likely]] {
            T* const object = (threading::concurrent ? store_.now() : objects).at(slot);
            GENREG_ASSUME(threading::concurrent || object != nullptr); // another thread may have freed its page since
            if (object != nullptr) return {object, resolve_status::resolved};
        }
        if (flags == table::transient && table_.is_external(handle.bits_)) {
            T* const external = store_.external(slot); // another thread may reuse the slot, so ask again
            if (table_.is_external(handle.bits_)) return {external, resolve_status::resolved};
        }
        const resolve_status status = table_.explain(handle.bits_, flags);
        if constexpr (!Quiet && steps::observed) reject(handle, status, "resolve", at);
        return {nullptr, status};
    }
    void reject(auto handle, resolve_status status, const char* call, site at) const noexcept {
        observer_.on_rejected(handle, status, call, at);
        observer_.note_rejection(*this, handle, status, call, at);
    }

    GENREG_INLINE static lease_type as_handle(lease_type handle) noexcept { return handle; }
    GENREG_INLINE static frame_handle_type as_handle(frame_handle_type handle) noexcept { return handle; }
    template <class Object>
    GENREG_INLINE std::size_t visit_each(auto& items, auto& visit, auto& projection, site at) const {
        std::size_t rejected = 0;
        const auto for_each_line = [&](auto&& item, auto fetch) GENREG_INLINE_LAMBDA {
            const std::uint64_t slot = table_.slot_of(as_handle(detail::project(projection, item)).bits_);
            if (slot < table_.count()) [[likely]]
                steps::for_each_line(static_cast<std::size_t>(slot), fetch);
        };
        detail::walk(items, table_.count(), sizeof(T), for_each_line, [&](auto&& item) {
            if (const auto found = look_up<Object>(as_handle(detail::project(projection, item)), at))
                visit(item, *found);
            else ++rejected;
        });
        return rejected;
    }

    // -- Releasing.

    template <class Handle> GENREG_INLINE release_result release_now(Handle handle, site at) noexcept {
        if (steps::end_one(key_of(handle), ended_by::release, at)) [[likely]]
            return release_result(resolve_status::resolved);
        const bool is_view = !std::is_same_v<Handle, lease_type> && flags_of(handle) == 0;
        const resolve_status status = table_.explain(handle.bits_, flags_of(handle), is_view);
        GENREG_ASSUME(status != resolve_status::resolved); // so a caller that only tests it skips `explain`
        reject(handle, status, "release", at);
        return release_result(status);
    }
    void enqueue(auto handle, site at) {
        const key target = key_of(handle);
        observer_.note_deferral(*this, handle, target.state != 0, at);
        while (!queue_.try_push(target)) [[unlikely]] {
            [[maybe_unused]] auto&& all = pipeline_.enter_all(); // for the allocator
            queue_.make_room(1);
        }
    }

    // -- What holders and pins call, through the tether.

    static void release_for_holder(void* registry, std::uint64_t bits) noexcept {
        auto& self = *static_cast<generational_registry*>(registry);
        self.end_one(self.table_.key_of(bits, 0), ended_by::unique_lease, {});
    }
    static void unpin(void* registry, std::uint32_t slot) noexcept {
        auto& self = *static_cast<generational_registry*>(registry);
        auto&& lane = self.pipeline_.enter(slot);
        self.observer_.note_pins(slot, -1);
        if (const bool idle_in_pool = self.let_go(lane, slot, 1); idle_in_pool) self.clock_.note_unpin();
    }

    // -- Sweeping.

    drain_result drain_queue(auto& all) noexcept {
        drain_result total;
        do {
            queue_.consume([&](const key* first, const key* last) {
                const std::size_t matched = steps::end_all(all, first, last, ended_by::drain);
                total = {total.released + matched, total.stale + static_cast<std::size_t>(last - first) - matched};
            });
        } while (steps::destroy_unless_fenced() && queue_.size() != 0); // what the deleters added
        observer_.note_stale(total.stale);
        return total;
    }
    /// Everything in begin_frame that can fail.
    void prepare_frame(std::uint64_t id) {
        clock_.check_next(id);
        if (table_.count() != 0) pipeline_.prepare_frame();
    }
    void restart(const detail::optional_epoch& next) noexcept {
        steps::destroy_everything("begin_epoch", [&] {
            table_.set_epoch(epochs_->trade(epoch(), next));
            queue_.consume([](const auto&... /*dropped*/) {});
            pipeline_.pass_fences(detail::every_frame); // the next epoch's frames must not queue behind these
            clock_.restart();
            observer_.on_frame(frame());
        });
    }

    detail::frame_clock<threading> clock_;
    typename threading::template queue<key, allocator> queue_;
    detail::epoch_ledger<layout::epoch_bits>* epochs_ = detail::epoch_ledger<layout::epoch_bits>::join();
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
#undef GENREG_PREFETCH
#undef GENREG_ASSUME
#undef GENREG_UNROLL
#undef GENREG_MAY_BE_EMPTY
#undef GENREG_ASAN

#endif
