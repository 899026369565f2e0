#include "../support/catch.hpp"
#include "driver.hpp"

namespace {

using namespace model;
using step = std::array<std::uint8_t, 2>;

/// Counts the programs that the registry and the reference agree on; stops at the first that they do not.
template <class Kind> std::size_t explore(std::vector<std::uint8_t>& bytes, std::span<const step> steps, int depth) {
    if (depth == 0) {
        if (!agrees<Kind, tiny_layout>(bytes, 2))
            FAIL(Catch::Detail::stringify(std::vector<int>(bytes.begin(), bytes.end())));
        return 1;
    }
    std::size_t programs = 0;
    for (const step next : steps) {
        bytes.insert(bytes.end(), next.begin(), next.end());
        programs += explore<Kind>(bytes, steps, depth - 1);
        bytes.resize(bytes.size() - 2);
    }
    return programs;
}

/// Starts from a new registry, and from one whose slots have one generation left.
template <class Kind> void explore_all(int depth) {
    std::vector<step> steps{{acquire, 0},         {create, 0},        {acquire_pending, 0}, {emplace, 0},
                            {import_external, 0}, {release_lease, 0}, {release_lease, 1},   {release_frame_handle, 0},
                            {defer_lease, 0},     {drain, 0},         {begin_frame, 0},     {clear, 0},
                            {begin_epoch, 1}};
    if (Kind::is_fenced) steps.insert(steps.end(), {{collect, 0}, {collect, 1}, {pin, 0}, {unpin, 0}});
    std::size_t expected = 1;
    for (int level = 0; level != depth; ++level) expected *= steps.size();

    std::vector<std::uint8_t> bytes;
    CHECK(explore<Kind>(bytes, steps, depth) == expected);
    for (int round = 0; round != 2; ++round) bytes.insert(bytes.end(), {acquire, 0, acquire, 0, begin_epoch, 0});
    CHECK(explore<Kind>(bytes, steps, depth) == expected);
}

} // namespace

TEMPLATE_TEST_CASE("all programs of 3 steps on two slots and two generation bits match the reference", "[model]", plain,
                   fenced, concurrent) {
    explore_all<TestType>(3);
}

TEMPLATE_TEST_CASE("all programs of 5 steps on two slots and two generation bits match the reference", "[.][deep]",
                   plain, fenced, concurrent) {
    explore_all<TestType>(5);
}
