// The workloads that every version can run, for bench/against.
#include "support/harness.hpp"

namespace bench {

const runs& add_version(const std::string& name, bool other_inputs) {
    chosen().version = name;
    chosen().other_inputs = other_inputs;
    add_lives();
    add_release();
    add_resolve();
    add_unoptimised_resolve();
    add_frame();
    add_iteration();
    add_threads();
    add_operations();
    return added();
}

} // namespace bench
