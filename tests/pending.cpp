#include "support/fixture.hpp"

#include <memory>

TEMPLATE_TEST_CASE("a pending lease has no object until emplace", "", plain, fenced, concurrent) {
    fixture<TestType> f;
    const auto chunk = f.textures.acquire_pending();
    CHECK(f.at(chunk) == "(pending)");
    CHECK(f.textures.empty());

    const auto made = f.textures.emplace(chunk, "chunk");
    CHECK(made.get() == f.textures.resolve(chunk).get());
    CHECK(f.at(chunk) == "chunk");
    CHECK(f.textures.size() == 1);
}

TEMPLATE_TEST_CASE("emplace on a lease that is not pending leaves its arguments untouched", "", plain, fenced,
                   concurrent) {
    typename TestType::template registry<std::unique_ptr<int>> numbers;
    const auto built = numbers.acquire(std::make_unique<int>(1));
    const auto cancelled = numbers.acquire_pending(), deferred = numbers.acquire_pending();
    CHECK(numbers.release(cancelled));
    numbers.defer_release(deferred);
    CHECK(numbers.drain().released == 1);

    for (const auto handle : {built, cancelled, deferred}) {
        auto argument = std::make_unique<int>(2);
        CHECK(numbers.emplace(handle, std::move(argument)).status() == numbers.status(handle));
        CHECK(argument != nullptr); // NOLINT(bugprone-use-after-move)
    }
    CHECK(**numbers.resolve(built) == 1);
}

TEMPLATE_TEST_CASE("a lease under construction is pending, also for a second emplace", "", plain, fenced, concurrent) {
    fixture<TestType> f;
    const auto chunk = f.textures.acquire_pending();
    f.textures.emplace(chunk, "first", [&] {
        CHECK(f.at(chunk) == "(pending)");
        CHECK(f.textures.emplace(chunk, "second").status() == status::pending);
        CHECK(f.textures.empty());
    });
    CHECK(f.at(chunk) == "first");
}

TEMPLATE_TEST_CASE("a lease cancelled during construction keeps its slot, then is destroyed once", "", plain, fenced,
                   concurrent) {
    fixture<TestType> f;
    const auto chunk = f.textures.acquire_pending();
    const auto made = f.textures.emplace(chunk, "chunk", [&] {
        CHECK(f.textures.release(chunk));
        const auto other = f.textures.acquire("other");
        CHECK(other.slot() != chunk.slot());
        f.textures.release(other);
    });
    CHECK(made.status() == status::released);
    CHECK(f.textures.stats().waiting == (TestType::is_fenced ? 2 : 0));
    settle(f.textures);
    CHECK(f.destroyed == names{"other", "chunk"});
    CHECK(f.textures.stats().occupied == 0);
}

TEMPLATE_TEST_CASE("a throwing constructor leaves the lease pending, or cancelled if it was", "", plain, fenced,
                   concurrent) {
    fixture<TestType> f;
    const auto chunk = f.textures.acquire_pending();
    for (const bool cancel : {false, true}) {
        const auto fail = [&] {
            if (cancel) f.textures.release(chunk);
            throw std::runtime_error("disk");
        };
        CHECK_THROWS_AS(f.textures.emplace(chunk, "chunk", fail), std::runtime_error);
        CHECK(f.at(chunk) == (cancel ? "(released)" : "(pending)"));
    }
    settle(f.textures);
    CHECK(f.destroyed.empty());
    CHECK(f.textures.stats().occupied == 0);
}

TEMPLATE_TEST_CASE("took_arguments tells the two kinds of cancel apart", "", plain, fenced, concurrent) {
    fixture<TestType> f;
    const auto early = f.textures.acquire_pending(), late = f.textures.acquire_pending(),
               kept = f.textures.try_acquire_pending();
    f.textures.release(early);
    const auto outcome = [](genreg::resolve_result<const texture> made) {
        return std::pair(made.status(), made.took_arguments());
    };
    CHECK(outcome(f.textures.emplace(early, "early")) == std::pair(status::released, false));
    CHECK(outcome(f.textures.emplace(late, "late", [&] { f.textures.release(late); })) ==
          std::pair(status::released, true));
    CHECK(outcome(f.textures.emplace(kept, "kept")) == std::pair(status::resolved, true));
    CHECK(outcome(f.textures.emplace(kept, "again")) == std::pair(status::resolved, false));
    settle(f.textures);
    CHECK(f.destroyed == names{"late"});
}
