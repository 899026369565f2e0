// The part worth reading: a frame loop on genreg, with a render graph as the second layer of checks.
#pragma once

#include "outline_input.hpp"
#include "plumbing/gpu.hpp"
#include "render_graph.hpp"

#include <genreg/diagnostics.hpp>

#include <iostream>
#include <map>

struct image_deleter {
    gpu* device = nullptr;
    void operator()(image& unused) const noexcept { device->destroy(unused); }
};

using image_registry = genreg::fenced_registry<image, image_deleter, genreg::diagnosed<>>;

/// A template only so that the tests can show what happens without fences. Use image_registry.
template <class Registry = image_registry> class renderer {
public:
    renderer(gpu& device, outline_bug bug)
        : gpu_(device), textures_({.deleter = {&device}}), chunks_({.deleter = {&device}}), outline_input_(bug) {}
    renderer(const renderer&) = delete;
    renderer& operator=(const renderer&) = delete;
    ~renderer() { gpu_.wait_idle(); } // then the registries destroy what is left

    void draw_frame() {
        const std::uint64_t frame = textures_.frame() + 1; // frame ids are the timeline's values
        const std::uint64_t completed = gpu_.wait_for_room(frame);
        for (Registry* each : {&textures_, &chunks_}) {
            each->begin_frame(frame); // last frame's handles are dead from here
            if constexpr (requires { each->collect(completed); }) collected_ += each->collect(completed);
        }

        gpu_.begin_commands(frame);
        ++time_;
        render_graph graph;
        declare_passes(graph);
        for (const render_graph::step& step : graph.compile()) {
            const genreg::pass_scope pass(step.what.name);
            gpu_.barriers(step.before);
            step.what.record();
        }
        gpu_.submit_and_signal(frame);
    }

    /// The leases that this class holds now give `wrong_epoch`, which makes the next frame replace them.
    void lose_device() {
        gpu_.wait_idle(); // only because the loss is simulated: a lost device runs nothing more
        const std::size_t before = gpu_.images_destroyed();
        textures_.begin_epoch();
        chunks_.begin_epoch();
        lost_ += gpu_.images_destroyed() - before;
        gpu_.replace_device();
        std::cout << "device lost: the history lease is " << textures_.status(history_) << '\n';
    }

    /// The terrain goes. When the arena has its slot, the terrain's owner sends its release after all.
    void unload_terrain() {
        late_release_ = chunk_;
        chunks_.release(chunk_);
        chunk_pattern_ = pattern::arena;
    }

    void shut_down() {
        std::cout << "images destroyed during the loop: " << collected_ << " by collect, " << lost_
                  << " by device loss, " << gpu_.images_destroyed() - collected_ - lost_ << " otherwise\n";
        gpu_.wait_idle();
        textures_.release(history_);
        std::cout << genreg::diagnose(textures_);
    }

private:
    using resource = render_graph::resource;
    using frame_handle = typename Registry::frame_handle_type;

    void declare_passes(render_graph& graph) {
        handles_.clear();
        const resource color = transient(graph, "color", "scene");
        const resource outlined = transient(graph, "outlined", "outline");
        const resource output = graph.add_imported("output");
        handles_[output] = textures_.import_external(gpu_.output());
        const resource velocity = transient(graph, "velocity", "scene");
        const resource history = import_history(graph), chunk = import_chunk(graph);

        const auto scene = [=, this] {
            const auto ground = chunks_.resolve(chunk_); // refused between one chunk and the next
            gpu_.dispatch(shader::scene, {ground ? ground.get() : &gpu_.blank(), at(color), at(velocity)}, time_);
        };
        const auto outline = [=, this] {
            const image* const input = outline_input_.find(textures_, handles_.at(color), handles_, gpu_.blank());
            if (input != nullptr) gpu_.dispatch(shader::outline, {input, at(outlined)});
            else fill(at(outlined), pattern::warning);
        };
        const auto temporal = [=, this] {
            gpu_.dispatch(shader::temporal, {at(outlined), at(velocity), at(history), at(output)});
        };
        const auto keep_history = [=, this] { gpu_.dispatch(shader::copy, {at(output), at(history)}); };

        // Each pass: its name, what it reads, what it writes.
        graph.add_pass({"scene", {chunk}, {color, velocity}, scene});
        graph.add_pass({"outline", {color}, {outlined}, outline});
        graph.add_pass({"temporal", {outlined, velocity, history}, {output}, temporal});
        graph.add_pass({"keep history", {output}, {history}, keep_history});
        graph.add_output(output);
        graph.add_output(history);
    }

    resource transient(render_graph& graph, const char* name, const char* writer) {
        const genreg::pass_scope pass(writer);
        const resource added = graph.add_transient(name);
        handles_[added] = textures_.create(gpu_.create_image());
        return added;
    }

    /// What must outlast a frame is a lease. Each frame gets a view of it.
    resource import_history(render_graph& graph) {
        const bool exists = textures_.status(history_) == genreg::resolve_status::resolved;
        const resource history = exists ? graph.add_imported("history") : graph.add_transient("history");
        if (!exists) {
            history_ = textures_.acquire(gpu_.create_image());
            graph.add_pass({"clear history", {}, {history}, [=, this] { fill(at(history), pattern::black); }});
        }
        handles_[history] = textures_.import(history_);
        return history;
    }

    /// There is memory for one chunk, so the next one loads when the last one's fence has passed.
    resource import_chunk(render_graph& graph) {
        if (chunks_.stats().occupied != 0) return graph.add_imported("chunk");
        const resource chunk = graph.add_transient("chunk");
        chunk_ = chunks_.acquire(gpu_.create_image());
        graph.add_pass({"load chunk", {}, {chunk}, [this] { fill(chunks_.resolve(chunk_).get(), chunk_pattern_); }});

        if (late_release_) {
            chunks_.defer_release(late_release_);
            const genreg::drain_result drained = chunks_.drain();
            std::cout << "late release of slot " << std::exchange(late_release_, {}).slot()
                      << ", with the arena in slot " << chunk_.slot() << ": released " << drained.released << ", stale "
                      << drained.stale << '\n';
        }
        return chunk;
    }

    /// This frame's own handles always resolve.
    [[nodiscard]] const image* at(resource which) const { return textures_.resolve(handles_.at(which)).get(); }
    void fill(const image* target, pattern with) {
        gpu_.dispatch(shader::fill, {target}, static_cast<std::uint32_t>(with));
    }

    gpu& gpu_;
    Registry textures_, chunks_;
    std::map<resource, frame_handle> handles_;
    typename Registry::lease_type history_, chunk_, late_release_;
    pattern chunk_pattern_ = pattern::terrain;
    outline_input outline_input_;
    std::uint32_t time_ = 0;
    std::size_t collected_ = 0, lost_ = 0;
};
