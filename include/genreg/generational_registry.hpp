// genreg: frame handles and leases for render engines. MIT licence.
//
// This header is the whole library; copy it as it is. It reads in this order: statuses, handles,
// results, traits, the parts of a registry (namespace detail), and the registry that joins them.
// Every identity ends in generational_registry::end_identity.
#ifndef GENREG_GENERATIONAL_REGISTRY_HPP
#define GENREG_GENERATIONAL_REGISTRY_HPP

#include <atomic>
#include <bit>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>
#include <optional>
#include <stdexcept>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector> // for what a container needs: <memory> and <iterator> take far longer to compile

// GENREG_INLINE also holds in unoptimised builds. GENREG_PURE lets the compiler drop an unread status.
#if defined(__GNUC__) || defined(__clang__)
#define GENREG_INLINE [[gnu::always_inline]] inline
#define GENREG_APART [[gnu::noinline]]
#define GENREG_COLD [[gnu::cold, gnu::noinline]]
#define GENREG_PURE [[gnu::pure]]
#define GENREG_PREFETCH(address, cache_level) __builtin_prefetch(address, 0, 4 - (cache_level))
#define GENREG_ASSUME(fact) ((fact) ? void() : __builtin_unreachable())
#elif defined(_MSC_VER) && defined(_M_X64) && !defined(_M_ARM64EC)
extern "C" void _mm_prefetch(const char*, int);
#pragma intrinsic(_mm_prefetch)
#define GENREG_INLINE __forceinline
#define GENREG_APART __declspec(noinline)
#define GENREG_COLD __declspec(noinline)
#define GENREG_PURE
#define GENREG_PREFETCH(address, cache_level) _mm_prefetch(reinterpret_cast<const char*>(address), cache_level)
#define GENREG_ASSUME(fact) __assume(fact)
#else
#define GENREG_INLINE inline
#define GENREG_APART
#define GENREG_COLD
#define GENREG_PURE
#define GENREG_PREFETCH(address, cache_level) static_cast<void>(address)
#define GENREG_ASSUME(fact) void()
#endif

#if defined(__GNUC__) && !defined(__clang__) && defined(__OPTIMIZE__) // the others unroll unasked
#define GENREG_UNROLL _Pragma("GCC unroll 4")
#else
#define GENREG_UNROLL
#endif

#ifdef _MSC_VER
#define GENREG_MAY_BE_EMPTY [[msvc::no_unique_address]]
#else
#define GENREG_MAY_BE_EMPTY [[no_unique_address]]
#endif

#ifdef __has_feature
#define GENREG_HAS_FEATURE(name) __has_feature(name)
#else
#define GENREG_HAS_FEATURE(name) 0
#endif

// AddressSanitizer is told which objects are gone, so it reports a kept pointer as it would after delete.
#if defined(__SANITIZE_ADDRESS__) || GENREG_HAS_FEATURE(address_sanitizer)
extern "C" void __asan_poison_memory_region(const volatile void*, std::size_t);
extern "C" void __asan_unpoison_memory_region(const volatile void*, std::size_t);
#define GENREG_POISON(address, bytes) __asan_poison_memory_region(address, bytes)
#define GENREG_UNPOISON(address, bytes) __asan_unpoison_memory_region(address, bytes)
#else
#define GENREG_POISON(address, bytes) void()
#define GENREG_UNPOISON(address, bytes) void()
#endif

namespace genreg {

inline constexpr std::string_view version = "0.1.0";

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

namespace detail {

inline constexpr std::uint64_t frame_limit = 1ULL << 63;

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
    GENREG_INLINE constexpr resolve_result(T* object, resolve_status status) noexcept
        : object_(object), status_(status) {}
    template <class U>
        requires std::is_same_v<const U, T>
    constexpr resolve_result(resolve_result<U> other) noexcept : resolve_result(other.get(), other.status()) {}

