// The three ways to release: through the queue, at once, and behind a fence.
#include "support/contenders.hpp"
#include "support/harness.hpp"

#include <numeric>

namespace bench {
namespace {

/// A full pool from which each round releases another random part.
template <class Map> class turning_pool {
public:
    turning_pool(cell shape, std::size_t capacity) : map(capacity), shape_(shape), random_(shape.live) {
        for (std::size_t index = 0; index != shape.live; ++index) good_.push_back(map.acquire(1U));
        for (auto& handle : good_) {
            stale_.push_back(handle);
            map.release(handle);
            if constexpr (requires { map.collect_all(); }) map.collect_all();
            handle = map.acquire(1U);
        }
    }

    /// Picks `count` handles, stale ones among them, and returns how many are good.
    std::size_t pick(std::size_t count) {
        picked.clear();
        emptied_.clear();
        for (std::size_t index = 0; index != count; ++index) {
            std::swap(good_[index], good_[index + random_() % (good_.size() - index)]);
            const bool is_stale = shape_.draw_stale(random_);
            picked.push_back(is_stale ? stale_[random_() % stale_.size()] : good_[index]);
            if (!is_stale) emptied_.push_back(index);
        }
        return emptied_.size();
    }
    void refill() {
        for (const std::size_t index : emptied_) good_[index] = map.acquire(1U);
    }

    Map map;
    std::vector<typename Map::handle> picked;

private:
    cell shape_;
    std::mt19937_64 random_;
    std::vector<typename Map::handle> good_, stale_;
    std::vector<std::size_t> emptied_;
};

template <class Map, class Object> auto drain(cell shape) {
    return [shape](stopwatch& watch) {
        turning_pool<Map> pool(shape, shape.live);
        while (watch.wants_more(mebi / 2)) {
            const std::size_t good = pool.pick(shape.live / 2);
            for (const auto handle : pool.picked) pool.map.defer_release(handle);
            destroyed_sum = 0;
            expect(watch.time(pool.picked.size(), [&map = pool.map] { return map.drain(); }) == good,
                   "a drain's count");
            expect(!Object::has_destructor || destroyed_sum >= good, "a drain's destructors");
            pool.refill();
        }
    };
}

/// Each frame releases a quarter of the pool, and collects what was released two frames before.
template <class Map> auto fenced(cell shape) {
    return [shape](stopwatch& watch) {
        turning_pool<Map> pool(shape, shape.live * 2);
        std::vector<std::size_t> good{0, 0};
        const auto run_frame = [&](stopwatch& into) {
            const std::uint64_t frame = good.size() + 1;
            good.push_back(pool.pick(shape.live / 4));
            const std::size_t collected =
                into.time(pool.picked.size(), [&map = pool.map, &picked = pool.picked, frame] {
                    map.begin_fenced_frame(frame);
                    for (const auto handle : picked) map.release_after_fence(handle);
                    return map.collect(frame - 2);
                });
            expect(collected == good[good.size() - 3], "a collect's count");
            pool.refill();
        };
        stopwatch untimed;
        for (int frame = 0; frame != 6; ++frame) run_frame(untimed); // until both sides' lists stop touching new memory
        while (watch.wants_more(mebi / 2)) run_frame(watch);
    };
}

/// Releases a random handle and, unless that was stale, acquires a replacement.
template <class Map> auto churn(cell shape) {
    return [shape](stopwatch& watch) {
        Map map(shape.live);
        std::vector<typename Map::handle> handles(shape.live * 2); // the good ones, then the stale ones
        for (std::size_t index = 0; index != shape.live; ++index) {
            handles[shape.live + index] = map.acquire(1U);
            map.release(handles[shape.live + index]);
            handles[index] = map.acquire(1U);
        }
        std::mt19937_64 random(shape.live);
        std::vector<std::uint32_t> picks;
        std::size_t good = 0;
        while (picks.size() != std::max(stream_length, shape.live / 2)) {
            const bool is_stale = shape.draw_stale(random);
            picks.push_back(static_cast<std::uint32_t>(random() % shape.live + (is_stale ? shape.live : 0)));
            good += is_stale ? 0 : 1;
        }
        while (watch.wants_more(mebi)) {
            const std::size_t replaced = watch.time(picks.size(), [&map, &picks, held = handles.data()] {
                std::size_t count = 0;
                for (const std::uint32_t pick : picks) {
                    if (!map.release(held[pick])) continue;
                    held[pick] = map.acquire(pick);
                    ++count;
                }
                return count;
            });
            expect(replaced == good, "the count of replaced objects");
        }
    };
}

} // namespace

void add_release() {
    for_each_cell([]<class Object>(std::type_identity<Object>, cell shape, const std::string& name) {
        const std::string objects = Object::has_destructor ? ", with a deleter" : ", nothing to destroy";
        const auto add_drain = [&]<class Map>(std::type_identity<Map>, const char* contender) {
            add("drain" + objects, name, contender, drain<Map, Object>(shape));
        };
        const auto add_fenced = [&]<class Map>(std::type_identity<Map>, const char* contender) {
            add("fenced release + collect" + objects, name, contender, fenced<Map>(shape));
        };
        const auto add_unfenced = [&]<class Map>(std::type_identity<Map> map, const char* contender) {
            add_drain(map, contender);
            add("release + acquire", name, contender, churn<Map>(shape));
        };
        add_unfenced(std::type_identity<reserved_genreg<Object>>{}, "genreg");
        for_each_checked_peer<Object>(add_unfenced);
        for_each_prefetching_peer<Object>(add_drain);

        add_fenced(std::type_identity<genreg_map<genreg::fenced_registry<Object>>>{}, "genreg");
        add_fenced(std::type_identity<flat_slot_map<Object>>{}, "flat map");
        for_each_prefetching_peer<Object>(add_fenced);
    });
}

} // namespace bench
