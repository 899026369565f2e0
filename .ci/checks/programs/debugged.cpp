// Values for the GDB printers to show.
#include <genreg/concurrent.hpp>

namespace {
void stop_here() {}
struct own_layout : genreg::handle_layout<16, 12, 4> {};
} // namespace

int main() {
    genreg::concurrent_registry<int> shared({.epoch = 3U});
    genreg::generational_registry<int> numbers({.epoch = 5U});
    shared.release(shared.acquire(1));
    shared.begin_frame(9);
    const auto held = shared.pin(shared.acquire(8));
    [[maybe_unused]] const auto derived = genreg::lease<int, own_layout>::from_parts(300, 2, 3);
    numbers.begin_frame(41);
    [[maybe_unused]] const auto transient = numbers.create(7);
    const auto kept = numbers.acquire(42);
    [[maybe_unused]] const auto view = numbers.import(kept);
    [[maybe_unused]] const auto narrow = genreg::lease<int, genreg::handle_layout<16, 16, 0>>::from_parts(300, 2, 0);
    const genreg::lease<int> null;
    [[maybe_unused]] const auto found = numbers.resolve(kept), refused = numbers.resolve(null);
    stop_here();
}
