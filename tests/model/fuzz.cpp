// The model test as a libFuzzer target; .ci/fuzz builds and runs it.
#include "driver.hpp"
#include "layer.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
    if (!model::agrees_on_any_registry({bytes, size})) std::abort();
    if (model::fault_in_any_layer({bytes, size}) != nullptr) std::abort();
    return 0;
}
