#include "../support/catch.hpp"
#include "layer.hpp"

#include <random>

TEST_CASE("seeded random programs keep every rule of pools, pins and timelines", "[model]") {
    model::layer_tally tally;
    for (unsigned seed = 0; seed != 600; ++seed) {
        std::mt19937 random(seed);
        std::vector<std::uint8_t> bytes(800);
        for (std::uint8_t& each : bytes) each = static_cast<std::uint8_t>(random());
        if (const char* const fault = model::fault_in_any_layer(bytes, &tally)) FAIL("seed " << seed << ": " << fault);
    }
    CHECK(std::min({tally.recycled, tally.made, tally.aged}) > 1000);
}
