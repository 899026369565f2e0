// The model test as a libFuzzer target; tests/tools/fuzz builds and runs it.
#include "driver.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
    if (!model::agrees_on_any_registry({bytes, size})) std::abort();
    return 0;
}
