#include "support/catch.hpp"
#include "support/same_bits.hpp"

#include <array>
#include <set>
#include <sstream>
#include <tuple>
#include <unordered_set>

namespace {

struct incomplete;
using lease = genreg::lease<incomplete>;
using frame_handle = genreg::frame_handle<incomplete>;
using narrow = genreg::handle_layout<16, 16, 0>;

static_assert(sizeof(lease) == 8 && sizeof(frame_handle) == 16 && sizeof(genreg::lease<int, narrow>) == 4);
static_assert(std::is_trivially_copyable_v<lease> && std::is_trivially_copyable_v<frame_handle>);
static_assert(std::has_unique_object_representations_v<genreg::frame_handle<int, narrow>>);
static_assert(!std::is_convertible_v<lease, bool> && !std::is_convertible_v<frame_handle, bool>);
static_assert(!std::is_constructible_v<lease, frame_handle> && !std::is_constructible_v<frame_handle, lease>);
static_assert(!std::is_constructible_v<lease, genreg::lease<int>>);
static_assert(!std::is_copy_constructible_v<genreg::generational_registry<int>>);
static_assert(!std::is_move_assignable_v<genreg::generational_registry<int>>);
static_assert(lease::from_parts(3, 2, 1).slot() == 3);

} // namespace

TEST_CASE("a default handle is null and all zero bits") {
    CHECK_FALSE(lease{});
    CHECK_FALSE(frame_handle{});
    CHECK(same_bits<std::uint64_t>(lease{}) == 0);
    CHECK(same_bits<std::array<std::uint64_t, 2>>(frame_handle{}) == std::array<std::uint64_t, 2>{});
}

TEMPLATE_TEST_CASE("a handle keeps the largest parts that fit, and is null for larger ones", "", genreg::default_layout,
                   narrow, (genreg::handle_layout<1, 2, 0>), (genreg::handle_layout<32, 32, 0>),
                   (genreg::handle_layout<16, 16, 32>)) {
    using wide_lease = genreg::lease<int, TestType>;
    using wide_frame_handle = genreg::frame_handle<int, TestType>;
    constexpr std::uint64_t slot = TestType::max_slot, generation = TestType::max_generation,
                            epoch = TestType::max_epoch;
    constexpr std::uint64_t frame = (1ULL << 63) - 1;

    const auto made = wide_frame_handle::from_parts(frame, slot, generation, epoch);
    CHECK(std::tuple(made.frame(), made.slot(), made.generation(), made.epoch()) ==
          std::tuple(frame, slot, generation, epoch));
    const auto kept = wide_lease::from_parts(slot, generation, epoch);
    CHECK(wide_lease::from_bits(kept.to_bits()) == kept);
    CHECK(std::tuple(kept.slot(), kept.generation(), kept.epoch()) == std::tuple(slot, generation, epoch));

    CHECK_FALSE(wide_lease::from_parts(slot + 1, 1, 0));
    CHECK_FALSE(wide_lease::from_parts(1, generation + 1, 0));
    CHECK_FALSE(wide_lease::from_parts(0, 1, epoch + 1));
    CHECK(wide_frame_handle::from_parts(frame + 1, 0, 1, 0) == wide_frame_handle{});
    CHECK(wide_frame_handle::from_parts(1, slot + 1, 1, 0) == wide_frame_handle{});
}

TEST_CASE("bits that are too wide for the layout give a null lease") {
    CHECK_FALSE(genreg::lease<int, narrow>::from_bits(0x1'0000'0001));
}

TEST_CASE("a lease rounded through a double keeps its slot") {
    const auto exact = lease::from_parts(12345, 678, 4000);
    const auto rounded = lease::from_bits(static_cast<std::uint64_t>(static_cast<double>(exact.to_bits())));
    CHECK(rounded.slot() == exact.slot());
}

TEST_CASE("handles serve as keys, and their hashes differ in the low bits") {
    std::set<frame_handle> ordered;
    std::unordered_set<frame_handle> hashed;
    std::set<std::size_t> low_bits;
    for (std::uint64_t index = 0; index != 256; ++index) {
        ordered.insert(frame_handle::from_parts(index / 16, index % 16, 1, 1));
        hashed.insert(frame_handle::from_parts(index / 16, index % 16, 1, 1));
        low_bits.insert(std::hash<lease>{}(lease::from_parts(index, 1, 1)) % 256);
    }
    CHECK(ordered.size() == 256);
    CHECK(hashed.size() == 256);
    CHECK(low_bits.size() > 128);
    CHECK(lease::from_parts(1, 9, 0) < lease::from_parts(2, 1, 0));
}

TEST_CASE("statuses and handles print as text") {
    std::ostringstream text;
    for (int status = 0; status != 9; ++status) text << static_cast<genreg::resolve_status>(status) << ' ';
    CHECK(text.str() ==
          "resolved wrong_frame released reused_slot invalid_slot wrong_epoch pending not_owner unknown ");

    text.str("");
    text << lease::from_parts(3, 2, 1) << lease{} << frame_handle::from_parts(41, 0, 1, 7) << frame_handle{};
    CHECK(text.str() == "lease(slot 3, generation 2, epoch 1)lease(null)"
                        "frame_handle(frame 41, slot 0, generation 1, epoch 7)frame_handle(null)");
#ifdef __cpp_lib_format
    CHECK(std::format("{:>9}|{}|{}", genreg::resolve_status::pending, lease{}, frame_handle{}) ==
          "  pending|lease(null)|frame_handle(null)");
#endif
}
