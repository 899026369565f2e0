// Every public operation, on every kind of registry, without peers. One registry's life gives each its time.
#include "support/harness.hpp"

#include <genreg/concurrent.hpp>
#include <genreg/diagnostics.hpp>
#include <genreg/unique_lease.hpp>

#include <algorithm>

namespace bench {
namespace {

template <class Registry> class life {
public:
    life(std::size_t count, bool reserved, named_stopwatches& watches)
        : count_(count), registry_({.reserve = reserved ? count : 0}), watches_(watches), leases_(count),
          handles_(count) {}

    void run() {
        each("acquire", [&](std::size_t index) { return leases_[index] = registry_.acquire(index); });
        shuffle(leases_);
        each("resolve", [&](std::size_t index) { return registry_.resolve(leases_[index])->value() < count_; });
        each("import", [&](std::size_t index) { return handles_[index] = registry_.import(leases_[index]); });
        each("resolve view", [&](std::size_t index) { return registry_.resolve(handles_[index])->value() < count_; });
        whole("resolve_each", [&] {
            std::size_t seen = 0;
            registry_.resolve_each(leases_,
                                   [&](auto, const auto& object) { seen += object.value() < count_ ? 1U : 0U; });
            return seen;
        });
        whole("leases()", [&] {
            std::size_t seen = 0;
            for (const auto [lease, object] : registry_.leases()) seen += object.value() < count_ ? 1U : 0U;
            return seen;
        });
        if constexpr (requires { registry_.pin({}); })
            each("pin", [&](std::size_t index) { return registry_.pin(leases_[index]); });
        each("release", [&](std::size_t index) { return registry_.release(leases_[index]); });
        if constexpr (fenced) {
            next_frame();
            next_frame();
            whole("collect", [&] { return registry_.collect(registry_.frame() - 1); });
        }
        each("rejected resolve", [&](std::size_t index) {
            return registry_.resolve(leases_[index]).status() == genreg::resolve_status::released;
        });

        each("acquire_pending", [&](std::size_t index) { return leases_[index] = registry_.acquire_pending(); });
        each("emplace", [&](std::size_t index) { return registry_.emplace(leases_[index], index); });
        each("defer_release", [&](std::size_t index) { return registry_.defer_release(leases_[index]), true; });
        whole("drain", [&] { return registry_.drain().released; });
        if constexpr (fenced) whole("collect_all", [&] { return registry_.collect_all(); });

        each("create", [&](std::size_t index) { return registry_.create(index); });
        whole("begin_frame", [&] { return next_frame(); });
        settle();
        typename Registry::value_type external(0U);
        each("import_external", [&](std::size_t /*index*/) { return registry_.import_external(external); });
        next_frame();

        refill();
        each("unique_lease",
             [&](std::size_t index) { return static_cast<bool>(genreg::unique_lease(registry_, leases_[index])); });
        settle();
        if constexpr (requires { registry_.shrink_to_fit(); }) { // bench/against also builds this with older versions
            whole("shrink_to_fit", [&] { return registry_.shrink_to_fit(), count_; });
            whole("reserve", [&] { return registry_.reserve(count_), count_; });
        }
        refill();
        whole("clear", [&] { return registry_.clear(), count_ - registry_.size(); });
        refill();
        whole("begin_epoch", [&] { return registry_.begin_epoch(), count_ - registry_.size(); });
    }

    /// A pause that the system causes counts too, so this is an upper bound.
    void time_slowest_acquire() {
        std::chrono::nanoseconds slowest{};
        for (auto before = std::chrono::steady_clock::now(); registry_.size() != count_;) {
            static_cast<void>(registry_.acquire(0U));
            const auto now = std::chrono::steady_clock::now();
            slowest = std::max(slowest, now - std::exchange(before, now));
        }
        watches_("slowest acquire").record(1, slowest);
    }

private:
    static constexpr bool fenced = requires(Registry& registry) { registry.collect_all(); };

    void whole(const char* name, auto work) { expect(watches_(name).time(count_, work) == count_, name); }
    void each(const char* name, auto work) {
        whole(name, [&, count = count_] {
            std::size_t worked = 0;
            for (std::size_t index = 0; index != count; ++index) worked += work(index) ? 1U : 0U;
            return worked;
        });
    }
    std::size_t next_frame() { return registry_.begin_frame(registry_.frame() + 1).expired; }
    void settle() {
        if constexpr (fenced) registry_.collect_all();
    }
    void refill() {
        settle();
        for (auto& lease : leases_) lease = registry_.acquire(0U);
    }
    static void shuffle(auto& handles) { std::shuffle(handles.begin(), handles.end(), std::mt19937_64(1)); }

    std::size_t count_;
    Registry registry_;
    named_stopwatches& watches_;
    std::vector<typename Registry::lease_type> leases_;
    std::vector<typename Registry::frame_handle_type> handles_;
};

template <class Registry>
void add_life(const std::string& workload, const std::string& column, std::size_t count, bool reserved) {
    add_several(workload, column, [=](named_stopwatches& watches) {
        for (std::size_t done = 0; done == 0 || (!chosen().check_only && done < mebi / 4); done += count) {
            life<Registry>(count, reserved, watches).run();
            if (!reserved) life<Registry>(count, reserved, watches).time_slowest_acquire();
        }
    });
}

template <class Registry> void add_sizes(const std::string& kind, const char* layout) {
    const std::string workload = kind + ", " + layout + ", " + Registry::value_type::name();
    for (const std::size_t count : {std::size_t{256}, 16 * kibi, mebi, 10 * mebi}) {
        if (chosen().check_only && count != 256) continue;
        add_life<Registry>(workload, "(" + count_name(count) + ")", count, true);
        add_life<Registry>(workload, "(" + count_name(count) + " grown)", count, false);
    }
}

struct narrow_traits : genreg::default_traits {
    using layout = genreg::handle_layout<24, 8, 0>; // 4 bytes, with room for 10 Mi objects
};

template <class Object, class Traits> void add_kinds(const char* layout) {
    add_sizes<genreg::generational_registry<Object, Traits>>("plain", layout);
    add_sizes<genreg::fenced_registry<Object, genreg::no_deleter, Traits>>("fenced", layout);
    add_sizes<genreg::concurrent_registry<Object, genreg::no_deleter, Traits>>("concurrent", layout);
}

template <class Object> void add_layouts() {
    add_kinds<Object, genreg::default_traits>("default layout");
    add_kinds<Object, narrow_traits>("4-byte layout");
}

} // namespace

void add_operations() {
    using object = owning_object<64>;
    const char* const workload = "every operation, 16 Ki objects";
    const std::size_t count = chosen().check_only ? 256 : 16 * kibi;
    add_life<genreg::generational_registry<object>>(workload, "(plain)", count, true);
    add_life<genreg::fenced_registry<object>>(workload, "(fenced)", count, true);
    add_life<genreg::concurrent_registry<object>>(workload, "(concurrent)", count, true);
    add_life<genreg::generational_registry<object, genreg::diagnosed<>>>(workload, "(plain, diagnosed)", count, true);
}

void add_grid() {
    add_layouts<owning_object<8>>();
    add_layouts<owning_object<64>>();
    add_layouts<owning_object<256>>();
}

} // namespace bench
