#include "../support/catch.hpp"
#include "driver.hpp"

#include <random>

TEST_CASE("seeded random programs do the same on every registry as on the reference", "[model]") {
    unsigned agreed = 0;
    for (unsigned seed = 0; seed != 2048; ++seed) {
        std::mt19937 random(seed);
        std::vector<std::uint8_t> bytes{static_cast<std::uint8_t>(seed)};
        // Each program leaves some operations out, so that some never clear and grow large.
        auto left_out = random();
        left_out &= random();
        for (std::size_t length = seed % 61 == 0 ? 3000 : 300; bytes.size() < length;) {
            const auto what = static_cast<std::uint8_t>(random() % model::operation_count);
            if (what == model::acquire || (left_out >> what & 1U) == 0)
                bytes.insert(bytes.end(), {what, static_cast<std::uint8_t>(random())});
        }
        if (!model::agrees_on_any_registry(bytes)) FAIL("seed " << seed);
        ++agreed;
    }
    CHECK(agreed == 2048);
}
