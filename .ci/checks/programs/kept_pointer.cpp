// Reads through a pointer after its object has ended in the way that the argument names.
#include <genreg/generational_registry.hpp>

int main(int /*argc*/, char** argv) {
    const std::string_view way = argv[1];
    genreg::generational_registry<double> plain;
    genreg::fenced_registry<double> fenced;
    const auto handle = plain.create(1.0);
    const auto waiting = fenced.acquire(1.0);
    const double* const kept =
        way == "collect" || way == "nothing" ? fenced.resolve(waiting).get() : plain.resolve(handle).get();

    fenced.release(waiting);
    if (way == "collect") fenced.collect_all();
    if (way == "release") plain.release(handle);
    if (way == "begin_frame") plain.begin_frame();
    if (way == "begin_epoch") plain.begin_epoch();
    return *kept > 0 ? 0 : 1;
}
