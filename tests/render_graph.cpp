// The Vulkan example's render graph, which needs no Vulkan.
#include "../examples/vulkan/render_graph.hpp"
#include "support/fixture.hpp"

namespace {

using hazard = render_graph::hazard;
using queue = render_graph::queue;
using barriers = std::vector<render_graph::barrier>;

names pass_names(const render_graph& graph) {
    names all;
    for (const auto& step : graph.compile()) all.push_back(step.what.name);
    return all;
}

} // namespace

TEST_CASE("the graph refuses a read that no earlier pass wrote and nothing imported") {
    render_graph graph;
    const auto color = graph.add_transient("color"), history = graph.add_imported("history");
    graph.add_pass({"temporal", {history}, {}});
    CHECK_NOTHROW(graph.compile());

    SECTION("a later writer is too late") {
        graph.add_pass({"outline", {color}, {}});
        graph.add_pass({"scene", {}, {color}});
    }
    SECTION("so is the pass itself") { graph.add_pass({"outline", {color}, {color}}); }
    CHECK(message_of<std::logic_error>([&] { return graph.compile(); }) ==
          R"(pass "outline" reads "color", which no earlier pass wrote and nothing imported)");
}

TEST_CASE("the graph refuses an output that nothing wrote") {
    render_graph graph;
    graph.add_output(graph.add_transient("color"));
    CHECK_THROWS_AS(graph.compile(), std::logic_error);
}

TEST_CASE("the graph culls passes that reach no output") {
    render_graph graph;
    const auto color = graph.add_transient("color"), preview = graph.add_transient("preview"),
               output = graph.add_imported("output");
    graph.add_pass({"overwritten", {}, {color}});
    graph.add_pass({"scene", {}, {color}});
    graph.add_pass({"decals", {color}, {color}});
    graph.add_pass({"preview", {color}, {preview}});
    graph.add_pass({"blur the preview", {preview}, {preview}});
    graph.add_pass({"present", {color}, {output}});
    CHECK(pass_names(graph).empty());
    graph.add_output(output);
    CHECK(pass_names(graph) == names{"scene", "decals", "present"});
}

TEST_CASE("the graph derives a barrier for each hazard, and none between readers") {
    render_graph graph;
    const auto shared = graph.add_transient("shared");
    const auto add = [&](std::vector<render_graph::resource> reads, std::vector<render_graph::resource> writes,
                         queue on) {
        writes.push_back(graph.add_transient("keeps the pass from being culled"));
        graph.add_output(writes.back());
        graph.add_pass({"pass", std::move(reads), std::move(writes), {}, on});
    };
    constexpr auto graphics = queue::graphics, compute = queue::compute;
    add({}, {shared}, compute);
    add({}, {shared}, compute);
    add({shared}, {}, graphics);
    add({shared}, {}, graphics);
    add({shared}, {}, compute);
    add({}, {shared}, compute);

    const auto steps = graph.compile();
    REQUIRE(steps.size() == 6);
    CHECK(steps[0].before.empty());
    CHECK(steps[1].before == barriers{{shared, hazard::write_after_write, compute, compute}});
    CHECK(steps[2].before == barriers{{shared, hazard::queue_change, compute, graphics},
                                      {shared, hazard::read_after_write, compute, graphics}});
    CHECK(steps[3].before.empty());
    CHECK(steps[4].before == barriers{{shared, hazard::queue_change, graphics, compute}});
    CHECK(steps[5].before == barriers{{shared, hazard::write_after_read, compute, compute}});
}

TEST_CASE("a cached handle passes the graph and fails the registry") {
    fixture<fenced> f;
    const auto cached = f.textures.create("last frame's color");
    f.textures.begin_frame(1);

    render_graph graph;
    const auto color = graph.add_transient("color"), output = graph.add_imported("output");
    std::string sampled;
    graph.add_pass({"scene", {}, {color}, [&] { static_cast<void>(f.textures.create("color")); }});
    graph.add_pass({"outline", {color}, {output}, [&] { sampled = f.at(cached); }});
    graph.add_output(output);
    for (const auto& step : graph.compile()) step.what.record();
    CHECK(sampled == "(wrong_frame)");
}

TEST_CASE("a missing writer passes the registry and fails the graph") {
    fixture<fenced> f;
    CHECK(f.at(f.textures.create("never written")) == "never written");

    render_graph graph;
    graph.add_pass({"outline", {graph.add_transient("never written")}, {graph.add_imported("output")}});
    CHECK_THROWS_AS(graph.compile(), std::logic_error);
}

TEST_CASE("a transient lives from its first pass to its last, and an output lives on") {
    render_graph graph;
    const auto color = graph.add_transient("color"), blurred = graph.add_transient("blurred"),
               unused = graph.add_transient("unused");
    const auto history = graph.add_imported("history");
    graph.add_pass({"scene", {history}, {color}});
    graph.add_pass({"blur", {color}, {blurred}});
    graph.add_pass({"culled", {color}, {unused}});
    graph.add_output(blurred);
    const auto steps = graph.compile();
    REQUIRE(steps.size() == 2);
    CHECK((steps[0].first_uses == std::vector{color} && steps[0].last_uses.empty()));
    CHECK((steps[1].first_uses == std::vector{blurred} && steps[1].last_uses == std::vector{color}));
}
