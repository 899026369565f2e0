// Where the threads of a concurrent registry take free slots and leave ended ones.
//
// A thread has a lane: a lock, a stack of free slots, and a short list of the slots that it has ended. A
// slot's home is the lane that last handed it out. Its word and its holds change only under that lane's
// lock, and it goes back there when it is freed. So threads that keep to their own objects share no lock,
// and hardly a cache line. Sweeps and growth lock every lane, and then run the single-threaded code.
//
// Locks are taken in the order of the lanes, and the dying list's last.
#ifndef GENREG_DETAIL_LANES_HPP
#define GENREG_DETAIL_LANES_HPP

#include "../generational_registry.hpp"
#include "hints.hpp"
#include "spin_lock.hpp"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <thread>
#include <utility>

namespace genreg::detail {

constexpr std::size_t cache_line = 64;

template <class State, class Allocator> class lanes_of_threads {
    static constexpr std::uint32_t lane_count = 16; // further threads share
    static constexpr std::uint32_t batch = 256;     // slots that change hands under one lock

    struct alignas(cache_line) lane : State {
        lane(const Allocator& allocator, std::size_t place) noexcept
            : State(allocator), index(static_cast<std::uint8_t>(place)) {}
        std::uint32_t replace_top(std::uint32_t link) noexcept {
            ahead = link;
            lead = 0;
            return std::exchange(top, link);
        }
        [[nodiscard]] std::size_t spare() const noexcept { return free_count + (new_end - new_first); }

        spin_lock lock;
        std::uint8_t index;
        bool followed = false;                    // by a sweep; see free_ripe
        std::uint32_t top = 0, free_count = 0;    // a link to the first free slot
        std::uint32_t new_first = 0, new_end = 0; // slots that were never taken
        std::uint32_t ahead = 0, lead = 0;        // a link further down the stack, and how far
        std::uint32_t ended_count = 0;
        slot_index ended[batch / 2];
    };

    /// The core's lists, of which only the dying one is used.
    struct dying_list : slot_lists<Allocator> {
        using slot_lists<Allocator>::slot_lists;
        [[nodiscard]] slot_index* oldest() const noexcept { return this->oldest_; }
        void drop_oldest(std::size_t count) noexcept {
            this->oldest_ += count;
            this->slide_back_when_due();
        }
    };

    /// What a thread may do while it holds its lane's lock. The calls are those of the one lane in the core.
    class access {
    public:
        access(lanes_of_threads& of, lane& own) noexcept : of_(of), own_(own) {}

        State* operator->() const noexcept { return &own_; }
        /// Needs the slot's home to be locked too.
        [[nodiscard]] std::uint32_t& holds(std::size_t slot) const noexcept { return of_.links_[slot]; }

        [[nodiscard]] bool has_free() const noexcept { return own_.top != 0 || own_.new_first != own_.new_end; }
        [[nodiscard]] std::uint32_t next_free() const noexcept { return own_.top != 0 ? own_.top - 1 : own_.new_first; }
        [[nodiscard]] bool has_ready() const noexcept { return has_free(); }
        static void park_all() noexcept {}
        static void unpark_next() noexcept {}
        GENREG_HOT std::uint32_t pop_free() const noexcept { return of_.pop(own_); }
        void push_free(std::uint32_t slot) const noexcept { of_.push(own_, slot); }
        /// The collecting thread has read the free slots' objects, and taking a lock waits for every earlier write.
        /// So the word and the object of a slot some way down the stack are fetched in time.
        GENREG_HOT void prefetch_free(auto for_each_line) const noexcept {
            if (of_.used_.load(std::memory_order_relaxed) == 1) return;
            for (int step = 0; step != 2 && own_.lead < 12 && own_.ahead != 0; ++step, ++own_.lead) {
                for_each_line(own_.ahead - 1, [](const void* line) { prefetch_to_write(line); });
                own_.ahead = of_.links_[own_.ahead - 1];
            }
        }
        GENREG_HOT void push_dying(std::uint32_t slot) const noexcept {
            if (own_.followed && !of_.in_deleter()) [[unlikely]] // a thread that shares the collector's lane
                return detail::out_of_line([&of = of_, slot] { of.hand_in(slot); });
            own_.ended[own_.ended_count] = slot_index{slot};
            if (++own_.ended_count == batch / 2) [[unlikely]]
                detail::out_of_line([&of = of_, &own = own_] { of.hand_in(own); });
        }

    protected:
        lanes_of_threads& of_;
        lane& own_;
    };

public:
    /// Locks every lane.
    class all_locked : public access {
        using access::of_, access::own_;
        std::size_t sum(auto count_of) const noexcept {
            std::size_t total = 0;
            for_each_lane([&](const lane& each) { total += count_of(each); });
            return total;
        }

    public:
        all_locked(lanes_of_threads& of, lane& own) noexcept : access(of, own) {
            of.lanes_[0].lock.lock(); // which also keeps the number of lanes from changing
            for (std::size_t index = 1; index < of.used_; ++index) of.lanes_[index].lock.lock();
        }
        all_locked(const all_locked&) = delete;
        ~all_locked() {
            for (std::size_t index = of_.used_; index-- != 0;) of_.lanes_[index].lock.unlock();
        }

        void for_each_lane(auto visit) const {
            for (std::size_t index = 0, used = of_.used_; index != used; ++index) visit(of_.lanes_[index]);
        }
        /// The dying list, with every lane's ended slots on it.
        dying_list& gather() const noexcept {
            for_each_lane([this](lane& each) { of_.append(each); });
            return of_.dying_;
        }
        void append_dying(auto write) const noexcept { gather().append_dying(write); }
        [[nodiscard]] std::uint64_t close_frame() const noexcept {
            const std::uint64_t position = gather().end_position();
            // From here on, what a sweep's deleters release belongs to the next frame.
            for_each_lane([](lane& each) { each.followed = false; });
            return position;
        }
        [[nodiscard]] std::size_t free_count() const noexcept {
            return sum([](const lane& each) { return each.spare(); });
        }
        [[nodiscard]] std::size_t never_taken() const noexcept {
            return sum([](const lane& each) { return each.new_end - each.new_first; });
        }
        [[nodiscard]] std::size_t dying_count() const noexcept {
            return of_.dying_.dying_count() + sum([](const lane& each) { return each.ended_count; });
        }
        void take_all_free(auto visit) const noexcept {
            for_each_lane([&](lane& each) {
                while (each.top != 0) visit(of_.pop(each));
                for (std::uint32_t slot = each.new_first; slot != each.new_end; ++slot) visit(slot);
            });
        }
        /// The slot's home moves here, unless it was never taken.
        void push_free(std::uint32_t slot) const noexcept {
            if (const lane& home = of_.lanes_[of_.homes_[slot]]; slot >= home.new_first && slot < home.new_end) return;
            of_.homes_[slot] = own_.index;
            of_.push(own_, slot);
        }

        /// Fills this empty lane with half of the richest one's slots. A few are better left where they are, if there
        /// are others to be had, or two lanes would take turns at borrowing them.
        [[nodiscard]] bool borrow(std::size_t unless_as_few_as) const noexcept {
            lane* richest = &own_;
            for_each_lane([&](lane& each) { richest = each.spare() > richest->spare() ? &each : richest; });
            if (richest->spare() <= unless_as_few_as) return false;
            if (richest->free_count == 0) {
                const std::uint32_t count = (richest->new_end - richest->new_first + 1) / 2;
                add_new_slots(std::exchange(richest->new_first, richest->new_first + count), count);
                return true;
            }
            std::uint32_t taken[batch];
            std::size_t count = smaller((richest->free_count + 1) / 2, batch);
            for (std::size_t index = 0; index != count; ++index) taken[index] = of_.pop(*richest);
            while (count != 0) push_free(taken[--count]);
            return true;
        }
        void add_new_slots(std::uint32_t first, std::size_t count) const noexcept {
            own_.new_first = first;
            own_.new_end = first + static_cast<std::uint32_t>(count);
            std::fill_n(&of_.links_[first], count, 0U);
            std::fill_n(&of_.homes_[first], count, own_.index);
        }
    };

    /// Locks this thread's lane and, `WithSlot`, that slot's home.
    template <bool WithSlot> class lane_locked : public access {
        using access::of_, access::own_;

    public:
        GENREG_HOT lane_locked(lanes_of_threads& of, std::uint32_t slot) noexcept
            : access(of, of.own_lane()), slot_(slot) {
            lock();
        }
        lane_locked(const lane_locked&) = delete;
        GENREG_HOT ~lane_locked() { unlock(); }
        GENREG_HOT auto unlocked(auto work) {
            unlock();
            const at_exit again([this]() GENREG_HOT_LAMBDA { lock(); });
            return work();
        }

    private:
        GENREG_HOT void lock() noexcept {
            own_.lock.lock();
            home_ = nullptr;
            if (WithSlot && of_.homes_[slot_] != own_.index) [[unlikely]]
                home_ = detail::out_of_line<lane*>(
                    [&of = of_, &own = own_, slot = slot_] { return of.lock_other_home(own, slot); });
        }
        GENREG_HOT void unlock() const noexcept {
            if (WithSlot && home_ != nullptr) home_->lock.unlock();
            own_.lock.unlock();
        }
        std::uint32_t slot_;
        lane* home_ = nullptr; // if that is another lane
    };

    explicit lanes_of_threads(const Allocator& allocator) noexcept
        : lanes_of_threads(allocator, std::make_index_sequence<lane_count>()) {}

    [[nodiscard]] GENREG_HOT lane_locked<false> enter() noexcept { return {*this, 0}; }
    [[nodiscard]] GENREG_HOT lane_locked<true> enter(std::uint32_t slot) noexcept { return {*this, slot}; }
    [[nodiscard]] all_locked enter_all() noexcept { return {*this, own_lane()}; }

    /// Needs every lane to be locked.
    void reserve(std::size_t capacity, std::size_t count) {
        dying_.reserve(capacity);
        links_.reserve(capacity, count);
        homes_.reserve(capacity, count);
    }

    /// A second thread that collects waits for the first, so deleters never run side by side.
    void with_deleters(auto work) noexcept {
        const std::lock_guard locked(collecting_);
        // Relaxed: a thread only asks whether the collector is itself.
        collector_.store(std::this_thread::get_id(), std::memory_order_relaxed);
        work();
        collector_.store(std::thread::id(), std::memory_order_relaxed);
    }
    [[nodiscard]] bool in_deleter() const noexcept {
        return collector_.load(std::memory_order_relaxed) == std::this_thread::get_id();
    }

    /// A sweep of everything follows its own thread: what that ends goes ahead of what others end later. So it can
    /// finish its own deleters' chains, and still return while other threads go on releasing.
    void free_ripe(auto ripe, auto free_some) noexcept {
        lane& own = own_lane();
        std::uint64_t first = 0, last = 0;
        unsigned long long unusual = 0;
        bool follows = false;
        {
            const all_locked all(*this, own);
            all.for_each_lane([&](const lane& each) { unusual += each.unusual; });
            first = all.gather().start_position();
            last = ripe();
            follows = last == UINT64_MAX;
            if (follows) last = followed_end_ = dying_.end_position();
            own.followed = follows;
        }
        for (bool must_look = unusual != 0; first < last; must_look = true) {
            free_some(static_cast<std::size_t>(last - std::exchange(first, last)), must_look);
            if (!follows) return;
            with_dying_list(own, [&] {
                append(own);
                last = followed_end_;
            });
        }
        if (follows) with_dying_list(own, [&] { own.followed = false; });
    }
    /// As slot_lists::free_oldest. It works in batches, and `vacate` runs with no lock held.
    void free_oldest(std::size_t count, auto prefetch, auto vacate) noexcept {
        lane& own = own_lane();
        for (std::size_t size = 0; count != 0; count -= size) {
            slot_index oldest[batch];
            size = smaller(count, batch);
            with_dying_list(own, [&] { std::copy_n(dying_.oldest(), size, oldest); });
            for (std::size_t index = 0; index != size; ++index) prefetch(std::uint32_t(oldest[index]));
            std::size_t freed = 0;
            for (std::size_t index = 0; index != size; ++index)
                if (vacate(std::uint32_t(oldest[index]))) oldest[freed++] = oldest[index];
            send_home(own, oldest, freed, size);
        }
    }
    void free_oldest(std::size_t count) noexcept {
        free_oldest(count, [](std::uint32_t /*slot*/) {}, [](std::uint32_t /*slot*/) { return true; });
    }

private:
    template <std::size_t... Index>
    lanes_of_threads(const Allocator& allocator, std::index_sequence<Index...> /*all*/) noexcept
        : links_(allocator), homes_(allocator), lanes_{{allocator, Index}...}, dying_(allocator) {}

    /// A thread is known by its id, which is the same in every module, and needs no thread-local storage.
    GENREG_HOT lane& own_lane() noexcept {
        const std::thread::id self = std::this_thread::get_id();
        // Acquire: pairs with the store in claim_lane, after which an owner never changes.
        for (std::size_t index = 0, used = used_.load(std::memory_order_acquire); index != used; ++index)
            if (owners_[index] == self) return lanes_[index];
        return detail::out_of_line<lane&>([this, self]() -> lane& { return claim_lane(self); });
    }
    lane& claim_lane(std::thread::id self) noexcept {
        if (used_ != lane_count) {
            const std::lock_guard locked(lanes_[0].lock);
            if (const std::size_t index = used_; index != lane_count) {
                owners_[index] = self;
                used_.store(index + 1, std::memory_order_release);
                return lanes_[index];
            }
        }
        return lanes_[std::hash<std::thread::id>()(self) % lane_count];
    }

    /// Homes move only with every lane locked, so any one lock keeps them still. Gives null for `own`.
    lane* lock_other_home(lane& own, std::uint32_t slot) noexcept {
        for (lane* home = nullptr; (home = &lanes_[homes_[slot]]) != &own; home->lock.unlock()) {
            if (home->index > own.index) return home->lock.lock(), home;
            if (home->lock.try_lock()) return home;
            own.lock.unlock(); // to take the two in order
            home->lock.lock();
            own.lock.lock();
            if (homes_[slot] == home->index) return home;
        }
        return nullptr;
    }

    void push(lane& onto, std::uint32_t slot) noexcept {
        links_[slot] = onto.replace_top(slot + 1);
        ++onto.free_count;
    }
    GENREG_HOT std::uint32_t pop(lane& from) noexcept {
        if (from.top == 0) return from.new_first++;
        const std::uint32_t slot = from.top - 1;
        from.top = std::exchange(links_[slot], 0U);
        --from.free_count;
        if (from.lead != 0) --from.lead;
        else from.ahead = from.top;
        return slot;
    }

    void with_dying_list(lane& own, auto work) noexcept {
        const std::lock_guard first(own.lock);
        const std::lock_guard second(dying_lock_);
        work();
    }
    void hand_in(lane& own) noexcept {
        const std::lock_guard locked(dying_lock_);
        append(own);
    }
    void hand_in(std::uint32_t slot) noexcept {
        const std::lock_guard locked(dying_lock_);
        dying_.push_dying(slot);
    }
    void append(lane& from) noexcept {
        const std::size_t count = std::exchange(from.ended_count, 0U);
        if (count == 0) return;
        dying_.append_dying([&](slot_index* first) { return std::copy_n(from.ended, count, first); });
        if (!from.followed) return;
        slot_index* const last = dying_.oldest() + dying_.dying_count();
        std::rotate(dying_.oldest() + (followed_end_ - dying_.start_position()), last - count, last);
        followed_end_ += count;
    }

    /// Frees `count` slots, and takes the `passed` oldest off the dying list. It first strings together those of
    /// each home, so that another thread's lock is held for only a moment.
    void send_home(lane& own, const slot_index* freed, std::size_t count, std::size_t passed) noexcept {
        struct {
            std::uint32_t top = 0, bottom = 0, count = 0;
        } chains[lane_count];
        const auto splice = [&](lane& onto) {
            auto& chain = chains[onto.index];
            if (chain.count == 0) return;
            links_[chain.bottom] = onto.replace_top(chain.top);
            onto.free_count += std::exchange(chain.count, 0U);
        };
        {
            const std::lock_guard locked(own.lock);
            for (std::size_t index = 0; index != count;) {
                const std::uint8_t home = homes_[std::uint32_t(freed[index])];
                auto chain = chains[home]; // in registers, for a run of slots with one home
                if (chain.count == 0) chain.bottom = std::uint32_t(freed[index]);
                for (; index != count && homes_[std::uint32_t(freed[index])] == home; ++index, ++chain.count)
                    links_[std::uint32_t(freed[index])] = std::exchange(chain.top, std::uint32_t(freed[index]) + 1);
                chains[home] = chain;
            }
            splice(own);
            const std::lock_guard second(dying_lock_);
            dying_.drop_oldest(passed);
        }
        for (std::size_t index = 0, used = used_; index != used; ++index) {
            if (chains[index].count == 0) continue;
            const std::lock_guard locked(lanes_[index].lock);
            splice(lanes_[index]);
        }
    }

    alignas(cache_line) std::atomic<std::size_t> used_{0};
    buffer<std::uint32_t, Allocator> links_; // a taken slot's holds; a free one's next, plus 1
    buffer<std::uint8_t, Allocator> homes_;
    std::thread::id owners_[lane_count];
    lane lanes_[lane_count];

    spin_lock dying_lock_; // with a lane's; whoever has them all does not need it
    dying_list dying_;
    std::uint64_t followed_end_ = 0;

    alignas(cache_line) std::mutex collecting_;
    std::atomic<std::thread::id> collector_{};
};

} // namespace genreg::detail

#endif