    [[nodiscard]] GENREG_INLINE constexpr resolve_status status() const noexcept { return status_; }
    [[nodiscard]] GENREG_INLINE constexpr T* get() const noexcept { return object_; }
    GENREG_INLINE constexpr explicit operator bool() const noexcept { return object_ != nullptr; }
    GENREG_INLINE constexpr T& operator*() const noexcept { return *object_; }
    GENREG_INLINE constexpr T* operator->() const noexcept { return object_; }

private:
    T* object_;
    resolve_status status_;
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

struct registry_stats {
    std::size_t queued = 0;           // commands that wait for a drain
    std::size_t waiting = 0;          // objects whose identity has ended, not yet destroyed
    std::size_t retired = 0;          // slots whose last generation is spent
    std::size_t slots = 0;            // slots that have ever been taken
    std::size_t ignored_collects = 0; // collect() calls that named a frame above frame()
    std::size_t occupied = 0;         // slots that are not free, for whatever reason
    std::size_t capacity = 0;         // max_slots if that was set; else the slots that fit without growing
    friend bool operator==(const registry_stats&, const registry_stats&) = default;
};

// ---- Traits ---------------------------------------------------------------------------------------

struct no_deleter {
    template <class T> constexpr void operator()(T& /*object*/) const noexcept {}
};

namespace detail {

struct single_threaded;

/// The events that diagnostics.hpp listens to, with nobody listening.
struct no_observer {
    struct call_site {
        GENREG_INLINE static constexpr call_site here() noexcept { return {}; }
    };
    static void on_new_slot(const auto&... /*slot*/) noexcept {}
    static void on_issue(const auto&... /*lease, frame, is_transient*/) noexcept {}
    static void on_release(const auto&... /*slot*/) noexcept {}
    static void on_defer(const auto&... /*registry, handle, site*/) noexcept {}
    GENREG_INLINE static void on_reject(const auto&... /*registry, handle, status, call, site*/) noexcept {}
    static void on_sweep() noexcept {}
    static void on_swept(const auto&... /*slots, count*/) noexcept {}
    static void on_drained(const auto&... /*stale*/) noexcept {}
    static void on_frame(const auto&... /*frame, waiting*/) noexcept {}
    GENREG_INLINE static void on_destroy(std::uint32_t /*slot*/, auto destroy) noexcept { destroy(); }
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
    using deleter = no_deleter; // void(T&), called before ~T; must not throw; may hold state
    using allocator = std::allocator<std::byte>;
    static constexpr bool fenced = false;
    using threading = detail::single_threaded; // set by concurrent.hpp
    using observer = detail::no_observer;      // set by diagnostics.hpp
};

template <class Traits> struct registry_options {
    std::size_t reserve = 0;                           // slots to allocate at once, up to max_slots
    std::size_t max_slots = SIZE_MAX;                  // the layout's limit holds too
    std::optional<std::uint32_t> epoch = std::nullopt; // wraps at the layout's width
    typename Traits::deleter deleter{};
    typename Traits::allocator allocator{};
};

// ---- The parts of a registry ----------------------------------------------------------------------

namespace detail {

constexpr std::size_t smaller(std::size_t a, std::size_t b) noexcept { return a < b ? a : b; }
constexpr std::size_t larger(std::size_t a, std::size_t b) noexcept { return a < b ? b : a; }

inline std::atomic<std::uint32_t> next_epoch{1};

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

template <class E, class Allocator> using rebound = typename std::allocator_traits<Allocator>::template rebind_alloc<E>;

/// A vector of plain values in which making room, which can fail, is apart from pushing, which cannot.
template <class E, class Allocator> class list {
public:
    explicit list(const Allocator& allocator) noexcept : allocator_(allocator) {}
    list(const list&) = delete;
    list& operator=(const list&) = delete;
    ~list() {
        if (first_ != nullptr) allocator_.deallocate(first_, size() + room());
    }

    [[nodiscard]] E* begin() const noexcept { return first_; }
    [[nodiscard]] E* end() const noexcept { return last_; }
    [[nodiscard]] std::size_t size() const noexcept { return static_cast<std::size_t>(last_ - first_); }
    [[nodiscard]] std::size_t room() const noexcept { return static_cast<std::size_t>(limit_ - last_); }
    void push(E value) noexcept { *last_++ = value; }
    void clear() noexcept { last_ = first_; }
    void keep_if(auto wanted) noexcept {
        for (E *next = first_, *const last = std::exchange(last_, first_); next != last; ++next)
            if (wanted(*next)) push(*next);
    }

    /// Leaves room for `extra` more, and for as many again as it holds, so that calls become ever rarer.
    GENREG_COLD void make_room(std::size_t extra) {
        const std::size_t count = size(), old_capacity = count + room();
        if (room() >= count + extra) return;
        const std::size_t capacity = larger(old_capacity * 2, count * 2 + extra + 8);
        E* const fresh = allocator_.allocate(capacity);
        if (first_ != nullptr) {
            std::memcpy(fresh, first_, count * sizeof(E));
            allocator_.deallocate(first_, old_capacity);
        }
        first_ = fresh;
        last_ = fresh + count;
        limit_ = fresh + capacity;
    }

private:
    E *first_ = nullptr, *last_ = nullptr, *limit_ = nullptr;
    GENREG_MAY_BE_EMPTY rebound<E, Allocator> allocator_;
};

/// Owns the memory of the per-slot arrays, in blocks that start on a cache line and suit T.
template <class T, class Allocator> class block_owner {
public:
    explicit block_owner(const Allocator& allocator) noexcept : blocks_(allocator), allocator_(allocator) {}
    block_owner(const block_owner&) = delete;
    block_owner& operator=(const block_owner&) = delete;
    ~block_owner() {
        for (const block each : blocks_) give_back(each);
    }

    template <class E> E* allocate(std::size_t count) {
        if (count > PTRDIFF_MAX / sizeof(E)) fail<std::length_error>(count, " slots do not fit in memory");
        if (blocks_.room() == 0) blocks_.make_room(1);
        const std::size_t lines = (count * sizeof(E) + sizeof(line) - 1) / sizeof(line);
        void* const first = rebound<line, Allocator>(allocator_).allocate(lines);
        blocks_.push({first, lines});
        return static_cast<E*>(first);
    }
    void deallocate(const void* first) noexcept {
        blocks_.keep_if([&](block each) {
            if (each.first == first) give_back(each);
            return each.first != first;
        });
    }

    /// Replaces an array that resolve reads. Another thread may still be in the old one, so a concurrent
    /// registry keeps it. Arrays double, so the kept ones together are smaller than the new one.
    template <class Threading, class E> void replace(auto& published, E* fresh) noexcept {
        const E* const old = published;
        published = fresh;
        if (!Threading::concurrent) deallocate(old);
    }

private:
    struct alignas(larger(64, alignof(T))) line {
        std::byte bytes[larger(64, alignof(T))];
    };
    struct block {
        void* first;
        std::size_t lines;
    };
    void give_back(block unused) noexcept {
        GENREG_UNPOISON(unused.first, unused.lines * sizeof(line));
        rebound<line, Allocator>(allocator_).deallocate(static_cast<line*>(unused.first), unused.lines);
    }
    list<block, Allocator> blocks_;
    GENREG_MAY_BE_EMPTY Allocator allocator_;
};

/// One word a slot, apart from the objects, so that a match touches no object. The generation is at the
/// top of the word and four flags are at the bottom. A live object's word equals the key that its handle
/// gives, so one compare checks generation, state and kind.
///
///               acquire         +--> lease: no flag <----------------+----+
///               acquire_pending |                                    |    |
///     free ---------------------+--> pending <--> under construction +    | end_identity
///     ended     generation + 1  |    hollow       hollow|building ------->+--------------> dying
///       ^       create          +--> transient -------------------------->|                + ended
///       |       import_external +--> external: transient|hollow --------->+                  |
///       +------------------------------ the fence, the deleter, ~T --------------------------+
///                                       (after the last generation: retired for good)
template <class Layout, class Threading> class slot_states {
public:
    using word = std::conditional_t<Layout::generation_bits <= 28, std::uint32_t, std::uint64_t>;
    static constexpr word transient = 1, ended = 2, hollow = 4, building = 8;
    static constexpr unsigned generation_shift = sizeof(word) * 8 - Layout::generation_bits;
    static constexpr word last_generation = ~word{0} << generation_shift;

    GENREG_INLINE static constexpr word generation_of(word state) noexcept { return state >> generation_shift; }
    static constexpr word next_generation(word state) noexcept { return (state | ~last_generation) + 1; }
    /// The word that the occupant's handle asks for, whether or not the occupant has an object.
    static constexpr word identity_of(word state) noexcept { return state & ~(hollow | building); }

    enum class stored : word {}; // no store to a T can alias this type, so loops keep their registers
    using element = typename Threading::template published<stored>;

    /// Good until the registry grows.
    struct view {
        std::size_t count;
        element* words;
        [[nodiscard]] GENREG_INLINE word get(std::size_t slot) const noexcept { return word(stored(words[slot])); }
        GENREG_INLINE void set(std::size_t slot, word state) const noexcept { words[slot] = stored{state}; }
    };
    [[nodiscard]] GENREG_INLINE view now() const noexcept { return {count_, words_}; }
    [[nodiscard]] GENREG_INLINE std::size_t count() const noexcept { return count_; }
    [[nodiscard]] GENREG_INLINE word get(std::size_t slot) const noexcept { return now().get(slot); }
    void set(std::size_t slot, word state) noexcept { now().set(slot, state); }

    /// Searches go a group of slots at a time. Bit i tells whether slot i of the group has none of `flags`.
    static constexpr std::size_t group_size = 64;
    [[nodiscard]] std::uint64_t without(word flags, std::size_t group) const noexcept {
        const element* const first = words_ + group * group_size;
        const auto all_ones_if_found = [&](std::size_t index) {
            return 0U - ((word(stored(first[index])) & flags) == 0);
        };
        std::uint32_t low = 0, high = 0; // two halves and a table of bits, which compilers vectorise
        for (std::size_t index = 0; index != 32; ++index) {
            low |= bit.at[index] & all_ones_if_found(index);
            high |= bit.at[index] & all_ones_if_found(index + 32);
        }
        return std::uint64_t{high} << 32 | low;
    }

    /// Marks let `clear` skip the groups that have had no lease since it last ran.
    void mark(std::size_t slot) noexcept { marks_[slot / group_size] = flag{1}; }
    /// Unmarks and returns the first marked group from `group` on; SIZE_MAX if there is none.
    std::size_t take_mark(std::size_t group) noexcept {
        void* const found = group < groups(count_) ? std::memchr(marks_ + group, 1, groups(count_) - group) : nullptr;
        if (found == nullptr) return SIZE_MAX;
        *static_cast<flag*>(found) = flag{0};
        return static_cast<std::size_t>(static_cast<flag*>(found) - marks_);
    }

    void reserve(std::size_t capacity, auto& memory) {
        const std::size_t words = groups(capacity) * group_size;
        auto* const fresh = memory.template allocate<element>(words + groups(capacity) / sizeof(word) + 1);
        for (std::size_t slot = 0, used = groups(count_) * group_size; slot != used; ++slot)
            ::new (fresh + slot) element(words_[slot]);
        const flag* const old_marks = std::exchange(marks_, reinterpret_cast<flag*>(fresh + words));
        if (old_marks != nullptr) std::memcpy(marks_, old_marks, groups(count_));
        memory.template replace<Threading>(words_, fresh);
    }
    void add_free_slot() noexcept {
        const std::size_t slot = count_;
        if (slot % group_size == 0) {
            for (std::size_t index = 0; index != group_size; ++index)
                ::new (words_ + slot + index) element(stored{ended});
            marks_[slot / group_size] = flag{0};
        }
        count_ = slot + 1;
    }

private:
    enum class flag : std::uint8_t {};
    static constexpr struct bit_table {
        std::uint32_t at[32]{};
        constexpr bit_table() noexcept {
            for (unsigned index = 0; index != 32; ++index) at[index] = 1U << index;
        }
    } bit{};
    static constexpr std::size_t groups(std::size_t slots) noexcept {
        return slots / group_size + (slots % group_size != 0);
    }

    typename Threading::template published<std::size_t> count_{0};
    typename Threading::template published<element*> words_{nullptr};
    flag* marks_ = nullptr; // one a group, after the words
};

/// An array whose elements never move: the reserved block, then pages as they are asked for. Once there
/// are pages, their table covers the block too, so that `at` has no branch that depends on the index.
template <class E, class Threading, bool ZeroPages = false> class stable_array {
public:
    /// Good until the array grows. The table holds the address that index 0 would have on each page, and
    /// the padding makes the block end where a page ends.
    struct view {
        E* block;
        const std::uintptr_t* origins;
        std::size_t padding;
        [[nodiscard]] GENREG_INLINE E* at(std::size_t index) const noexcept {
            if (origins == nullptr) [[likely]]
                return block + index;
            // NOLINTNEXTLINE(performance-no-int-to-ptr): an origin lies outside its page, so it cannot be a pointer
            return reinterpret_cast<E*>(origins[(index + padding) / page_size] + index * sizeof(E));
        }
    };
    [[nodiscard]] GENREG_INLINE view now() const noexcept { return {block_, origins_, padding_}; }
    [[nodiscard]] GENREG_INLINE E* at(std::size_t index) const noexcept { return now().at(index); }

    void reserve(std::size_t count, auto& memory) {
        block_ = memory.template allocate<E>(count);
        size_ = count;
        padding_ = (0 - count) % page_size;
    }
    /// Makes `at` valid for every index below `count`.
    void provide(std::size_t count, auto& memory) {
        while (size_ < count) add_page(memory);
    }

private:
    GENREG_COLD void add_page(auto& memory) {
        const std::size_t page = (size_ + padding_) / page_size;
        if (page >= table_size_) {
            auto* const fresh = memory.template allocate<std::uintptr_t>(page * 2 + 4);
            for (std::size_t each = 0; each != page; ++each)
                fresh[each] = table_size_ != 0 ? origins_[each] : reinterpret_cast<std::uintptr_t>(block_);
            memory.template replace<Threading>(origins_, fresh);
            table_size_ = page * 2 + 4;
        }
        E* const first = memory.template allocate<E>(page_size);
        if constexpr (ZeroPages)
            for (std::size_t index = 0; index != page_size; ++index) ::new (first + index) E();
        origins_[page] = reinterpret_cast<std::uintptr_t>(first) - size_ * sizeof(E);
        size_ += page_size;
    }

    static constexpr std::size_t page_size = std::bit_floor(larger(16384 / sizeof(E), 1));
    E* block_ = nullptr;
    typename Threading::template published<std::uintptr_t*> origins_{nullptr};
    std::size_t padding_ = 0, size_ = 0, table_size_ = 0;
};

enum class slot_index : std::uint32_t {};

/// The slots that no identity holds: the dying ones first in, first out, and the free ones last in, first
/// out. They share a buffer with room for every slot, so adding to either never allocates. The dying list
/// creeps to the right, and slides back when it has passed half the capacity.
///
///     [ passed | dying -->         <-- free ]
///     ^buffer_ ^oldest_ ^newest_end_  ^top_ ^end_
class slot_lists {
public:
    [[nodiscard]] std::size_t free_count() const noexcept { return static_cast<std::size_t>(end_ - top_); }
    void push_free(std::uint32_t slot) noexcept { *--top_ = slot_index{slot}; }
    std::uint32_t pop_free() noexcept { return std::uint32_t(*top_++); }

