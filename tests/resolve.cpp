#include "support/fixture.hpp"
#include "support/same_bits.hpp"

#include <array>

TEMPLATE_TEST_CASE("a handle with several faults gets the first answer in the order of checks", "", plain, fenced,
                   concurrent) {
    fixture<TestType> f;
    using lease = typename fixture<TestType>::lease;
    using frame_handle = typename fixture<TestType>::frame_handle;
    f.textures.begin_frame(5);
    const auto transient = f.textures.create("transient");
    const auto pending = f.textures.acquire_pending();
    const auto kept = f.textures.acquire("kept");
    const std::uint32_t epoch = f.textures.epoch(), other = epoch ^ 1U;

    CHECK(f.at(frame_handle{}) == "(invalid_slot)");
    CHECK(f.at(lease{}) == "(invalid_slot)");
    CHECK(f.at(frame_handle::from_parts(4, 99, 9, other)) == "(wrong_frame)");
    CHECK(f.at(frame_handle::from_parts(6, 0, 1, epoch)) == "(wrong_frame)");
    CHECK(f.at(frame_handle::from_parts(5, 99, 9, other)) == "(wrong_epoch)");
    CHECK(f.at(frame_handle::from_parts(5, 3, 9, epoch)) == "(invalid_slot)");
    CHECK(f.at(lease::from_parts(transient.slot(), 9, epoch)) == "(reused_slot)");
    CHECK(f.at(frame_handle::from_parts(5, pending.slot(), 1, epoch)) == "(pending)");
    CHECK(f.at(frame_handle::from_parts(5, kept.slot(), 1, epoch)) == "(invalid_slot)");
    CHECK(f.at(frame_handle::from_parts(5, transient.slot(), 1, epoch)) == "transient");

    const auto as_lease = lease::from_parts(transient.slot(), 1, epoch);
    CHECK(f.at(as_lease) == "(invalid_slot)");
    f.textures.release(transient);
    CHECK(f.at(as_lease) == "(released)");
}

TEMPLATE_TEST_CASE("no lease reaches a transient or an external", "", plain, fenced, concurrent) {
    fixture<TestType> f;
    texture swapchain("swapchain");
    for (const auto handle : {f.textures.create("color"), f.textures.import_external(swapchain)}) {
        const auto forged = fixture<TestType>::lease::from_parts(handle.slot(), handle.generation(), handle.epoch());
        CHECK(f.at(forged) == "(invalid_slot)");
        CHECK(f.at(f.textures.import(forged)) == "(invalid_slot)");
        CHECK(f.textures.release(forged).status() == status::invalid_slot);
        CHECK(f.textures.emplace(forged, "intruder").status() == status::invalid_slot);
        f.textures.defer_release(forged);
        CHECK(f.textures.drain().stale == 1);
        CHECK(f.textures.resolve(handle));
    }
}

TEST_CASE("of all the bit patterns of a narrow lease, only the live ones do anything") {
    fixture<fenced, traits_with<genreg::handle_layout<3, 3, 2>, noting_deleter>> f;
    using lease = decltype(f)::lease;
    texture swapchain("swapchain");
    const auto live = f.textures.acquire("live");
    const auto pending = f.textures.acquire_pending();
    const auto transient = f.textures.create("transient"), external = f.textures.import_external(swapchain);
    f.textures.release(f.textures.acquire("freed"));
    f.textures.collect_all();
    f.textures.release(f.textures.acquire("waiting"));

    for (std::uint32_t pattern = 0; pattern != 1U << 16; ++pattern) {
        const auto forged = same_bits<lease>((pattern & 0xfffU) | (pattern >> 12) << 28); // the spare bits too
        if (forged == live || forged == pending) continue;
        f.textures.defer_release(forged);
        if (f.textures.resolve(forged) || f.textures.resolve(f.textures.import(forged)) || f.textures.release(forged) ||
            f.textures.emplace(forged, "intruder"))
            FAIL("pattern " << pattern);
    }
    CHECK(f.textures.drain().released == 0);
    CHECK(names{f.at(live), f.at(pending), f.at(transient), f.at(external)} ==
          names{"live", "(pending)", "transient", "swapchain"});
}

TEST_CASE("a frame handle with one or two bits flipped reaches nothing") {
    fixture<plain> f;
    f.textures.begin_frame(9);
    const auto real = f.textures.create("color");
    for (std::size_t first = 0; first != 128; ++first) {
        for (std::size_t second = 0; second <= first; ++second) {
            auto words = same_bits<std::array<std::uint64_t, 2>>(real);
            words[first / 64] ^= 1ULL << first % 64;
            if (second != first) words[second / 64] ^= 1ULL << second % 64;
            const auto forged = same_bits<fixture<plain>::frame_handle>(words);
            f.textures.defer_release(forged);
            if (f.textures.resolve(forged) || f.textures.release(forged)) FAIL("bits " << first << " and " << second);
        }
    }
    CHECK(f.textures.drain().released == 0);
}

TEMPLATE_TEST_CASE("an empty registry refuses everything", "", plain, fenced, concurrent) {
    fixture<TestType> f;
    const auto forged = fixture<TestType>::lease::from_parts(0, 1, f.textures.epoch());
    CHECK(f.at(forged) == "(invalid_slot)");
    CHECK(f.textures.release(forged).status() == status::invalid_slot);
    CHECK(f.textures.emplace(forged, "intruder").status() == status::invalid_slot);
    f.textures.defer_release(forged);
    CHECK(f.textures.drain() == genreg::drain_result{0, 1});
}

TEST_CASE("a const registry gives const objects at the same address") {
    fixture<plain> f;
    const auto kept = f.textures.acquire("kept");
    const auto found = std::as_const(f.textures).resolve(kept);
    static_assert(std::is_same_v<decltype(found.get()), const texture*>);
    const genreg::resolve_result<const texture> converted = f.textures.resolve(kept);
    CHECK(found.get() == converted.get());
    CHECK(f.textures.status(kept) == status::resolved);
    CHECK(f.textures.status(f.textures.import(kept)) == status::resolved);
}

TEMPLATE_TEST_CASE("objects keep their addresses as the registry grows past any reserve", "", plain, concurrent) {
    using object = std::array<std::size_t, 3>;
    for (const std::size_t reserve : {0U, 1U, 511U, 512U, 513U, 3000U}) {
        typename TestType::template registry<object> objects({.reserve = reserve});
        std::vector<std::pair<genreg::lease<object>, const object*>> made;
        for (std::size_t index = 0; index != 10'000; ++index) {
            const auto handle = objects.acquire(object{index, 0, index});
            made.emplace_back(handle, objects.resolve(handle).get());
        }
        std::size_t intact = 0;
        for (const auto& [handle, address] : made)
            intact += objects.resolve(handle).get() == address && *address == object{handle.slot(), 0, handle.slot()}
                          ? 1U
                          : 0U;
        CHECK(intact == made.size());
    }
}
