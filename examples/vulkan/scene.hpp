// The application: five passes, a history texture, and ground that streams in.
#pragma once

#include "renderer.hpp"

#include <array>
#include <functional>

class scene {
public:
    using resource = render_graph::resource;
    using ground_colors = std::array<std::uint32_t, 2>; // of a chequerboard, as RGBA bytes
    static constexpr ground_colors terrain{0xff338040, 0xff40944d}, arena{0xff6b99b8, 0xff80adcc};

    scene(gpu& device, renderer& frames) : gpu_(device), frames_(frames) {}

    /// How the outline pass finds its input. Null draws a warning in its place.
    std::function<const texture*(resource color, resource velocity)> outline_input = [this](resource color, resource) {
        return frames_.at(color);
    };

    void declare(render_graph& graph, std::uint32_t time) {
        const resource color = graph.add_transient("color"), velocity = graph.add_transient("velocity");
        const resource outlined = graph.add_transient("outlined"), output = graph.add_transient("output");
        frames_.bind_output(output);
        const resource history = import_history(graph);
        stream_ground();

        const auto draw = [=, this] {
            const bool has_ground = chunk_ && frames_.has_uploaded(ground_upload_);
            const texture* const ground = has_ground ? frames_.chunks.resolve(chunk()).get() : nullptr;
            gpu_.dispatch(shader::scene, {ground != nullptr ? ground : at(history), at(color), at(velocity)}, time);
        };
        const auto outline = [=, this] {
            if (const texture* const input = outline_input(color, velocity))
                gpu_.dispatch(shader::outline, {input, at(outlined)});
            else fill(outlined, pattern::warning);
        };
        const auto temporal = [=, this] {
            gpu_.dispatch(shader::temporal, {at(outlined), at(velocity), at(history), at(output)});
        };
        const auto keep_history = [=, this] { gpu_.dispatch(shader::copy, {at(output), at(history)}); };

        // Each pass: its name, what it reads, what it writes.
        graph.add_pass({"scene", {history}, {color, velocity}, draw});
        graph.add_pass({"outline", {color}, {outlined}, outline});
        graph.add_pass({"temporal", {outlined, velocity, history}, {output}, temporal});
        graph.add_pass({"keep history", {output}, {history}, keep_history});
        graph.add_output(output);
        graph.add_output(history);
    }

    /// The next ground loads once the fence has let go of this one.
    void change_ground(ground_colors next) {
        chunk_.reset();
        ground_ = next;
    }
    [[nodiscard]] renderer::lease chunk() const { return chunk_.get(); }
    [[nodiscard]] renderer::lease history() const { return history_.get(); }

private:
    /// What must outlast a frame is a lease. Each frame gets a view of it.
    resource import_history(render_graph& graph) {
        const bool exists = frames_.textures.status(history()) == genreg::resolve_status::resolved &&
                            history_size_ == gpu_.output_size();
        const resource added = exists ? graph.add_imported("history") : graph.add_transient("history");
        if (!exists) {
            history_size_ = gpu_.output_size();
            history_ = {frames_.textures, frames_.textures.acquire(frames_.make_texture(history_size_))};
            genreg::set_name(frames_.textures, history(), "history");
            graph.add_pass({"clear history", {}, {added}, [=, this] { fill(added, pattern::black); }});
        }
        frames_.bind(added, history());
        return added;
    }

    void stream_ground() {
        if (frames_.chunks.stats().occupied != 0) return;
        constexpr extent size{256, 160};
        std::vector<std::uint32_t> pixels;
        for (std::uint32_t y = 0; y != size.height; ++y)
            for (std::uint32_t x = 0; x != size.width; ++x) pixels.push_back(ground_[(x / 16 + y / 16) % 2]);
        chunk_ = {frames_.chunks, frames_.chunks.acquire(frames_.make_texture(size))};
        ground_upload_ = frames_.upload(frames_.chunks, chunk(), pixels, size);
    }

    [[nodiscard]] const texture* at(resource which) const { return frames_.at(which); }
    void fill(resource target, pattern with) {
        gpu_.dispatch(shader::fill, {at(target)}, static_cast<std::uint32_t>(with));
    }

    gpu& gpu_;
    renderer& frames_;
    genreg::unique_lease<texture_registry> history_, chunk_;
    extent history_size_{};
    std::uint64_t ground_upload_ = 0;
    ground_colors ground_ = terrain;
};