    [[nodiscard]] std::size_t dying_count() const noexcept { return static_cast<std::size_t>(newest_end_ - oldest_); }
    [[nodiscard]] std::uint32_t dying(std::size_t position) const noexcept { return std::uint32_t(oldest_[position]); }
    /// Appends, but in front of the newest `overtaken` entries.
    void push_dying(std::uint32_t slot, std::size_t overtaken) noexcept {
        slot_index* const place = newest_end_++ - overtaken;
        if (overtaken != 0) place[overtaken] = *place;
        *place = slot_index{slot};
    }
    /// To append in bulk, write from here (one entry too many, if that saves a branch), then commit.
    [[nodiscard]] slot_index* dying_end() const noexcept { return newest_end_; }
    slot_index* commit_dying(std::size_t count) noexcept { return std::exchange(newest_end_, newest_end_ + count); }
    [[nodiscard]] slot_index* free_top() const noexcept { return top_; }
    slot_index* commit_free(std::size_t count) noexcept { return top_ -= count; }

    /// How many of `wanted` calls of pop_dying may follow; at least one.
    std::size_t allow_pops(std::size_t wanted) noexcept {
        if (oldest_ == slide_at_) move_dying_to(buffer_);
        return smaller(wanted, static_cast<std::size_t>(slide_at_ - oldest_));
    }
    /// Removes `dying(position)`. The entries before it stay before the rest.
    void pop_dying(std::size_t position) noexcept {
        if (position != 0) oldest_[position] = *oldest_;
        ++oldest_;
    }

    /// Needs the free list to be empty.
    void reserve(std::size_t capacity, auto& memory) {
        const std::size_t slack = capacity / 2 + 1, size = slack + capacity + 1;
        auto* const fresh = memory.template allocate<slot_index>(size);
        move_dying_to(fresh);
        memory.deallocate(std::exchange(buffer_, fresh));
        slide_at_ = fresh + slack;
        top_ = end_ = fresh + size;
    }

private:
    void move_dying_to(slot_index* first) noexcept {
        const std::size_t count = dying_count();
        if (count != 0) std::memmove(first, oldest_, count * sizeof(slot_index));
        oldest_ = first;
        newest_end_ = first + count;
    }
    slot_index *top_ = nullptr, *end_ = nullptr, *oldest_ = nullptr, *buffer_ = nullptr;
    slot_index *newest_end_ = nullptr, *slide_at_ = nullptr;
};

/// Divides the dying list by frame: first the ripe slots, whose fence has passed; then one batch for each
/// earlier frame that ended something; the rest belongs to the current frame.
template <class Allocator> class fence_schedule {
public:
    explicit fence_schedule(const Allocator& allocator) noexcept : batches_(allocator) {}

    /// After this, one `seal` cannot fail.
    void prepare() {
        if (batches_.room() != 0) return;
        batches_.keep_if([](batch each) { return each.count != 0; });
        next_ = 0;
        batches_.make_room(1);
    }
    /// Closes the batch of `frame`. Frame 0 is never signalled, so its slots go with the next frame's.
    void seal(std::uint64_t frame, std::size_t dying) noexcept {
        const std::size_t count = dying - ripe_ - sealed_;
        if (frame == 0 || count == 0) return;
        batches_.push({frame, count});
        sealed_ += count;
    }
    /// The number of ripe slots, once the frames up to `completed` are done.
    std::size_t ripen(std::uint64_t completed) noexcept {
        for (batch* each = batches_.begin() + next_; each != batches_.end() && each->frame <= completed;
             ++each, ++next_) {
            sealed_ -= each->count;
            ripe_ += std::exchange(each->count, 0);
        }
        return ripe_;
    }
    /// Records how many ripe slots were left undestroyed.
    void keep_ripe(std::size_t count) noexcept { ripe_ = count; }

private:
    struct batch {
        std::uint64_t frame;
        std::size_t count;
    };
    list<batch, Allocator> batches_;
    std::size_t next_ = 0, ripe_ = 0, sealed_ = 0;
};

struct no_fences {
    explicit no_fences(const auto& /*allocator*/) noexcept {}
    static void prepare() noexcept {}
    static void seal(std::uint64_t /*frame*/, std::size_t /*dying*/) noexcept {}
    static void ripen(std::uint64_t /*completed*/) noexcept {}
    static void keep_ripe(std::size_t /*count*/) noexcept {}
};

/// Threading for a registry that one thread changes at a time. concurrent.hpp has the other kind.
struct single_threaded {
    static constexpr bool concurrent = false;
    template <class Value> using published = Value; // a value that resolve reads

