#include "support/fixture.hpp"

TEMPLATE_TEST_CASE("a view names its lease's object for one frame, and takes no slot", "", plain, fenced, concurrent) {
    fixture<TestType> f;
    const auto history = f.textures.acquire("history");
    f.textures.begin_frame(3);
    const auto view = f.textures.import(history);
    CHECK(view.slot() == history.slot());
    CHECK(view.frame() == 3);
    CHECK(f.textures.resolve(view).get() == f.textures.resolve(history).get());
    CHECK(f.textures.stats().slots == 1);

    CHECK(f.textures.begin_frame(4).expired == 0);
    CHECK(names{f.at(view), f.at(history)} == names{"(wrong_frame)", "history"});
}

TEMPLATE_TEST_CASE("a view fails for its lease's reason, and never releases it", "", plain, fenced, concurrent) {
    fixture<TestType> f;
    const auto history = f.textures.acquire_pending();
    const auto view = f.textures.import(history);
    CHECK(f.at(view) == "(pending)");
    CHECK(f.textures.release(view).status() == status::not_owner);
    f.textures.emplace(history, "history");
    CHECK(f.textures.release(view).status() == status::not_owner);
    CHECK(f.at(view) == "history");

    f.textures.release(history);
    CHECK(f.textures.release(view).status() == status::released);
    settle(f.textures);
    static_cast<void>(f.textures.acquire("next"));
    CHECK(f.at(view) == "(reused_slot)");
    f.textures.begin_frame(1);
    CHECK(f.textures.import({}) == typename fixture<TestType>::frame_handle{});
}

TEMPLATE_TEST_CASE("an external is never copied, counted or destroyed", "", plain, fenced, concurrent) {
    fixture<TestType> f;
    texture first("first"), second("second");
    const auto released = f.textures.import_external(first), expires = f.textures.import_external(second);
    CHECK(f.textures.resolve(released).get() == &first);
    CHECK(f.textures.resolve(expires).get() == &second);
    CHECK(f.textures.empty());

    CHECK(f.textures.release(released));
    CHECK(f.at(released) == "(released)");
    CHECK(f.textures.begin_frame(1).expired == 0);
    CHECK(f.at(expires) == "(wrong_frame)");
    settle(f.textures);
    CHECK(f.destroyed.empty());
    CHECK(f.at(f.textures.create("own")) == "own");
}

TEST_CASE("externals smaller than a pointer work at any slot") {
    genreg::generational_registry<char> letters;
    std::vector<char> owned(5);
    std::vector<genreg::frame_handle<char>> views;
    for (char& each : owned) {
        for (int filler = 0; filler != 9000; ++filler) static_cast<void>(letters.acquire('x'));
        views.push_back(letters.import_external(each));
    }
    for (std::size_t index = 0; index != owned.size(); ++index)
        CHECK(static_cast<void*>(letters.resolve(views[index]).get()) == static_cast<void*>(&owned[index]));
}
