// A frame of recycled targets: each is asked for by description, written, and released a few passes later.
#include "support/contenders.hpp"
#include "support/harness.hpp"

#include <genreg/transient_pool.hpp>

#include <algorithm>
#include <bit>
#include <deque>
#include <unordered_map>

namespace bench {
namespace {

using image = owning_object<64>;
using genreg::reuse;

struct description {
    std::uint32_t width, height, format, usage;
    bool operator==(const description&) const = default;
};
struct description_hash {
    std::size_t operator()(const description& of) const noexcept {
        const std::uint64_t size = std::uint64_t{of.width} << 32 | of.height,
                            kind = std::uint64_t{of.format} << 32 | of.usage;
        const std::uint64_t mixed = (size * 0x9e3779b97f4a7c15 ^ kind) * 0xbf58476d1ce4e5b9;
        return static_cast<std::size_t>(mixed ^ mixed >> 32);
    }
};

template <reuse When> class genreg_targets {
public:
    explicit genreg_targets(std::size_t count) : images_({.reserve = count * 4}) {}
    auto create(const description& wanted) {
        return pool_.create(wanted, [this](const description& of) { return ++made, image(of.width); });
    }
    const image& at(genreg::frame_handle<image> handle) { return *images_.resolve(handle); }
    void release(genreg::frame_handle<image> handle) { pool_.release(handle); }
    void begin_frame(std::uint64_t id) { images_.begin_frame(id), images_.collect(id - 2); }
    std::size_t made = 0;

private:
    genreg::fenced_registry<image> images_;
    genreg::transient_pool<genreg::fenced_registry<image>, description, description_hash> pool_{images_, When};
};

template <class Value> struct standard_table : std::unordered_map<description, Value, description_hash> {
    explicit standard_table(std::size_t count) { this->reserve(count); }
};

/// Open addressing, at most half full, as an engine's own hash map would be.
template <class Value> class open_table {
public:
    explicit open_table(std::size_t count) : entries_(std::bit_ceil(count * 2)), mask_(entries_.size() - 1) {}
    Value& operator[](const description& key) {
        for (std::size_t index = description_hash()(key);; ++index) {
            auto& [known, value] = entries_[index & mask_];
            if (known == key) return value;
            if (known.width == 0) return known = key, value;
        }
    }

private:
    std::vector<std::pair<description, Value>> entries_;
    std::size_t mask_;
};

/// What an engine would write: idle objects by description, looked up at create and at release, in front of
/// the flat map. It never ages an object out, and knows nothing of pins.
template <reuse When, template <class> class Table> class cached_targets {
    struct target {
        image object;
        description of;
    };
    struct reference {
        explicit reference(std::uint64_t from) : to(std::bit_cast<target*>(static_cast<std::uintptr_t>(from))) {}
        target* to;
    };
    using handle = typename flat_slot_map<reference>::frame_handle;

public:
    explicit cached_targets(std::size_t count) : map_(count), idle_(count / 8 + 1) {}
    handle create(const description& wanted) {
        std::vector<target*>& idle = idle_[wanted];
        if (idle.empty()) idle.push_back(&all_.emplace_back(target{image(wanted.width), wanted})), ++made;
        target* const taken = idle.back();
        idle.pop_back();
        return map_.create(std::bit_cast<std::uintptr_t>(taken));
    }
    const image& at(handle named) { return map_.resolve(named)->to->object; }
    void release(handle named) {
        const reference* const found = map_.resolve(named);
        if (found == nullptr) return;
        if (When == reuse::in_queue_order) idle_[found->to->of].push_back(found->to);
        else in_flight_[frame_ % 2].push_back(found->to);
        map_.release(named.named);
    }
    void begin_frame(std::uint64_t id) {
        map_.begin_frame(frame_ = id);
        for (target* const each : in_flight_[id % 2]) idle_[each->of].push_back(each);
        in_flight_[id % 2].clear();
    }
    std::size_t made = 0;

private:
    flat_slot_map<reference> map_;
    Table<std::vector<target*>> idle_;
    std::deque<target> all_;
    std::vector<target*> in_flight_[2];
    std::uint64_t frame_ = 0;
};

/// With `orders` above 1, the frames take turns at that many orders of the same passes.
template <class Targets> auto frames(std::size_t count, std::size_t orders, std::size_t* made) {
    return [=](stopwatch& watch) {
        std::mt19937_64 random(count);
        std::vector<std::vector<description>> passes(1);
        std::uint64_t expected = 0;
        while (passes[0].size() != count) {
            const auto kind = static_cast<std::uint32_t>(random() % (count / 8));
            expected += passes[0].emplace_back(description{64 + kind / 4 * 16, 1080, 37 + kind % 4, 7}).width;
        }
        while (passes.size() != orders)
            passes.push_back(passes[0]), std::shuffle(passes.back().begin(), passes.back().end(), random);

        Targets targets(count);
        std::vector<decltype(targets.create({}))> handles(count);
        std::uint64_t frame = 2;
        const auto run_frame = [&, first = handles.data()] {
            targets.begin_frame(++frame);
            const description* const wanted = passes[frame % orders].data();
            const std::size_t window = count / 8;
            std::uint64_t sum = 0;
            for (std::size_t pass = 0; pass != count; ++pass) {
                first[pass] = targets.create(wanted[pass]);
                sum += targets.at(first[pass]).value();
                if (pass >= window) targets.release(first[pass - window]);
            }
            for (std::size_t pass = count - window; pass != count; ++pass) targets.release(first[pass]);
            return sum;
        };
        for (std::size_t warm = 0; warm != 8; ++warm) run_frame();
        const std::size_t batch = 8192 / count + 1;
        while (watch.wants_more(2 * mebi)) {
            const std::uint64_t sum = watch.time(count * batch, [&] {
                std::uint64_t total = 0;
                for (std::size_t left = batch; left != 0; --left) total += run_frame();
                return total;
            });
            expect(sum == expected * batch, "the targets' widths");
        }
        if (*made == 0) *made = targets.made;
        expect(targets.made == *made, "that every contender makes as many objects");
    };
}

template <reuse When> void add_mode(const std::string& workload, std::size_t orders) {
    static std::deque<std::size_t> made;
    for (const std::size_t count : chosen().other_inputs ? std::array<std::size_t, 3>{24, 1100, 20000}
                                                         : std::array<std::size_t, 3>{50, 400, 4000}) {
        const std::string name = count_name(count) + " targets";
        std::size_t* const shared = &made.emplace_back();
        add(workload, name, "genreg", frames<genreg_targets<When>>(count, orders, shared));
        add(workload, name, "unordered_map + flat map",
            frames<cached_targets<When, standard_table>>(count, orders, shared));
        add(workload, name, "open addressing + flat map",
            frames<cached_targets<When, open_table>>(count, orders, shared));
    }
}

} // namespace

void add_recycling() {
    add_mode<reuse::in_queue_order>("recycled frame, in_queue_order", 1);
    add_mode<reuse::after_fence>("recycled frame, after_fence", 1);
    add_mode<reuse::in_queue_order>("recycled frame, passes reordered", 4);
}

} // namespace bench