    template <class Allocator> struct guard {
        explicit guard(const Allocator& /*allocator*/) noexcept {}
        static void lock() noexcept {}
        static void unlock() noexcept {}
        static bool pinned(std::size_t /*slot*/) noexcept { return false; }
        static void watch_other_threads(bool /*on*/) noexcept {}
        static std::size_t released_by_others() noexcept { return 0; }
        static std::size_t note_release() noexcept { return 0; }
    };

    /// Holds the intent to release, and never interprets it.
    template <class Command, class Allocator> class queue {
    public:
        explicit queue(const Allocator& allocator) noexcept : commands_(allocator) {}
        [[nodiscard]] std::size_t size() const noexcept { return commands_.size(); }
        void push(Command command, guard<Allocator>& /*guard*/) {
            if (commands_.room() == 0) commands_.make_room(1);
            commands_.push(command);
        }
        void consume(auto use) noexcept {
            use(commands_.begin(), commands_.size());
            commands_.clear();
        }

    private:
        list<Command, Allocator> commands_;
    };
};

// A pool of fewer slots than this is in cache, where a prefetch is only more work. Larger pools prefetch to
// level 2, which can have more misses in flight than level 1, and enough items ahead for a trip to memory.
inline constexpr std::size_t prefetch_from_slots = 8192, sweep_ahead = 128;
// While a pool fits the last cache, visitors do better with level 1 and a lead too short to overrun the TLB.
inline constexpr std::size_t cached_pool_bytes = 16 << 20;
inline constexpr int visit_ahead = 48, cached_visit_ahead = 12;

/// std::identity and std::invoke, for projections: <functional> is slow to compile.
struct identity {};
template <class Projection, class Item> GENREG_INLINE decltype(auto) project(Projection& projection, Item& item) {
    if constexpr (std::is_same_v<Projection, identity>) return (item);
    else if constexpr (!std::is_member_pointer_v<Projection>) return projection(item);
    else if constexpr (requires { (item.*projection)(); }) return (item.*projection)();
    else if constexpr (requires { item.*projection; }) return item.*projection;
    else if constexpr (requires { *item; }) return project(projection, *item);
    else return project(projection, item.get());
}

} // namespace detail

// ---- The registry ---------------------------------------------------------------------------------

/// Owns objects of type T and checks every handle to them. Objects never move. Constructors, deleters,
/// destructors and visitors may use the registry, except for the sweeps: begin_frame, drain, collect,
/// collect_all, clear and begin_epoch. Leave the `site` parameters out; diagnostics fills them in.
template <class T, class Traits = default_traits> class generational_registry {
    using layout = typename Traits::layout;
    using threading = typename Traits::threading;
    using allocator = typename Traits::allocator;
    using site = typename Traits::observer::call_site;
    using states = detail::slot_states<layout, threading>;
    using word = typename states::word;
    template <class Object> class lease_range;

public:
    using value_type = T;
    using lease_type = lease<T, layout>;
    using frame_handle_type = frame_handle<T, layout>;
    using options = registry_options<Traits>;

    generational_registry() : generational_registry(options{}) {}
    explicit generational_registry(options chosen)
        : guard_(chosen.allocator), deleter_(std::forward<typename Traits::deleter>(chosen.deleter)),
          transients_(chosen.allocator), fences_(chosen.allocator), memory_(chosen.allocator), queue_(chosen.allocator),
          max_slots_(detail::smaller(chosen.max_slots, slot_limit)) {
        if constexpr (std::is_pointer_v<typename Traits::deleter>)
            if (deleter_ == nullptr) detail::fail<std::invalid_argument>("the deleter is a null pointer");
        set_epoch(chosen.epoch ? *chosen.epoch : fresh_epoch());
        if (const std::size_t count = detail::smaller(chosen.reserve, max_slots_); count != 0) {
            objects_.reserve(count, memory_);
            grow_to(count);
        }
    }
    generational_registry(const generational_registry&) = delete;
    generational_registry& operator=(const generational_registry&) = delete;
    /// Destroys every object, without waiting for a fence.
    ~generational_registry() { destroy_everything("~generational_registry"); }

    // -- Making things. A full registry is std::length_error, or a null handle from the try_ forms, which
    // then leave the arguments untouched. If a constructor or the allocator throws, nothing is lost.

    /// A transient: it lives until it is released or its frame ends.
    template <class... Args> [[nodiscard]] GENREG_INLINE frame_handle_type create(Args&&... args) {
        return issue<states::transient, true>(std::forward<Args>(args)...);
    }
    template <class... Args> [[nodiscard]] GENREG_INLINE frame_handle_type try_create(Args&&... args) {
        return issue<states::transient, false>(std::forward<Args>(args)...);
    }

    /// A persistent object: it lives until it is released.
    template <class... Args> [[nodiscard]] GENREG_INLINE lease_type acquire(Args&&... args) {
        return issue<0, true>(std::forward<Args>(args)...);
    }
    template <class... Args> [[nodiscard]] GENREG_INLINE lease_type try_acquire(Args&&... args) {
        return issue<0, false>(std::forward<Args>(args)...);
    }

    /// A lease that resolves as `pending` until `emplace` gives it an object. Releasing it cancels.
    [[nodiscard]] lease_type acquire_pending() { return issue<states::hollow, true>(); }

    /// Constructs a pending lease's object. For any other lease, and for one that is already under
    /// construction, this resolves and leaves the arguments untouched. A lease that is released meanwhile
    /// gives `released`, and the registry destroys the object. If the constructor throws it stays pending.
    template <class... Args> resolve_result<T> emplace(lease_type handle, Args&&... args) {
        const auto locked = lock();
        const auto [slot, state] = command_for(handle);
        if (state == 0 || states_.get(slot) != (state | states::hollow)) return look_up<T, true>(handle);
        word lifted = states::building;
        states_.set(slot, state | states::hollow | states::building);
        ++emplacing_;
        const detail::at_exit finish([&, built = slot] {
            --emplacing_;
            states_.set(built, states_.get(built) & ~lifted);
            destroy_unless_fenced();
        });
        construct(slot, std::forward<Args>(args)...);
        lifted |= states::hollow;
        const bool cancelled = (states_.get(slot) & states::ended) != 0;
        --(cancelled ? hollow_dying_ : hollow_live_);
        if (cancelled) return {nullptr, resolve_status::released};
        return {objects_.at(slot), resolve_status::resolved};
    }

    /// This frame's view of a lease. It fails whenever the lease does, and for the same reason.
    [[nodiscard]] frame_handle_type import(lease_type handle) const noexcept {
        return handle ? frame_handle_type::make(handle.bits_, frame_, false) : frame_handle_type{};
    }

    /// This frame's view of an object that someone else owns and keeps alive. It takes a slot.
    [[nodiscard]] frame_handle_type import_external(T& object) {
        return issue<(states::transient | states::hollow), true>(std::addressof(object));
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
    template <class Projection = detail::identity>
    GENREG_INLINE std::size_t resolve_each(auto&& items, auto&& visit, Projection projection = {},
                                           site at = site::here()) {
        return visit_each<T>(items, visit, projection, at);
    }
    template <class Projection = detail::identity>
    GENREG_INLINE std::size_t resolve_each(auto&& items, auto&& visit, Projection projection = {},
                                           site at = site::here()) const {
        return visit_each<const T>(items, visit, projection, at);
    }

    /// A range of (lease, object) for the constructed, persistent objects, in slot order. The loop may
    /// release and acquire; it may or may not meet what it acquires.
    [[nodiscard]] lease_range<T> leases() noexcept { return {this}; }
    [[nodiscard]] lease_range<const T> leases() const noexcept { return {this}; }

    /// Keeps one object from being destroyed while the result lives; see concurrent.hpp.
    [[nodiscard]] auto pin(lease_type handle, site at = site::here())
        requires threading::concurrent
    {
        auto pinned = guard_.pin(handle.slot(), [&] { return look_up<T, true>(handle); });
        if (!pinned) observer_.on_reject(*this, handle, pinned.status(), "pin", at);
        return pinned;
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
        const auto locked = begin_sweep("drain");
        return drain_queue();
    }

    /// Drains, ends the old frame's transients and views, and moves to frame `id`. Ids rise strictly and
    /// are below 2^63; any other is std::invalid_argument, except that an epoch may open with 0.
    frame_result begin_frame(std::uint64_t id) {
        const auto locked = begin_sweep("begin_frame");
        if (id >= detail::frame_limit) detail::fail<std::invalid_argument>("frame id ", id, " is not below 2^63");
        if (id <= frame_ && frames_begun_)
            detail::fail<std::invalid_argument>("frame id ", id, " is not above the current frame, ", frame());
        if (states_.count() != 0) fences_.prepare();
        frames_begun_ = true;
        frame_result total;
        if (id == 0) return total;
        do {
            const drain_result drained = drain_queue();
            total.released += drained.released;
            total.stale += drained.stale;
            total.expired += expire_transients();
            destroy_unless_fenced();
        } while (!Traits::fenced && transients_.size() + queue_.size() != 0); // what the deleters added
        fences_.seal(frame_, lists_.dying_count());
        frame_ = id;
        observer_.on_frame(id, lists_.dying_count() - hollow_dying_);
        return total;
    }
    /// Not for fenced registries: their frame ids are the GPU's timeline values.
    frame_result begin_frame()
        requires(!Traits::fenced)
    {
        return begin_frame(frame_ + 1);
    }

    /// Destroys what ended in frames up to `completed`, oldest first, and returns how many objects that was.
    /// 0 destroys nothing. Nor does a frame above `frame()`, which counts in `ignored_collects`.
    std::size_t collect(std::uint64_t completed) noexcept
        requires detail::only_on_a_fenced_registry<Traits>
    {
        const auto locked = begin_sweep("collect");
        if (completed > frame_) ++ignored_collects_;
        if (completed > frame_ || completed == 0) return 0;
        return completed == frame_ ? destroy_dying() : destroy_oldest(fences_.ripen(completed)).objects;
    }
    /// Destroys everything that waits. The device must be idle.
    std::size_t collect_all() noexcept
        requires detail::only_on_a_fenced_registry<Traits>
    {
        const auto locked = begin_sweep("collect_all");
        return destroy_dying();
    }

    /// Releases everything. Old handles stay dead, and the memory is kept.
    void clear() noexcept {
        const auto locked = begin_sweep("clear");
        while (identities() != 0) {
            end_everything();
            destroy_unless_fenced();
        }
    }

    /// For device loss: destroys every object without waiting for a fence, drops the queue, and starts
    /// again at frame 0 in another epoch.
    void begin_epoch() noexcept {
        const std::uint32_t next = fresh_epoch();
        begin_epoch((next & layout::max_epoch) != epoch() ? next : fresh_epoch());
    }
    void begin_epoch(std::uint32_t next) noexcept {
        destroy_everything("begin_epoch");
        set_epoch(next);
        frame_ = 0;
        frames_begun_ = false;
        observer_.on_frame(frame(), lists_.dying_count());
    }

    // -- Asking.

    /// The constructed objects that the registry owns and whose identity has not ended.
    [[nodiscard]] std::size_t size() const noexcept {
        const auto locked = lock();
        return identities() - hollow_live_;
    }
    [[nodiscard]] bool empty() const noexcept { return size() == 0; }
    [[nodiscard]] std::uint64_t frame() const noexcept { return frame_; }
    [[nodiscard]] std::uint32_t epoch() const noexcept {
        return static_cast<std::uint32_t>(epoch_base_ >> layout::slot_bits);
    }
    [[nodiscard]] registry_stats stats() const noexcept {
        const auto locked = lock();
        return {.queued = queue_.size(),
                .waiting = lists_.dying_count() - hollow_dying_,
                .retired = retired_,
                .slots = states_.count(),
                .ignored_collects = ignored_collects_,
                .occupied = states_.count() - lists_.free_count(),
                .capacity = max_slots_ != slot_limit ? max_slots_ : capacity_};
    }
    [[nodiscard]] const typename Traits::observer& observer() const noexcept { return observer_; }

private:
    // -- What a handle asks for.

    /// A slot, and the word that it must hold. Another epoch puts the slot out of range.
    struct key {
        std::uint64_t slot;
        word state;
    };
    /// The same for a slot in range. No slot holds the word 0, so {0, 0} matches nothing.
    struct command {
        std::uint32_t slot;
        word state;
    };

    // The flags of a key never come from the handle's bits, so no bit pattern can ask for a dead slot.
    [[nodiscard]] GENREG_INLINE key key_of(std::uint64_t bits, std::uint64_t flags) const noexcept {
        return {(bits >> layout::generation_bits) - epoch_base_,
                static_cast<word>((bits << states::generation_shift) + flags)};
    }
    // For a handle of this frame, `transient` or (for a view) 0; more for a handle of another frame.
    [[nodiscard]] GENREG_INLINE std::uint64_t flags_of(const frame_handle_type& handle) const noexcept {
        return handle.stamp_ - frame_ * 2;
    }
    [[nodiscard]] GENREG_INLINE static std::uint64_t flags_of(const lease_type& /*handle*/) noexcept { return 0; }

    /// The flags of a handle that may release. A view may not.
    template <class Handle>
    static constexpr word owner_flags = std::is_same_v<Handle, lease_type> ? 0 : states::transient;

    template <class Handle> [[nodiscard]] GENREG_INLINE command command_for(Handle handle) const noexcept {
        const key wanted = key_of(handle.bits_, owner_flags<Handle>);
        if (flags_of(handle) != owner_flags<Handle> || wanted.slot >= states_.count()) [[unlikely]]
            return {0, 0};
        return {static_cast<std::uint32_t>(wanted.slot), wanted.state};
    }

    // -- The one release path.

    /// Ends the identity that `target` names, and returns 1 if it was live, else 0. `Unpredictable` does that
    /// without a branch, for where stale commands come in no order that a CPU can learn. All its callers:
    ///
    ///     release ----------------------------------------------> release_now ---+
    ///     drain, begin_frame -----> drain_queue --------+                        +--> end_identity
    ///     begin_frame ------------> expire_transients --+--> end_all --> end_run +
    ///     clear, begin_epoch, ~ --> end_everything -----+
    template <bool Unpredictable = false>
    GENREG_INLINE static std::size_t end_identity(typename states::view slots, command target) noexcept {
        const word state = slots.get(target.slot);
        const std::size_t match = states::identity_of(state) == target.state;
        if (Unpredictable || match != 0) slots.set(target.slot, static_cast<word>(state + states::ended * match));
        return match;
    }

    /// Ends the commands' identities and writes the matched slots to `out`, which moves by `Step`. Unless
    /// they are `Unpredictable`, it stops after the first stale command. Returns where it stopped.
    template <std::ptrdiff_t Step, bool Unpredictable>
    GENREG_INLINE const command* end_run(const command* next, const command* last, detail::slot_index*& out) noexcept {
        const auto slots = states_.now();
        const auto end_next = [&] {
            const command target = *next++;
            *out = detail::slot_index{target.slot};
            const std::size_t match = end_identity<Unpredictable>(slots, target);
            out += Step * static_cast<std::ptrdiff_t>(match);
            return Unpredictable || match != 0;
        };
        const command* const far_end = next + lookahead(static_cast<std::size_t>(last - next));
        GENREG_UNROLL while (next != far_end) {
            GENREG_PREFETCH(slots.words + next[detail::sweep_ahead].slot, 2);
            if (!end_next()) return next;
        }
        GENREG_UNROLL while (next != last) {
            if (!end_next()) return next;
        }
        return last;
    }

    /// Ends the identities that match, and puts their slots on the dying list; or on the free list, where
    /// there is no fence to wait for and nothing to destroy. Returns how many.
    std::size_t end_all(const command* first, std::size_t count) noexcept {
        if (states_.count() == 0) return 0;
        const command* const last = first + count;
        const bool to_free =
            !Traits::fenced && nothing_to_destroy && (hollow_live_ | last_generations_ | lists_.dying_count()) == 0;
        detail::slot_index* const start = to_free ? lists_.free_top() - 1 : lists_.dying_end();
        detail::slot_index* out = start;
        if (to_free) end_run<-1, true>(end_run<-1, false>(first, last, out), last, out);
        else end_run<1, true>(end_run<1, false>(first, last, out), last, out);

        const auto matched = static_cast<std::size_t>(to_free ? start - out : out - start);
        const detail::slot_index* const ended = to_free ? lists_.commit_free(matched) : lists_.commit_dying(matched);
        for (std::size_t index = 0; to_free && index != matched; ++index)
            GENREG_POISON(objects_.at(std::uint32_t(ended[index])), sizeof(T));
        for (std::size_t index = 0; hollow_live_ != 0 && index != matched; ++index)
            count_if_hollow(states_.get(std::uint32_t(ended[index])));
        observer_.on_swept(ended, matched);
        return matched;
    }

    GENREG_INLINE void count_if_hollow(word ended_state) noexcept {
        if ((ended_state & states::hollow) == 0) return;
        --hollow_live_;
        ++hollow_dying_;
    }

    GENREG_INLINE release_result release_now(auto handle, site at) noexcept {
        const command target = command_for(handle);
        if (const auto locked = lock(); target.state != 0 && end_identity(states_.now(), target) != 0) [[likely]] {
            const word state = states_.get(target.slot);
            const bool ordinary = (state & states::hollow) == 0 && state < states::last_generation;
            observer_.on_release(target.slot);
            if (!Traits::fenced && ordinary && !destroying_) [[likely]] { // no need for the list
                destroy(target.slot);
                lists_.push_free(target.slot);
                GENREG_ASSUME(lists_.free_count() != 0);          // so an acquire that follows need not ask
                if (!nothing_to_destroy) destroy_unless_fenced(); // what the deleter released
            } else {
                count_if_hollow(state);
                lists_.push_dying(target.slot, guard_.note_release());
                destroy_unless_fenced();
            }
            return release_result(resolve_status::resolved);
        }
        const resolve_status status = explain(handle, true);
        GENREG_ASSUME(status != resolve_status::resolved); // so a caller that only tests it skips `explain`
        observer_.on_reject(*this, handle, status, "release", at);
        return release_result(status);
    }

    void enqueue(auto handle, site at) {
        observer_.on_defer(*this, handle, at);
        queue_.push(command_for(handle), guard_);
    }

    drain_result drain_queue() noexcept {
        drain_result total;
        do {
            queue_.consume([&](const command* commands, std::size_t count) {
                const std::size_t matched = end_all(commands, count);
                total.released += matched;
                total.stale += count - matched;
            });
            destroy_unless_fenced();
        } while (!Traits::fenced && queue_.size() != 0); // what the deleters added
        observer_.on_drained(total.stale);
        return total;
    }

    /// Returns how many of them had an object.
    std::size_t expire_transients() noexcept {
        const std::size_t hollow_before = hollow_live_, matched = end_all(transients_.begin(), transients_.size());
        transients_.clear();
        return matched - (hollow_before - hollow_live_);
    }

    void end_everything() noexcept {
        expire_transients();
        for (std::size_t group = states_.take_mark(0); group != SIZE_MAX; group = states_.take_mark(group)) {
            command live[states::group_size];
            std::size_t count = 0;
            for (std::uint64_t found = states_.without(states::ended, group); found != 0; found &= found - 1) {
                const std::size_t slot = group * states::group_size + static_cast<unsigned>(std::countr_zero(found));
                live[count++] = {static_cast<std::uint32_t>(slot), states::identity_of(states_.get(slot))};
            }
            if (count != 0) end_all(live, count);
        }
    }

    // -- Destruction, which follows a match and, in a fenced registry, the fence.

    struct destroyed {
        std::size_t objects = 0, held = 0;
    };

    static constexpr bool nothing_to_destroy =
        std::is_trivially_destructible_v<T> && std::is_same_v<typename Traits::deleter, no_deleter>;

    /// Whether every dying slot has an object to destroy and can then be freed, with no look at its word.
    [[nodiscard]] bool all_ordinary() const noexcept {
        return !threading::concurrent && (hollow_dying_ | last_generations_) == 0;
    }

    GENREG_INLINE void destroy(std::uint32_t slot) noexcept {
        T* const object = objects_.at(slot);
        destroying_ = true;
        guard_.unlock();
        observer_.on_destroy(slot, [&] {
            deleter_(*object);
            object->~T();
        });
        guard_.lock();
        destroying_ = false;
        GENREG_POISON(object, sizeof(T));
    }

    /// Destroys and frees the oldest dying slot after the `held` ones, unless it is held too.
    template <bool Ordinary> GENREG_INLINE void destroy_next(destroyed& done) noexcept {
        const std::size_t position = Ordinary ? 0 : done.held;
        const std::uint32_t slot = lists_.dying(position);
        const word state = Ordinary ? 0 : states_.get(slot);
        if ((state & states::building) != 0 || guard_.pinned(slot)) {
            ++done.held;
            return;
        }
        lists_.pop_dying(position);
        if ((state & states::hollow) == 0) {
            destroy(slot);
            ++done.objects;
        } else {
            --hollow_dying_;
        }
        if (state < states::last_generation) return lists_.push_free(slot);
        --last_generations_;
        ++retired_;
    }

    template <bool Ordinary> destroyed destroy_round(std::size_t count, destroyed done) noexcept {
        const std::size_t near_count = nothing_to_destroy ? count : count - lookahead(count);
        for (; count != near_count; --count) {
            GENREG_PREFETCH(objects_.at(lists_.dying(done.held + detail::sweep_ahead)), 2);
            destroy_next<Ordinary>(done);
        }
        GENREG_UNROLL for (; count != 0; --count) destroy_next<Ordinary>(done);
        return done;
    }

    /// Works through the `count` oldest dying slots. Those that a pin or a constructor holds stay first.
    destroyed destroy_oldest(std::size_t count) noexcept {
        destroyed done;
        for (std::size_t round = 0; count != 0; count -= round) {
            round = lists_.allow_pops(count);
            done = all_ordinary() ? destroy_round<true>(round, done) : destroy_round<false>(round, done);
        }
        fences_.keep_ripe(done.held);
        return done;
    }

    /// Destroys all that is dying, whatever its fence, and then what the deleters released. What other
    /// threads release meanwhile stays at the end of the list, or this might never return.
    GENREG_APART std::size_t destroy_dying() noexcept {
        fences_.ripen(UINT64_MAX);
        guard_.watch_other_threads(true);
        std::size_t objects = 0;
        for (destroyed round; lists_.dying_count() - guard_.released_by_others() != round.held;
             objects += round.objects)
            round = destroy_oldest(lists_.dying_count() - guard_.released_by_others());
        guard_.watch_other_threads(false);
        return objects;
    }
    /// Inside a deleter, the loop that runs that deleter will do it. So a chain of owners needs no stack.
    GENREG_INLINE void destroy_unless_fenced() noexcept {
        if (!Traits::fenced && lists_.dying_count() != 0 && !destroying_) [[unlikely]]
            destroy_dying();
    }

    void destroy_everything(const char* call) noexcept {
        const auto locked = begin_sweep(call);
        do end_everything();
        while (destroy_dying() != 0);
        if (lists_.dying_count() != 0) detail::fail<void>(call, " needs every pin to have ended");
        queue_.consume([](const command* /*dropped*/, std::size_t /*count*/) {});
    }

    // -- Resolving.

    /// `Quiet` keeps a rejection from the observer.
    template <class Object, bool Quiet = false>
    [[nodiscard]] GENREG_INLINE resolve_result<Object> look_up(const auto& handle, site at = {}) const noexcept {
        // Everything is read before the first branch, so that a loop reads it once.
        const auto slots = states_.now();
        const auto objects = objects_.now();
        const std::uint64_t flags = flags_of(handle);
        const key wanted = key_of(handle.bits_, flags);
        if (flags <= states::transient && wanted.slot < slots.count) [[likely]] {
            const auto slot = static_cast<std::size_t>(wanted.slot);
            const word state = slots.get(slot);
            if (state == wanted.state) [[likely]] {
                T* const object = objects.at(slot);
                GENREG_ASSUME(object != nullptr);
                return {object, resolve_status::resolved};
            }
            if (flags == states::transient && state == (wanted.state | states::hollow)) {
                // Another thread may reuse the slot meanwhile, so the word is read again after the pointer.
                T* const external = *externals_.at(slot);
                if (states_.get(slot) == state) return {external, resolve_status::resolved};
            }
        }
        const resolve_status status = explain(handle);
        if constexpr (!Quiet) observer_.on_reject(*this, handle, status, "resolve", at);
        return {nullptr, status};
    }

    /// Why a handle was refused, in the order of checks that the manual promises.
    template <class Handle>
    [[nodiscard]] GENREG_COLD GENREG_PURE resolve_status explain(Handle handle, bool releasing = false) const noexcept {
        const std::uint64_t flags = flags_of(handle);
        const key wanted = key_of(handle.bits_, flags);
        if (!handle) return resolve_status::invalid_slot;
        if (flags > states::transient) return resolve_status::wrong_frame;
        if (handle.epoch() != epoch()) return resolve_status::wrong_epoch;
        const word state = wanted.slot < states_.count() ? states_.get(static_cast<std::size_t>(wanted.slot)) : 0;
        if (states::generation_of(state) == 0) return resolve_status::invalid_slot;
        if (states::generation_of(state) != handle.generation()) return resolve_status::reused_slot;
        if ((state & states::ended) != 0) return resolve_status::released;
        const bool right_kind = states::identity_of(state) == wanted.state;
        if (right_kind && releasing && flags != owner_flags<Handle>) return resolve_status::not_owner;
        // A handle of the right kind is pending, or was until another thread finished it a moment ago.
        const bool pending = right_kind || (state & (states::hollow | states::transient)) == states::hollow;
        return pending ? resolve_status::pending : resolve_status::invalid_slot;
    }

    GENREG_INLINE static lease_type as_handle(lease_type handle) noexcept { return handle; }
    GENREG_INLINE static frame_handle_type as_handle(frame_handle_type handle) noexcept { return handle; }

    /// Fetches an item's word, and the first 256 bytes of its object, into that level of the cache.
    template <int Level> GENREG_INLINE void prefetch(auto&& item, auto& projection) const {
        const auto slots = states_.now();
        const auto objects = objects_.now();
        const std::uint64_t slot = key_of(as_handle(detail::project(projection, item)).bits_, 0).slot;
        if (slot >= slots.count) [[unlikely]]
            return;
        GENREG_PREFETCH(slots.words + slot, Level);
        constexpr std::size_t size = detail::smaller(sizeof(T), 256);
        const char* const bytes = reinterpret_cast<const char*>(objects.at(static_cast<std::size_t>(slot)));
        GENREG_UNROLL for (std::size_t offset = 0; offset < size; offset += 64) GENREG_PREFETCH(bytes + offset, Level);
        constexpr bool may_straddle_one_more = sizeof(T) % 64 != 0 && 64 % sizeof(T) != 0;
        if constexpr (may_straddle_one_more) GENREG_PREFETCH(bytes + size - 1, Level);
    }

    template <class Object>
    GENREG_INLINE std::size_t visit_each(auto& items, auto& visit, auto& projection, site at) const {
        std::size_t rejected = 0;
        using std::begin, std::end;
        auto next = begin(items);
        const auto last = end(items);
        const auto visit_next = [&] {
            auto&& item = *next;
            if (const auto found = look_up<Object>(as_handle(detail::project(projection, item)), at))
                visit(item, *found);
            else ++rejected;
        };
        if constexpr (requires { next[last - next]; }) {
            if (worth_prefetching()) {
                using distance = decltype(last - next);
                const bool cached = states_.count() * sizeof(T) <= detail::cached_pool_bytes;
                const distance count = last - next, ideal = cached ? detail::cached_visit_ahead : detail::visit_ahead;
                const distance ahead = count < ideal ? count : ideal;
                for (distance index = 0; index != ahead; ++index) prefetch<2>(next[index], projection);
                for (distance left = count - ahead; left != 0; --left, ++next) {
                    cached ? prefetch<1>(next[ahead], projection) : prefetch<2>(next[ahead], projection);
                    visit_next();
                }
            }
        }
        for (; next != last; ++next) visit_next();
        return rejected;
    }

    // -- Taking slots.

    /// Takes a slot, fills it, and only then gives it its next generation. So no handle sees a half-made
    /// object, and if a constructor throws the slot goes back as it was.
    template <word Flags, bool MustSucceed, class... Args> GENREG_INLINE auto issue(Args&&... args) {
        constexpr bool is_transient = (Flags & states::transient) != 0, is_hollow = (Flags & states::hollow) != 0;
        const auto locked = lock();
        if (is_transient && transients_.room() <= constructing_) [[unlikely]]
            make_room_for_transients();
        if (lists_.free_count() == 0 && !add_slot(MustSucceed)) [[unlikely]]
            return std::conditional_t<is_transient, frame_handle_type, lease_type>{};
        const std::uint32_t slot = lists_.pop_free();
        {
            bool filled = false;
            const detail::at_exit undo([&] {
                if (!filled) lists_.push_free(slot);
            });
            if constexpr (!is_hollow) construct(slot, std::forward<Args>(args)...);
            else (point_at(slot, args), ...);
            filled = true;
        }
        const word state = states::next_generation(states_.get(slot)) | Flags;
        states_.set(slot, state);
        hollow_live_ += is_hollow;
        if (state >= states::last_generation) [[unlikely]]
            ++last_generations_;
        const lease_type made = lease_of(slot, state);
        observer_.on_issue(made, frame(), is_transient);
        if constexpr (is_transient) {
            transients_.push({slot, states::identity_of(state)});
            return frame_handle_type::make(made.bits_, frame_, true);
        } else {
            states_.mark(slot);
            return made;
        }
    }

    [[nodiscard]] GENREG_INLINE lease_type lease_of(std::size_t slot, word state) const noexcept {
        lease_type made;
        made.bits_ = static_cast<typename layout::bits_type>((epoch_base_ + slot) << layout::generation_bits |
                                                             states::generation_of(state));
        return made;
    }

    template <class... Args> GENREG_INLINE void construct(std::uint32_t slot, Args&&... args) {
        void* const place = const_cast<std::remove_const_t<T>*>(objects_.at(slot));
        GENREG_UNPOISON(place, sizeof(T));
        ++constructing_;
        guard_.unlock();
        const detail::at_exit relock([&] {
            guard_.lock();
            --constructing_;
        });
        // Older compilers build an aggregate from its fields only with braces.
        if constexpr (std::is_aggregate_v<T> && !std::is_constructible_v<T, Args...>)
            ::new (place) T{std::forward<Args>(args)...};
        else ::new (place) T(std::forward<Args>(args)...);
    }
    void point_at(std::uint32_t slot, T* external) {
        externals_.provide(states_.count(), memory_); // for every slot, so that a steady loop is done allocating
        *externals_.at(slot) = external;
    }

    /// Puts a new slot on the free list, unless the registry is full.
    GENREG_APART bool add_slot(bool must_succeed) {
        const std::size_t slot = states_.count();
        if (slot == max_slots_ && must_succeed)
            detail::fail<std::length_error>("the registry is full: all ", slot, " slots are taken (", identities(),
                                            " live, ", lists_.dying_count(), " waiting to be freed, ", retired_,
                                            " retired)");
        if (slot == max_slots_) return false;
        if (slot == capacity_)
            grow_to(slot + detail::smaller(detail::larger(slot, states::group_size), max_slots_ - slot));
        objects_.provide(slot + 1, memory_);
        observer_.on_new_slot(slot);
        states_.add_free_slot();
        lists_.push_free(static_cast<std::uint32_t>(slot));
        return true;
    }
    void grow_to(std::size_t capacity) {
        states_.reserve(capacity, memory_);
        lists_.reserve(capacity, memory_);
        capacity_ = capacity;
    }

    /// Leaves room for one more transient, and one for each constructor that is running. Dropping the
    /// released ones first keeps churn within a frame at constant memory.
    GENREG_COLD void make_room_for_transients() {
        transients_.keep_if([&](command made) { return states::identity_of(states_.get(made.slot)) == made.state; });
        transients_.make_room(constructing_ + 1);
    }

    // -- The rest.

    /// The slots whose identity has not ended: all but the free, the dying, the retired, and those in between.
    [[nodiscard]] std::size_t identities() const noexcept {
        const std::size_t in_between = constructing_ - emplacing_ + (destroying_ ? 1 : 0);
        return states_.count() - lists_.free_count() - lists_.dying_count() - retired_ - in_between;
    }

    [[nodiscard]] bool worth_prefetching() const noexcept { return states_.count() >= detail::prefetch_from_slots; }
    /// How many of a sweep's `count` items should prefetch for a later one.
    [[nodiscard]] std::size_t lookahead(std::size_t count) const noexcept {
        return worth_prefetching() ? count - detail::smaller(count, detail::sweep_ahead) : 0;
    }

    [[nodiscard]] GENREG_INLINE auto lock() const noexcept {
        guard_.lock();
        return detail::at_exit([this] { guard_.unlock(); });
    }
    [[nodiscard]] auto begin_sweep(const char* call) noexcept {
        guard_.lock();
        if (destroying_ || (!threading::concurrent && constructing_ != 0))
            detail::fail<void>(call, " was called while a constructor, deleter or destructor was running");
        observer_.on_sweep();
        return detail::at_exit([this] { guard_.unlock(); });
    }

    // Relaxed: the counter only has to give different numbers.
    static std::uint32_t fresh_epoch() noexcept { return detail::next_epoch.fetch_add(1, std::memory_order_relaxed); }
    void set_epoch(std::uint32_t next) noexcept {
        epoch_base_ = std::uint64_t{next & layout::max_epoch} << layout::slot_bits;
    }

    static constexpr std::size_t slot_limit = layout::slot_bits == 32 ? layout::max_slot : layout::max_slot + 1;
    template <class Value> using published = typename threading::template published<Value>;

    // What resolve reads comes first. A concurrent guard starts a cache line, so writers do not evict it.
    published<std::uint64_t> frame_{0};
    std::uint64_t epoch_base_ = 0; // the epoch, placed above the slot as in a handle
    states states_;
    detail::stable_array<T, threading> objects_;
    detail::stable_array<published<T*>, threading, true> externals_;

    GENREG_MAY_BE_EMPTY mutable typename threading::template guard<allocator> guard_;
    GENREG_MAY_BE_EMPTY mutable typename Traits::observer observer_;
    GENREG_MAY_BE_EMPTY typename Traits::deleter deleter_;
    detail::slot_lists lists_;
    std::size_t hollow_live_ = 0, hollow_dying_ = 0; // slots without an object: pending or external
    std::size_t last_generations_ = 0;               // slots that retire after their present occupant
    char32_t constructing_ = 0;                      // running constructors; of a type that no T aliases
    char32_t emplacing_ = 0;                         // those of them that fill a pending lease
    bool destroying_ = false;                        // a deleter or destructor is running
    bool frames_begun_ = false;
    detail::list<command, allocator> transients_;
    GENREG_MAY_BE_EMPTY std::conditional_t<Traits::fenced, detail::fence_schedule<allocator>, detail::no_fences>
        fences_;
    detail::block_owner<T, allocator> memory_;
    typename threading::template queue<command, allocator> queue_;
    std::size_t max_slots_, capacity_ = 0, retired_ = 0, ignored_collects_ = 0;
};

/// What `leases()` returns. It finds a group's leases at once, which spares a branch for each empty slot.
template <class T, class Traits> template <class Object> class generational_registry<T, Traits>::lease_range {
public:
    class iterator {
    public:
        using value_type = std::pair<lease_type, Object&>;
        using reference = value_type;
        using pointer = void;
        using difference_type = std::ptrdiff_t;
        using iterator_category = std::input_iterator_tag;

        iterator() = default;
        explicit iterator(const generational_registry* owner) noexcept : owner_(owner), last_(owner->states_.count()) {
            ++*this;
        }
        value_type operator*() const noexcept { return {owner_->lease_of(slot_, state_), *owner_->objects_.at(slot_)}; }
        bool operator==(const iterator& other) const noexcept { return slot_ == other.slot_; }
        iterator operator++(int) noexcept { return std::exchange(*this, ++iterator(*this)); }
        GENREG_INLINE iterator& operator++() noexcept {
            constexpr word not_a_lease = states::transient | states::ended | states::hollow;
            do {
                while (candidates_ == 0) {
                    first_ += states::group_size;
                    if (first_ >= last_) return *this = iterator();
                    candidates_ = owner_->states_.without(not_a_lease, first_ / states::group_size);
                }
                slot_ = first_ + static_cast<unsigned>(std::countr_zero(candidates_));
                candidates_ &= candidates_ - 1;
                state_ = owner_->states_.get(slot_);
            } while ((state_ & not_a_lease) != 0); // the loop has released it since the search
            return *this;
        }

    private:
        const generational_registry* owner_ = nullptr;
        std::size_t last_ = 0, first_ = 0 - states::group_size, slot_ = SIZE_MAX;
        std::uint64_t candidates_ = 0; // of the group that starts at first_
        word state_ = 0;
    };

    [[nodiscard]] iterator begin() const noexcept { return iterator(owner); }
    [[nodiscard]] iterator end() const noexcept { return {}; }
    const generational_registry* owner;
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

#undef GENREG_INLINE
#undef GENREG_APART
#undef GENREG_COLD
#undef GENREG_PURE
#undef GENREG_PREFETCH
#undef GENREG_ASSUME
#undef GENREG_UNROLL
#undef GENREG_MAY_BE_EMPTY
#undef GENREG_HAS_FEATURE
#undef GENREG_POISON
#undef GENREG_UNPOISON

#endif
