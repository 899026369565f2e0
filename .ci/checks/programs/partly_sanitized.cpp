// Compiled twice: with AddressSanitizer, which destroys and reads, and without, which makes objects in the same slots.
#include <genreg/concurrent.hpp>

using plain_registry = genreg::generational_registry<double>;
using shared_registry = genreg::concurrent_registry<double>;
genreg::lease<double> acquire_elsewhere(plain_registry& numbers);
genreg::lease<double> emplace_elsewhere(shared_registry& numbers);
void shrink_elsewhere(plain_registry& numbers);

#ifndef SANITIZED

genreg::lease<double> acquire_elsewhere(plain_registry& numbers) { return numbers.acquire(2.0); }
genreg::lease<double> emplace_elsewhere(shared_registry& numbers) {
    const auto made = numbers.acquire_pending();
    numbers.emplace(made, 3.0);
    return made;
}
void shrink_elsewhere(plain_registry& numbers) { numbers.shrink_to_fit(); }

#else

int main(int argc, char** /*argv*/) {
    plain_registry plain;
    shared_registry shared;
    plain.release(plain.acquire(1.0));
    shared.release(shared.acquire(1.0));
    shared.collect_all();
    const auto made = acquire_elsewhere(plain);
    const double* const kept = plain.resolve(made).get();
    plain.release(plain.acquire(1.0));
    shrink_elsewhere(plain);
    plain.release(plain.acquire(1.0));
    if (argc > 1) plain.release(made);
    return *kept + *shared.resolve(emplace_elsewhere(shared)) == 5.0 ? 0 : 1;
}

#endif
