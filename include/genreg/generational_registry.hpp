// genreg: frame handles and leases for render engines. MIT licence.
//
// This header is the whole library; copy it as it is. It reads in this order: statuses, handles,
// results, traits, the parts of a registry (namespace detail), and the registry that joins them.
// Every identity ends in generational_registry::end_identity.
#ifndef GENREG_GENERATIONAL_REGISTRY_HPP
#define GENREG_GENERATIONAL_REGISTRY_HPP

#include <algorithm>
#include <atomic>
#include <bit>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <new>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

// GENREG_INLINE also holds in unoptimised builds. GENREG_PURE lets the compiler drop an unread status.
#if defined(__GNUC__) || defined(__clang__)
#define GENREG_INLINE [[gnu::always_inline]] inline
#define GENREG_COLD [[gnu::cold, gnu::noinline]]
#define GENREG_PURE [[gnu::pure]]
#define GENREG_PREFETCH(address) __builtin_prefetch(address)
#define GENREG_ASSUME(fact) ((fact) ? void() : __builtin_unreachable())
#elif defined(_MSC_VER) && defined(_M_X64) && !defined(_M_ARM64EC)
extern "C" void _mm_prefetch(const char*, int);
#pragma intrinsic(_mm_prefetch)
#define GENREG_INLINE __forceinline
#define GENREG_COLD __declspec(noinline)
#define GENREG_PURE
#define GENREG_PREFETCH(address) _mm_prefetch(reinterpret_cast<const char*>(address), 1)
#define GENREG_ASSUME(fact) __assume(fact)
#else
#define GENREG_INLINE inline
#define GENREG_COLD
#define GENREG_PURE
#define GENREG_PREFETCH(address) static_cast<void>(address)
#define GENREG_ASSUME(fact) void()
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
    [[nodiscard]] constexpr std::uint32_t field(unsigned shift, std::uint32_t mask) const noexcept {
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

    friend constexpr bool operator==(frame_handle a, frame_handle b) noexcept { return std::is_eq(a <=> b); }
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

template <class E, class Allocator> using rebound = typename std::allocator_traits<Allocator>::template rebind_alloc<E>;
template <class E, class Allocator> using vector_of = std::vector<E, rebound<E, Allocator>>;

/// Threading for a registry that one thread changes at a time. concurrent.hpp has the other kind.
struct single_threaded {
    static constexpr bool concurrent = false;
    template <class Value> using published = Value; // a value that resolve reads

    template <class Allocator> struct guard {
        explicit guard(const Allocator& /*allocator*/) noexcept {}
        static void lock() noexcept {}
        static void unlock() noexcept {}
        static bool pinned(std::size_t /*slot*/) noexcept { return false; }
        static void note_release() noexcept {}
        static void watch_this_thread() noexcept {}
        static bool this_thread_released() noexcept { return true; }
    };

    /// Holds the intent to release, and never interprets it.
    template <class Command, class Allocator> class queue {
    public:
        explicit queue(const Allocator& allocator) noexcept : commands_(allocator) {}
        void push(Command command, guard<Allocator>& /*guard*/) { commands_.push_back(command); }
        [[nodiscard]] std::size_t size() const noexcept { return commands_.size(); }
        template <class Use> void consume(Use use) noexcept {
            use(commands_);
            commands_.clear();
        }

    private:
        vector_of<Command, Allocator> commands_;
    };
};

/// The events that diagnostics.hpp listens to, with nobody listening.
struct no_observer {
    struct call_site {
        GENREG_INLINE static constexpr call_site here() noexcept { return {}; }
    };
    static void on_new_slot(const auto&... /*slot*/) noexcept {}
    static void on_issue(const auto&... /*lease, frame, is_transient*/) noexcept {}
    static void on_release(const auto&... /*slot*/) noexcept {}
    static void on_defer(const auto&... /*registry, handle, site*/) noexcept {}
    static void on_reject(const auto&... /*registry, handle, status, call, site*/) noexcept {}
    static void on_sweep() noexcept {}
    static void on_swept(const auto&... /*slot*/) noexcept {}
    static void on_drained(const auto&... /*frame, stale*/) noexcept {}
    static void on_frame(const auto&... /*registry*/) noexcept {}
    static void on_destroy(const auto& /*slot*/, auto destroy) noexcept { destroy(); }
};

template <class Traits, class Deleter> struct fenced_traits : Traits {
    using deleter = std::conditional_t<std::is_same_v<Deleter, no_deleter>, typename Traits::deleter, Deleter>;
    static constexpr bool fenced = true;
};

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

inline std::string text_of(const char* text) { return text; }
inline std::string text_of(std::uint64_t number) { return std::to_string(number); }

/// Throws, or prints and aborts where Error is void or there are no exceptions.
template <class Error, class... Parts> [[noreturn]] GENREG_COLD void fail(Parts... parts) {
    std::string message = "genreg: ";
    (message.append(text_of(parts)), ...);
#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
    if constexpr (!std::is_void_v<Error>) throw Error(message);
#endif
    std::fprintf(stderr, "%s\n", message.c_str());
    std::abort();
}

template <class Action> class [[nodiscard]] at_exit {
public:
    explicit at_exit(Action action) noexcept : action_(action) {}
    at_exit(const at_exit&) = delete;
    at_exit& operator=(const at_exit&) = delete;
    ~at_exit() { action_(); }

private:
    Action action_;
};

constexpr std::size_t smaller(std::size_t a, std::size_t b) noexcept { return a < b ? a : b; }
constexpr std::size_t larger(std::size_t a, std::size_t b) noexcept { return a < b ? b : a; }

inline std::atomic<std::uint32_t> next_epoch{1};

// Below this many slots everything is in cache, and a prefetch is only more work.
inline constexpr std::size_t prefetch_from_slots = 8192, prefetch_distance = 32;

/// Owns the memory of all the arrays, in blocks that start on a cache line and suit T.
template <class T, class Allocator> class block_owner {
public:
    explicit block_owner(const Allocator& allocator) noexcept : blocks_(allocator) {}
    block_owner(const block_owner&) = delete;
    block_owner& operator=(const block_owner&) = delete;
    ~block_owner() {
        while (!blocks_.empty()) deallocate(blocks_.back().first);
    }

    template <class E> E* allocate(std::size_t count) {
        if (count > (SIZE_MAX - sizeof(line)) / sizeof(E))
            fail<std::length_error>(count, " elements of ", sizeof(E), " bytes do not fit in memory");
        if (blocks_.size() == blocks_.capacity()) blocks_.reserve(blocks_.size() * 2 + 4);
        const std::size_t lines = (count * sizeof(E) + sizeof(line) - 1) / sizeof(line);
        blocks_.push_back({rebound<line, Allocator>(blocks_.get_allocator()).allocate(lines), lines});
        return static_cast<E*>(blocks_.back().first);
    }

    void deallocate(const void* first) noexcept {
        for (std::size_t index = blocks_.size(); index-- != 0;) {
            const block found = blocks_[index];
            if (found.first != first) continue;
            GENREG_UNPOISON(found.first, found.lines * sizeof(line));
            rebound<line, Allocator>(blocks_.get_allocator()).deallocate(static_cast<line*>(found.first), found.lines);
            blocks_[index] = blocks_.back();
            return blocks_.pop_back();
        }
    }

    /// Replaces an array that resolve reads. Another thread may still be in the old one, so a concurrent
    /// registry keeps it. Arrays double, so the kept ones together are smaller than the new one.
    template <class Threading, class E>
    void replace(typename Threading::template published<E*>& array, E* fresh) noexcept {
        E* const old = array;
        array = fresh;
        if (!Threading::concurrent && old != nullptr) deallocate(old);
    }

private:
    struct alignas(larger(64, alignof(T))) line {
        std::byte bytes[larger(64, alignof(T))];
    };
    struct block {
        void* first;
        std::size_t lines;
    };
    vector_of<block, Allocator> blocks_;
};

/// One word a slot, apart from the objects, so that a match touches no object. The generation is at
/// the top of the word, and these flags are at the bottom:
///
///               acquire         +--> lease ------------------------------+
///               acquire_pending |    (no flag)                           |
///     free ---------------------+--> pending <--> under construction     | end_identity
///     ended     generation + 1  |    hollow       hollow|building        +--------------> dying
///       ^                       |                   `--> lease           |                + ended
///       |       create          +--> transient                           |                  |
///       |       import_external +--> external: transient|hollow ---------+                  |
///       +-------------------------------------- fence, deleter, ~T -------------------------+
///                                               (after its last generation: retired for good)
///
/// A live object's word equals the key that its handle gives, so one compare checks everything.
template <class Layout, class Threading> class slot_states {
public:
    using word = std::conditional_t<Layout::generation_bits <= 28, std::uint32_t, std::uint64_t>;
    static constexpr word transient = 1, ended = 2, hollow = 4, building = 8;
    static constexpr unsigned generation_shift = sizeof(word) * 8 - Layout::generation_bits;
    static constexpr word one_generation = word{1} << generation_shift, last_generation = word{0} - one_generation;

    static constexpr word generation_of(word state) noexcept { return state >> generation_shift; }
    static constexpr word next_generation(word state) noexcept { return (state | (one_generation - 1)) + 1; }
    /// The word that the occupant's handle asks for, whether or not it has an object.
    static constexpr word identity_of(word state) noexcept { return state & ~(hollow | building); }

    [[nodiscard]] GENREG_INLINE std::size_t count() const noexcept { return count_; }
    [[nodiscard]] GENREG_INLINE word get(std::uint64_t slot) const noexcept {
        return static_cast<word>(static_cast<stored>(words_[static_cast<std::size_t>(slot)]));
    }
    void set(std::uint64_t slot, word state) noexcept { words_[static_cast<std::size_t>(slot)] = stored{state}; }
    GENREG_INLINE void prefetch(std::uint64_t slot) const noexcept {
        GENREG_PREFETCH(words_ + static_cast<std::size_t>(slot));
    }

    /// Bit i tells whether slot `first + i` has none of `flags`, for up to 64 slots below `last`.
    [[nodiscard]] std::uint64_t without(word flags, std::size_t first, std::size_t last) const noexcept {
        std::uint64_t found = 0;
        for (std::size_t slot = smaller(first + 64, last); slot-- != first;)
            found = found * 2 + ((get(slot) & flags) == 0 ? 1 : 0);
        return found;
    }

    void reserve(std::size_t capacity, auto& memory) {
        element* const fresh = memory.template allocate<element>(capacity);
        std::uninitialized_copy_n(words_ + 0, count(), fresh);
        memory.template replace<Threading>(words_, fresh);
    }
    void add_free_slot() noexcept {
        ::new (static_cast<void*>(words_ + count())) element(stored{ended});
        count_ = count() + 1;
    }

private:
    enum class stored : word {}; // no store to a T can alias this type, so loops keep their registers
    using element = typename Threading::template published<stored>;
    typename Threading::template published<element*> words_{nullptr};
    typename Threading::template published<std::size_t> count_{0};
};

/// An array whose elements never move: the reserved block, then pages as they are asked for.
template <class E, class Threading, bool ZeroPages = false> class stable_array {
public:
    [[nodiscard]] GENREG_INLINE E* at(std::uint64_t index) const noexcept {
        E* const* const ends = page_ends_;
        if (ends == nullptr) return block_ + static_cast<std::size_t>(index);
        const std::size_t position = static_cast<std::size_t>(index) + padding_;
        return ends[position / page_size] + static_cast<std::ptrdiff_t>(position | ~(page_size - 1));
    }

    void reserve(std::size_t count, auto& memory) {
        block_ = memory.template allocate<E>(count);
        block_size_ = count;
        padding_ = (0 - count) % page_size;
    }

    /// Makes `at(index)` valid.
    void provide(std::size_t index, auto& memory) {
        const std::size_t page = (index + padding_) / page_size;
        if (index >= block_size_ && (page >= page_count_ || page_ends_[page] == nullptr)) add_page(page, memory);
    }

private:
    GENREG_COLD void add_page(std::size_t page, auto& memory) {
        if (page >= page_count_) {
            const std::size_t count = page * 2 + 4, block_pages = (block_size_ + padding_) / page_size;
            E** const ends = memory.template allocate<E*>(count);
            for (std::size_t each = 0; each != count; ++each) {
                ends[each] = each < page_count_ ? page_ends_[each] : nullptr;
                if (each < block_pages) ends[each] = block_ + ((each + 1) * page_size - padding_);
            }
            memory.template replace<Threading>(page_ends_, ends);
            page_count_ = count;
        }
        E* const first = memory.template allocate<E>(page_size);
        if constexpr (ZeroPages) std::uninitialized_value_construct_n(first, page_size);
        page_ends_[page] = first + page_size;
    }

    static constexpr std::size_t page_size = std::bit_floor(larger(16384 / sizeof(E), 1));
    // Once there are pages, the table covers the block too, so `at` has no branch that depends on the
    // index. The padding makes the block end where a page ends, and the table holds ends because the
    // block's first page may be short.
    E* block_ = nullptr;
    typename Threading::template published<E**> page_ends_{nullptr};
    std::size_t padding_ = 0, block_size_ = 0, page_count_ = 0;
};

enum class slot_index : std::uint32_t {};

/// The slots that no identity holds: the dying ones first in, first out, and the free ones last in,
/// first out. They share a buffer with room for every slot, so adding to either never allocates:
///
///     [ passed | dying -->          <-- free ]
///     ^buffer_ ^oldest_ ^newest_end_   ^top_ ^end_
///
/// The dying list creeps to the right, and slides back before it has passed half the capacity.
class slot_lists {
public:
    [[nodiscard]] std::size_t free_count() const noexcept { return static_cast<std::size_t>(end_ - top_); }
    [[nodiscard]] bool has_free() const noexcept { return top_ != end_; }
    void push_free(std::uint32_t slot) noexcept { *--top_ = slot_index{slot}; }
    std::uint32_t pop_free() noexcept { return static_cast<std::uint32_t>(*top_++); }

    [[nodiscard]] std::size_t dying_count() const noexcept { return static_cast<std::size_t>(newest_end_ - oldest_); }
    [[nodiscard]] std::uint32_t dying(std::size_t age) const noexcept {
        return static_cast<std::uint32_t>(oldest_[age]);
    }
    void push_dying(std::uint32_t slot) noexcept { *newest_end_++ = slot_index{slot}; }

    /// For appending in bulk: write from here, one entry too many if that saves a branch, then commit.
    [[nodiscard]] slot_index* dying_end() const noexcept { return newest_end_; }
    void commit_dying(std::size_t count) noexcept { newest_end_ += count; }

    /// How many of `wanted` calls of pop_dying may follow; at least one.
    std::size_t allow_pops(std::size_t wanted) noexcept {
        if (oldest_ == slide_at_) move_to(buffer_, slide_at_, end_);
        return smaller(wanted, static_cast<std::size_t>(slide_at_ - oldest_));
    }
    /// Removes `dying(age)`. The entries before it stay before the rest.
    void pop_dying(std::size_t age) noexcept {
        if (age != 0) oldest_[age] = *oldest_;
        ++oldest_;
    }

    void reserve(std::size_t capacity, auto& memory) {
        slot_index* const old = buffer_;
        const std::size_t slack = capacity / 2 + 1, size = slack + capacity + 1;
        slot_index* const fresh = memory.template allocate<slot_index>(size);
        move_to(fresh, fresh + slack, fresh + size);
        if (old != nullptr) memory.deallocate(old);
    }

private:
    GENREG_COLD void move_to(slot_index* buffer, slot_index* slide_at, slot_index* end) noexcept {
        newest_end_ = std::copy(oldest_, newest_end_, buffer);
        if (end != end_) top_ = std::copy_backward(top_, end_, end);
        buffer_ = oldest_ = buffer;
        slide_at_ = slide_at;
        end_ = end;
    }
    slot_index *top_ = nullptr, *end_ = nullptr, *oldest_ = nullptr, *newest_end_ = nullptr;
    slot_index *buffer_ = nullptr, *slide_at_ = nullptr;
};

/// Divides the dying list by frame: first the ripe slots, whose fence has passed; then one batch for each
/// earlier frame that ended something; the rest belongs to the current frame.
template <class Allocator> class fence_schedule {
public:
    explicit fence_schedule(const Allocator& allocator) noexcept : batches_(allocator) {}

    /// After this, one `seal` cannot fail.
    void prepare() {
        if (batches_.size() != batches_.capacity()) return;
        if (first_ * 2 <= batches_.size()) return batches_.reserve(batches_.size() * 2 + 8);
        batches_.erase(batches_.begin(), batches_.begin() + static_cast<std::ptrdiff_t>(std::exchange(first_, 0)));
    }
    /// Closes the batch of `frame`. Frame 0 is never signalled, so its slots go with the next frame's.
    void seal(std::uint64_t frame, std::size_t dying) noexcept {
        const std::size_t count = dying - ripe_ - sealed_;
        if (frame == 0 || count == 0) return;
        batches_.push_back({frame, count});
        sealed_ += count;
    }
    /// The number of ripe slots, once the frames up to `completed` are done.
    std::size_t ripen(std::uint64_t completed) noexcept {
        for (; first_ != batches_.size() && batches_[first_].frame <= completed; ++first_) {
            ripe_ += batches_[first_].count;
            sealed_ -= batches_[first_].count;
        }
        return ripe_;
    }
    /// Records how many ripe slots a collect had to leave.
    void keep_ripe(std::size_t count) noexcept { ripe_ = count; }

private:
    struct batch {
        std::uint64_t frame;
        std::size_t count;
    };
    vector_of<batch, Allocator> batches_;
    std::size_t first_ = 0, ripe_ = 0, sealed_ = 0;
};

struct no_fences {
    explicit no_fences(const auto& /*allocator*/) noexcept {}
    static void prepare() noexcept {}
    static void seal(std::uint64_t /*frame*/, std::size_t /*dying*/) noexcept {}
    static void ripen(std::uint64_t /*completed*/) noexcept {}
    static void keep_ripe(std::size_t /*count*/) noexcept {}
};

template <class Traits>
concept only_on_a_fenced_registry = Traits::fenced;

/// The default projection, and std::invoke for projections: <functional> is slow to compile.
struct identity {
    template <class Item> constexpr Item& operator()(Item& item) const noexcept { return item; }
};
template <class Projection, class Item> GENREG_INLINE auto project(Projection& projection, Item& item) {
    if constexpr (!std::is_member_pointer_v<Projection>) return projection(item);
    else if constexpr (requires { (item.*projection)(); }) return (item.*projection)();
    else if constexpr (requires { item.*projection; }) return item.*projection;
    else if constexpr (requires { item.get(); }) return project(projection, *std::to_address(item));
    else return project(projection, *item);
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
    using call_site = typename Traits::observer::call_site;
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
        : guard_(chosen.allocator), deleter_(std::move(chosen.deleter)), transients_(chosen.allocator),
          fences_(chosen.allocator), memory_(chosen.allocator), queue_(chosen.allocator),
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
    // then leave the arguments untouched. If a constructor or the allocator throws, nothing has changed.

    /// A transient: it lives until it is released or its frame ends.
    template <class... Args> [[nodiscard]] frame_handle_type create(Args&&... args) {
        return or_full(try_create(std::forward<Args>(args)...));
    }
    template <class... Args> [[nodiscard]] frame_handle_type try_create(Args&&... args) {
        return issue<states::transient>([&](std::uint32_t slot) { construct(slot, std::forward<Args>(args)...); });
    }

    /// A persistent object: it lives until it is released.
    template <class... Args> [[nodiscard]] lease_type acquire(Args&&... args) {
        return or_full(try_acquire(std::forward<Args>(args)...));
    }
    template <class... Args> [[nodiscard]] lease_type try_acquire(Args&&... args) {
        return issue<0>([&](std::uint32_t slot) { construct(slot, std::forward<Args>(args)...); });
    }

    /// A lease that resolves as `pending` until `emplace` gives it an object. Releasing it cancels.
    [[nodiscard]] lease_type acquire_pending() {
        return or_full(issue<states::hollow>([](std::uint32_t /*slot*/) {}));
    }

    /// Constructs a pending lease's object. For any other lease, and for one that is already under
    /// construction, this resolves and leaves the arguments untouched. A lease that is released meanwhile
    /// gives `released`, and the registry destroys the object. If the constructor throws it stays pending.
    template <class... Args> resolve_result<T> emplace(lease_type handle, Args&&... args) {
        const auto locked = lock();
        const key wanted = key_of(handle);
        if (wanted.slot >= states_.count() || states_.get(wanted.slot) != (wanted.state | states::hollow))
            return look_up_quietly(handle);
        const std::uint32_t slot = handle.slot();
        word lifted = states::building;
        states_.set(slot, wanted.state | states::hollow | states::building);
        const detail::at_exit finish([&] {
            states_.set(slot, states_.get(slot) & ~lifted);
            if (!Traits::fenced && !destroying_) destroy_dying();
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
        return or_full(issue < states::transient | states::hollow > ([&](std::uint32_t slot) {
                                                       externals_.provide(slot, memory_);
                                                       *externals_.at(slot) = std::addressof(object);
                                                   }));
    }

    // -- Using them. The pointer is good until the object is destroyed.

    [[nodiscard]] GENREG_INLINE resolve_result<T> resolve(lease_type handle,
                                                          call_site site = call_site::here()) noexcept {
        return look_up<T>(handle, site);
    }
    [[nodiscard]] GENREG_INLINE resolve_result<T> resolve(frame_handle_type handle,
                                                          call_site site = call_site::here()) noexcept {
        return look_up<T>(handle, site);
    }
    [[nodiscard]] GENREG_INLINE resolve_result<const T> resolve(lease_type handle,
                                                                call_site site = call_site::here()) const noexcept {
        return look_up<const T>(handle, site);
    }
    [[nodiscard]] GENREG_INLINE resolve_result<const T> resolve(frame_handle_type handle,
                                                                call_site site = call_site::here()) const noexcept {
        return look_up<const T>(handle, site);
    }

    /// What `resolve` would say, for asking on purpose: diagnostics does not count it as a rejection.
    [[nodiscard]] resolve_status status(auto handle) const noexcept { return look_up_quietly(handle).status(); }

    /// Calls `visit(item, object)` for each item whose handle resolves at its turn, in order. Returns how
    /// many did not. To prefetch, it also applies `projection` to items that it has not reached yet.
    template <class Items, class Visit, class Projection = detail::identity>
    std::size_t resolve_each(Items&& items, Visit&& visit, Projection projection = {},
                             call_site site = call_site::here()) {
        return visit_each<T>(items, visit, projection, site);
    }
    template <class Items, class Visit, class Projection = detail::identity>
    std::size_t resolve_each(Items&& items, Visit&& visit, Projection projection = {},
                             call_site site = call_site::here()) const {
        return visit_each<const T>(items, visit, projection, site);
    }

    /// A range of (lease, object) for the constructed, persistent objects, in slot order. The loop may
    /// release and acquire; it may or may not meet what it acquires.
    [[nodiscard]] lease_range<T> leases() noexcept { return lease_range<T>(*this); }
    [[nodiscard]] lease_range<const T> leases() const noexcept { return lease_range<const T>(*this); }

    // -- Ending them. A plain registry destroys the object at once; a fenced one leaves that to `collect`.

    /// Ends the identity now, or says why not and changes nothing. Never allocates.
    release_result release(lease_type handle, call_site site = call_site::here()) noexcept {
        return release_now(handle, site);
    }
    release_result release(frame_handle_type handle, call_site site = call_site::here()) noexcept {
        return release_now(handle, site);
    }

    /// Queues a release for the next drain. Until then the handle is as good as before.
    void defer_release(lease_type handle, call_site site = call_site::here()) { enqueue(handle, site); }
    void defer_release(frame_handle_type handle, call_site site = call_site::here()) { enqueue(handle, site); }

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
        if (id != 0) fences_.prepare();
        frames_begun_ = true;
        frame_result total;
        if (id == 0) return total;
        do {
            const drain_result drained = drain_queue();
            total.released += drained.released;
            total.stale += drained.stale;
            total.expired += expire_transients();
        } while (!Traits::fenced && (!transients_.empty() || queue_.size() != 0)); // what deleters added
        fences_.seal(frame_, lists_.dying_count());
        frame_ = id;
        guard_.unlock();
        observer_.on_frame(*this);
        guard_.lock();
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
        do {
            end_everything();
            if (!Traits::fenced) destroy_dying();
        } while (identities_ != 0);
    }

    /// For device loss: destroys every object without waiting for a fence, drops the queue, and starts
    /// again at frame 0 in another epoch.
    void begin_epoch() noexcept {
        const std::uint32_t next = fresh_epoch();
        begin_epoch(((next - epoch()) & layout::max_epoch) != 0 ? next : fresh_epoch());
    }
    void begin_epoch(std::uint32_t next) noexcept {
        destroy_everything("begin_epoch");
        set_epoch(next);
        frame_ = 0;
        frames_begun_ = false;
    }

    /// Keeps one object from being destroyed while the result lives; see concurrent.hpp.
    [[nodiscard]] auto pin(lease_type handle, call_site site = call_site::here())
        requires threading::concurrent
    {
        auto pinned = guard_.pin(handle.slot(), [&] { return look_up_quietly(handle); });
        if (!pinned) observer_.on_reject(*this, handle, pinned.status(), "pin", site);
        return pinned;
    }

    // -- Asking.

    /// The constructed objects that the registry owns and whose identity has not ended.
    [[nodiscard]] std::size_t size() const noexcept {
        const auto locked = lock();
        return identities_ - hollow_live_;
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

    // The last 32-bit slot number is kept back, for commands that can match nothing.
    static constexpr std::uint32_t no_slot = UINT32_MAX;
    static constexpr std::size_t slot_limit = layout::max_slot == no_slot ? no_slot : layout::max_slot + 1;

    /// A slot, and the word that it must hold. Another epoch or frame puts the slot out of range.
    struct key {
        std::uint64_t slot;
        word state;
    };
    /// A key, narrowed for a list.
    struct command {
        std::uint32_t slot;
        word state;
    };

    // The flags of a key never come from the handle's bits, so no bit pattern can ask for a dead slot.
    [[nodiscard]] GENREG_INLINE key key_of(std::uint64_t bits) const noexcept {
        return {(bits >> layout::generation_bits) - epoch_base_, static_cast<word>(bits << states::generation_shift)};
    }
    [[nodiscard]] GENREG_INLINE key key_of(lease_type handle) const noexcept { return key_of(handle.bits_); }
    [[nodiscard]] GENREG_INLINE key key_of(frame_handle_type handle) const noexcept {
        const std::uint64_t kind = handle.stamp_ - frame_ * 2; // in this frame: 0 for a view, else transient
        if (kind > states::transient) [[unlikely]]
            return {no_slot, 0};
        const key plain = key_of(handle.bits_);
        return {plain.slot, plain.state + static_cast<word>(kind)};
    }
    static constexpr bool is_view(lease_type /*handle*/) noexcept { return false; }
    static constexpr bool is_view(frame_handle_type handle) noexcept { return handle.stamp_ % 2 == 0; }
    [[nodiscard]] key release_key_of(auto handle) const noexcept {
        return is_view(handle) ? key{no_slot, 0} : key_of(handle);
    }

    // -- The one release path.

    /// Ends the identity that `target` names, if it is live. The caller hands the slot on to be destroyed.
    ///
    ///     release ---------------------------------> release_now --+
    ///     drain, begin_frame ----> drain_queue --------+           |
    ///     begin_frame -----------> expire_transients --+-> end_each +--> end_identity
    ///     clear, begin_epoch, ~ -> end_everything -----+
    ///
    /// It does not branch on the match, because stale commands come in no order that a CPU can predict.
    GENREG_INLINE bool end_identity(key target) noexcept {
        if (target.slot >= states_.count()) [[unlikely]]
            return false;
        const word state = states_.get(target.slot);
        bool match = state == target.state;
        if ((state & states::hollow) != 0) [[unlikely]] {
            match = states::identity_of(state) == target.state;
            hollow_live_ -= match;
            hollow_dying_ += match;
        }
        states_.set(target.slot, state + states::ended * match);
        return match;
    }

    /// Moves the slots of the commands that match to the dying list. Returns how many.
    std::size_t end_each(const auto& commands) noexcept {
        const std::size_t count = commands.size(), slots = states_.count();
        const std::size_t lookahead_until = lookahead_end(count);
        const command* const first = commands.data();
        detail::slot_index* const out = lists_.dying_end();
        std::size_t matched = 0;
        for (std::size_t index = 0; index != count && slots != 0; ++index) {
            if (index < lookahead_until)
                states_.prefetch(detail::smaller(first[index + detail::prefetch_distance].slot, slots));
            const command next = first[index];
            out[matched] = detail::slot_index{next.slot};
            matched += end_identity({next.slot, next.state});
        }
        for (std::size_t index = 0; index != matched; ++index)
            observer_.on_swept(static_cast<std::uint32_t>(out[index]));
        lists_.commit_dying(matched);
        identities_ -= matched;
        return matched;
    }

    GENREG_INLINE release_result release_now(auto handle, call_site site) noexcept {
        if (const auto locked = lock(); end_identity(release_key_of(handle))) [[likely]] {
            const auto slot = static_cast<std::uint32_t>(key_of(handle.bits_).slot);
            --identities_;
            guard_.note_release();
            observer_.on_release(slot);
            if (Traits::fenced || destroying_ || !all_ordinary()) {
                lists_.push_dying(slot);
            } else { // the common case skips the list
                destroy(slot);
                lists_.push_free(slot);
            }
            if (!Traits::fenced && !destroying_ && lists_.dying_count() != 0) destroy_dying();
            return release_result(resolve_status::resolved);
        }
        const resolve_status status = explain(handle, true);
        observer_.on_reject(*this, handle, status, "release", site);
        return release_result(status);
    }

    void enqueue(auto handle, call_site site) {
        const key target = release_key_of(handle);
        queue_.push({target.slot < no_slot ? static_cast<std::uint32_t>(target.slot) : no_slot, target.state}, guard_);
        observer_.on_defer(*this, handle, site);
    }

    drain_result drain_queue() noexcept {
        drain_result total;
        do {
            queue_.consume([&](const auto& commands) {
                const std::size_t matched = end_each(commands);
                total.released += matched;
                total.stale += commands.size() - matched;
            });
            if (!Traits::fenced) destroy_dying();
        } while (!Traits::fenced && queue_.size() != 0);
        observer_.on_drained(frame(), total.stale);
        return total;
    }

    std::size_t expire_transients() noexcept {
        const std::size_t before = identities_ - hollow_live_;
        end_each(transients_);
        transients_.clear();
        const std::size_t expired = before - (identities_ - hollow_live_);
        if (!Traits::fenced) destroy_dying();
        return expired;
    }

    /// Scans only as far as the last live slot, and has the low slots freed last, so that the next
    /// objects take those and the next scan is short too.
    void end_everything() noexcept {
        detail::slot_index* const first = lists_.dying_end();
        for (std::size_t base = 0; identities_ != 0; base += 64) {
            struct {
                command items[64];
                std::size_t count = 0;
                [[nodiscard]] const command* data() const noexcept { return items; }
                [[nodiscard]] std::size_t size() const noexcept { return count; }
            } live;
            for (auto found = states_.without(states::ended, base, states_.count()); found != 0; found &= found - 1) {
                const auto slot =
                    static_cast<std::uint32_t>(base) + static_cast<std::uint32_t>(std::countr_zero(found));
                live.items[live.count++] = {slot, states::identity_of(states_.get(slot))};
            }
            end_each(live);
        }
        std::reverse(first, lists_.dying_end());
        transients_.clear();
    }

    // -- Destruction, which follows a match and, in a fenced registry, the fence.

    struct destroyed {
        std::size_t objects = 0, held = 0;
    };

    /// Whether every dying slot has an object to destroy and can be freed, without a look at its word.
    [[nodiscard]] bool all_ordinary() const noexcept { return (hollow_dying_ | last_generations_) == 0; }

    GENREG_INLINE void destroy(std::uint32_t slot) noexcept {
        T* const object = objects_.at(slot);
        destroying_ = true;
        guard_.unlock();
        observer_.on_destroy(slot, [&] {
            deleter_(*object);
            std::destroy_at(object);
        });
        guard_.lock();
        destroying_ = false;
        GENREG_POISON(object, sizeof(T));
    }

    /// Destroys and frees the `count` oldest dying slots. Those that a pin or a constructor holds stay first.
    destroyed destroy_oldest(std::size_t count) noexcept {
        constexpr bool reads_objects =
            !std::is_trivially_destructible_v<T> || !std::is_same_v<typename Traits::deleter, no_deleter>;
        std::size_t held = 0, hollows = 0;
        for (std::size_t left = count; left != 0;) {
            const std::size_t round = lists_.allow_pops(left),
                              lookahead_until = reads_objects ? lookahead_end(round) : 0;
            for (std::size_t index = 0; index != round; ++index) {
                if (index < lookahead_until)
                    GENREG_PREFETCH(objects_.at(lists_.dying(held + detail::prefetch_distance)));
                const std::uint32_t slot = lists_.dying(held);
                const word state = all_ordinary() ? 0 : states_.get(slot);
                if ((state & states::building) != 0 || guard_.pinned(slot)) [[unlikely]] {
                    ++held;
                    continue;
                }
                lists_.pop_dying(held);
                if ((state & states::hollow) == 0) [[likely]] {
                    destroy(slot);
                } else {
                    --hollow_dying_;
                    ++hollows;
                }
                if (state < states::last_generation) [[likely]] {
                    lists_.push_free(slot);
                } else {
                    --last_generations_;
                    ++retired_;
                }
            }
            left -= round;
        }
        fences_.keep_ripe(held);
        return {count - held - hollows, held};
    }

    /// Destroys all that is dying, whatever its fence, and then what the deleters released.
    std::size_t destroy_dying() noexcept {
        fences_.ripen(UINT64_MAX);
        for (std::size_t objects = 0;;) {
            guard_.watch_this_thread();
            const destroyed round = destroy_oldest(lists_.dying_count());
            objects += round.objects;
            if (!guard_.this_thread_released() || lists_.dying_count() == round.held) return objects;
        }
    }

    void destroy_everything(const char* call) noexcept {
        const auto locked = begin_sweep(call);
        do end_everything();
        while (destroy_dying() != 0);
        if (lists_.dying_count() != 0) detail::fail<void>(call, " needs every pin to have ended");
        queue_.consume([](const auto& /*dropped*/) {});
    }

    // -- Resolving.

    [[nodiscard]] GENREG_INLINE T* find(auto handle) const noexcept {
        const key wanted = key_of(handle);
        if (wanted.slot >= states_.count()) [[unlikely]]
            return nullptr;
        const word state = states_.get(wanted.slot);
        if (state == wanted.state) [[likely]] {
            T* const object = objects_.at(wanted.slot);
            GENREG_ASSUME(object != nullptr);
            return object;
        }
        if ((wanted.state & states::transient) == 0 || state != (wanted.state | states::hollow)) return nullptr;
        // Another thread may reuse the slot between these reads, so the word is read again after the pointer.
        T* const external = *externals_.at(wanted.slot);
        return states_.get(wanted.slot) == state ? external : nullptr;
    }

    template <class Object> GENREG_INLINE resolve_result<Object> look_up(auto handle, call_site site) const noexcept {
        if (T* const object = find(handle)) [[likely]]
            return {object, resolve_status::resolved};
        const resolve_status status = explain(handle);
        observer_.on_reject(*this, handle, status, "resolve", site);
        return {nullptr, status};
    }

    [[nodiscard]] resolve_result<T> look_up_quietly(auto handle) const noexcept {
        T* const found = find(handle);
        return {found, found != nullptr ? resolve_status::resolved : explain(handle)};
    }

    /// Why a handle was refused. This is the order of the checks that the manual promises.
    template <class Handle>
    [[nodiscard]] GENREG_COLD GENREG_PURE resolve_status explain(Handle handle, bool releasing = false) const noexcept {
        if (!handle) return resolve_status::invalid_slot;
        key wanted = key_of(handle.bits_);
        if constexpr (std::is_same_v<Handle, frame_handle_type>) {
            if (handle.frame() != frame_) return resolve_status::wrong_frame;
            if (!is_view(handle)) wanted.state |= states::transient;
        }
        if (handle.epoch() != epoch()) return resolve_status::wrong_epoch;
        const word state = wanted.slot < states_.count() ? states_.get(wanted.slot) : 0;
        if (states::generation_of(state) == 0) return resolve_status::invalid_slot;
        if (states::generation_of(state) != handle.generation()) return resolve_status::reused_slot;
        if ((state & states::ended) != 0) return resolve_status::released;
        const bool right_kind = states::identity_of(state) == wanted.state;
        if (right_kind && releasing && is_view(handle)) return resolve_status::not_owner;
        // A handle of the right kind is pending, or was until another thread finished it a moment ago.
        const bool pending = right_kind || (state & (states::hollow | states::transient)) == states::hollow;
        return pending ? resolve_status::pending : resolve_status::invalid_slot;
    }

    /// For a list of `count`, the index below which prefetching ahead is possible and worth it.
    [[nodiscard]] std::size_t lookahead_end(std::size_t count) const noexcept {
        const bool worth_it = states_.count() >= detail::prefetch_from_slots && count > detail::prefetch_distance;
        return worth_it ? count - detail::prefetch_distance : 0;
    }

    void prefetch(auto handle) const noexcept {
        const std::uint64_t slot = key_of(handle.bits_).slot;
        if (slot >= states_.count()) return;
        states_.prefetch(slot);
        GENREG_PREFETCH(objects_.at(slot));
    }

    template <class Object> std::size_t visit_each(auto& items, auto& visit, auto& projection, call_site site) const {
        std::size_t rejected = 0;
        const auto visit_one = [&](auto&& item) {
            if (const auto found = look_up<Object>(detail::project(projection, item), site)) visit(item, *found);
            else ++rejected;
        };
        auto next = std::begin(items);
        const auto last = std::end(items);
        if constexpr (requires {
                          last - next;
                          next[1];
                      }) {
            for (std::size_t left = lookahead_end(static_cast<std::size_t>(last - next)); left != 0; --left, ++next) {
                auto&& ahead = next[detail::prefetch_distance];
                prefetch(detail::project(projection, ahead));
                visit_one(*next);
            }
        }
        for (; next != last; ++next) visit_one(*next);
        return rejected;
    }

    // -- Taking slots.

    /// Takes a slot, has `fill` prepare it, and only then gives it its next generation. So no handle sees
    /// a half-made object, and if `fill` throws the slot goes back as it was.
    template <word Flags> GENREG_INLINE auto issue(auto fill) {
        constexpr bool is_transient = (Flags & states::transient) != 0;
        using handle = std::conditional_t<is_transient, frame_handle_type, lease_type>;
        const auto locked = lock();
        if (is_transient && transients_.capacity() - transients_.size() <= constructing_) make_room_for_transients();
        if (!lists_.has_free() && !add_slot()) return handle{};
        const std::uint32_t slot = lists_.pop_free();
        {
            bool filled = false;
            const detail::at_exit undo([&] {
                if (!filled) lists_.push_free(slot);
            });
            fill(slot);
            filled = true;
        }
        const word state = states::next_generation(states_.get(slot)) | Flags;
        states_.set(slot, state);
        ++identities_;
        if (state >= states::last_generation) [[unlikely]]
            ++last_generations_;
        if ((Flags & states::hollow) != 0) ++hollow_live_;
        const lease_type made = lease_of(slot, state);
        observer_.on_issue(made, frame(), is_transient);
        if constexpr (is_transient) {
            transients_.push_back({slot, states::identity_of(state)});
            return handle::make(made.bits_, frame_, true);
        } else {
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
        void* const place = objects_.at(slot);
        GENREG_UNPOISON(place, sizeof(T));
        ++constructing_;
        guard_.unlock();
        const detail::at_exit relock([&] {
            guard_.lock();
            --constructing_;
        });
        if constexpr (requires { ::new (place) T(std::forward<Args>(args)...); })
            ::new (place) T(std::forward<Args>(args)...);
        else ::new (place) T{std::forward<Args>(args)...}; // an aggregate, on compilers that need braces for it
    }

    bool add_slot() {
        const std::size_t slot = states_.count();
        if (slot == max_slots_) return false;
        if (slot == capacity_) grow_to(slot + detail::smaller(detail::larger(slot, 16), max_slots_ - slot));
        objects_.provide(slot, memory_);
        observer_.on_new_slot(slot);
        states_.add_free_slot();
        lists_.push_free(static_cast<std::uint32_t>(slot));
        return true;
    }

    GENREG_COLD void grow_to(std::size_t capacity) {
        states_.reserve(capacity, memory_);
        lists_.reserve(capacity, memory_);
        capacity_ = capacity;
    }

    /// Leaves room for one more transient, and one for each constructor that is running. Dropping the
    /// released ones first keeps churn within a frame at constant memory.
    GENREG_COLD void make_room_for_transients() {
        std::erase_if(transients_,
                      [&](command made) { return states::identity_of(states_.get(made.slot)) != made.state; });
        const std::size_t needed = transients_.size() + constructing_ + 1;
        if (needed * 2 > transients_.capacity())
            transients_.reserve(detail::larger(needed * 2, transients_.capacity() * 2) + 32);
    }

    template <class Handle> GENREG_INLINE Handle or_full(Handle handle) const {
        if (!handle) [[unlikely]]
            fail_full();
        return handle;
    }
    [[noreturn]] GENREG_COLD void fail_full() const {
        const registry_stats now = stats();
        detail::fail<std::length_error>("the registry is full: all ", max_slots_, " slots are taken (", size(),
                                        " live objects, ", now.waiting, " waiting to be destroyed, ", now.retired,
                                        " slots retired)");
    }

    // -- The rest.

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
    std::size_t identities_ = 0;                     // slots whose identity has not ended
    std::size_t hollow_live_ = 0, hollow_dying_ = 0; // slots without an object: pending or external
    std::size_t last_generations_ = 0;               // slots that retire after their present occupant
    std::size_t constructing_ = 0;                   // constructors that are running
    bool destroying_ = false;                        // a deleter or destructor is running
    bool frames_begun_ = false;
    detail::vector_of<command, allocator> transients_;
    GENREG_MAY_BE_EMPTY std::conditional_t<Traits::fenced, detail::fence_schedule<allocator>, detail::no_fences>
        fences_;
    detail::block_owner<T, allocator> memory_;
    typename threading::template queue<command, allocator> queue_;
    std::size_t max_slots_, capacity_ = 0, retired_ = 0, ignored_collects_ = 0;
};

/// What `leases()` returns. It finds 64 slots' leases at a time, which spares a branch per empty slot.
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
        explicit iterator(const generational_registry& owner) noexcept
            : owner_(&owner), last_(owner.states_.count()), candidates_(owner.states_.without(not_a_lease, 0, last_)) {
            settle();
        }
        value_type operator*() const noexcept { return {owner_->lease_of(slot_, state_), *owner_->objects_.at(slot_)}; }
        iterator& operator++() noexcept {
            candidates_ &= candidates_ - 1;
            settle();
            return *this;
        }
        iterator operator++(int) noexcept { return std::exchange(*this, ++iterator(*this)); }
        bool operator==(const iterator& other) const noexcept { return slot_ == other.slot_; }

    private:
        static constexpr word not_a_lease = states::transient | states::ended | states::hollow;

        GENREG_INLINE void settle() noexcept {
            for (;; candidates_ &= candidates_ - 1) {
                while (candidates_ == 0) [[unlikely]] {
                    base_ += 64;
                    if (base_ >= last_) return static_cast<void>(slot_ = SIZE_MAX);
                    candidates_ = owner_->states_.without(not_a_lease, base_, last_);
                }
                slot_ = base_ + static_cast<unsigned>(std::countr_zero(candidates_));
                state_ = owner_->states_.get(slot_);
                if ((state_ & not_a_lease) == 0) [[likely]]
                    return; // else the loop has released it since
            }
        }
        const generational_registry* owner_ = nullptr;
        std::size_t base_ = 0, last_ = 0, slot_ = SIZE_MAX;
        std::uint64_t candidates_ = 0;
        word state_ = 0;
    };

    explicit lease_range(const generational_registry& owner) noexcept : owner_(&owner) {}
    [[nodiscard]] iterator begin() const noexcept { return iterator(*owner_); }
    [[nodiscard]] iterator end() const noexcept { return {}; }

private:
    const generational_registry* owner_;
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
#undef GENREG_COLD
#undef GENREG_PURE
#undef GENREG_PREFETCH
#undef GENREG_ASSUME
#undef GENREG_MAY_BE_EMPTY
#undef GENREG_HAS_FEATURE
#undef GENREG_POISON
#undef GENREG_UNPOISON

#endif
