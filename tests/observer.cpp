#include "support/fixture.hpp"

#include <genreg/diagnostics.hpp>

namespace {

struct listener : genreg::no_observer {
    void on_made(genreg::lease<int> made, const int& value) { note("made " + std::to_string(value), made); }
    void on_ended(genreg::lease<int> ended, genreg::ended_by cause, genreg::call_site site) {
        note("ended by " + std::to_string(static_cast<int>(cause)) + " at " + std::to_string(site.line), ended);
    }
    void on_destroyed(genreg::lease<int> dead, const int& value) { note("destroyed " + std::to_string(value), dead); }
    void on_rejected(auto handle, status why, const char* call, genreg::call_site /*site*/) {
        note(call + (" gave " + std::string(to_string(why))), handle);
    }
    void on_frame(std::uint64_t id) { heard.push_back("frame " + std::to_string(id)); }

    void note(const std::string& what, auto handle) { heard.push_back(std::to_string(handle.slot()) + ": " + what); }
    names heard;
};
struct listening : genreg::default_traits {
    using observer = listener;
};

} // namespace

// An int has nothing to destroy, and the bulk path for that must not skip an event.
TEMPLATE_TEST_CASE("an observer hears every event in order, alone or beside diagnostics", "",
                   (genreg::generational_registry<int, listening>),
                   (genreg::concurrent_registry<int, genreg::no_deleter, listening>),
                   (genreg::fenced_registry<int, genreg::no_deleter, genreg::diagnosed<listening>>)) {
    TestType numbers;
    const auto kept = numbers.acquire(10), pending = numbers.acquire_pending();
    const auto transient = numbers.create(30);
    numbers.emplace(pending, 20);
    numbers.release(kept, {"", 7});
    settle(numbers);
    numbers.defer_release(pending);
    numbers.drain();
    settle(numbers);
    static_cast<void>(numbers.resolve(kept));
    numbers.release(kept);
    numbers.begin_epoch();
    CHECK(numbers.status(transient) == status::wrong_epoch);
    numbers.begin_frame(4);
    CHECK(std::as_const(numbers).observer().heard ==
          names{"0: made 10", "2: made 30", "1: made 20", "0: ended by 0 at 7", "0: destroyed 10", "1: ended by 2 at 0",
                "1: destroyed 20", "0: resolve gave released", "0: release gave released", "2: ended by 5 at 0",
                "2: destroyed 30", "frame 0", "frame 4"});
}
