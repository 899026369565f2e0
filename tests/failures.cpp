// Every allocation and every constructor of one busy script fails in turn.
#include "support/catch.hpp"
#include "support/counting_allocator.hpp"

#include <vector>

namespace {

struct constructions {
    std::size_t calls = 0, failing_call = SIZE_MAX;
    int alive = 0;
};

struct fragile {
    explicit fragile(constructions& into) : counts(&into) {
        if (counts->calls++ == counts->failing_call) throw std::bad_alloc();
        ++counts->alive;
    }
    fragile(const fragile&) = delete;
    fragile& operator=(const fragile&) = delete;
    ~fragile() { --counts->alive; }
    constructions* counts;
    char to_fill_several_pages[500]{};
};

template <class Kind> class script {
public:
    script(allocations& memory, constructions& objects)
        : objects_(objects), registry_({.reserve = 3, .allocator = &memory}) {}

    /// Returns every handle that it made.
    std::string run(fragile& external) {
        for (std::size_t frame = 1; frame != 12; ++frame) {
            for (int index = 0; index != 5; ++index) {
                attempt([&] { leases_.push_back(registry_.acquire(objects_)); });
                attempt([&] { transients_.push_back(registry_.create(objects_)); });
            }
            attempt([&] { transients_.push_back(registry_.import_external(external)); });
            attempt([&] { leases_.push_back(registry_.acquire_pending()); });
            attempt([&] { registry_.emplace(leases_.back(), objects_); });
            if constexpr (Kind::is_fenced) attempt([&] { return registry_.pin(leases_.back()).status(); });
            attempt([&] { registry_.defer_release(leases_[frame * 2]); });
            registry_.release(leases_[frame * 2 + 1]);
            attempt([&] { registry_.begin_frame(frame); });
            if (frame == 10) settle(registry_), registry_.shrink_to_fit();
            if (frame == 7) attempt([&] { registry_.reserve(200); });
        }
        std::string made;
        for (const auto handle : leases_)
            made += std::to_string(handle.slot()) + '.' + std::to_string(handle.generation()) + ' ';
        return made;
    }

private:
    [[nodiscard]] std::vector<std::uint64_t> meanings() const {
        std::vector<std::uint64_t> all{registry_.size(), registry_.frame(), registry_.stats().queued,
                                       registry_.stats().occupied};
        for (const auto handle : leases_) all.push_back(static_cast<std::uint64_t>(registry_.status(handle)));
        for (const auto handle : transients_) all.push_back(static_cast<std::uint64_t>(registry_.status(handle)));
        return all;
    }

    /// A call that throws must have changed nothing, and must work the second time.
    void attempt(auto call) {
        const auto before = meanings();
        try {
            call();
        } catch (const std::bad_alloc&) {
            CHECK(meanings() == before);
            call();
        }
    }

    constructions& objects_;
    typename Kind::template registry<fragile, counting_traits> registry_;
    std::vector<genreg::lease<fragile>> leases_;
    std::vector<genreg::frame_handle<fragile>> transients_;
};

template <class Kind> std::string run_script(allocations& memory, constructions& objects) {
    constructions outside;
    fragile external(outside);
    std::string made = "the registry's constructor threw";
    try {
        made = script<Kind>(memory, objects).run(external);
    } catch (const std::bad_alloc&) {
        CHECK(objects.calls == 0);
    }
    CHECK(memory.bytes == 0);
    CHECK(objects.alive == 0);
    return made;
}

} // namespace

TEMPLATE_TEST_CASE("whichever allocation or constructor fails, nothing leaks and no handle changes meaning", "", plain,
                   fenced, concurrent) {
    allocations all_memory;
    constructions all_objects;
    const std::string undisturbed = run_script<TestType>(all_memory, all_objects);
    REQUIRE(all_memory.calls > 12);

    for (std::size_t call = 0; call != all_memory.calls + all_objects.calls; ++call) {
        CAPTURE(call);
        allocations memory{.failing_call = call};
        constructions objects{.failing_call = call - all_memory.calls};
        const std::string made = run_script<TestType>(memory, objects);
        if (objects.calls != 0) CHECK(made == undisturbed);
    }
}
