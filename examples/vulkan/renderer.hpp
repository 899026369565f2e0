// The part to copy: a frame loop with pooled targets, uploads, a resize and recovery from device loss.
#pragma once

#include "plumbing/gpu.hpp"
#include "render_graph.hpp"

#include <genreg/diagnostics.hpp>
#include <genreg/registry_group.hpp>
#include <genreg/transient_pool.hpp>

#include <map>

struct gpu_deleter {
    gpu* device = nullptr;
    void operator()(auto& unused) const noexcept { device->destroy(unused); }
};
using image_registry = genreg::fenced_registry<image, gpu_deleter>;

/// What passes use. It owns its image, so the view always goes first.
struct texture : image_view {
    genreg::unique_lease<image_registry> storage{};
};
using texture_registry = genreg::fenced_registry<texture, gpu_deleter, genreg::diagnosed<>>;

class renderer {
public:
    using resource = render_graph::resource;
    using frame_handle = genreg::frame_handle<texture>;
    using lease = genreg::lease<texture>;

    explicit renderer(gpu& device) : gpu_(device), window_(device.output_size()) {}
    renderer(const renderer&) = delete;
    renderer& operator=(const renderer&) = delete;
    ~renderer() { gpu_.wait_idle_or_lost(); } // then the members go, from the last to the first

    /// Runs the passes that `declare(graph)` adds. If the device is lost, it recovers and draws the frame again.
    void draw_frame(auto declare) {
        for (int losses = 0;; ++losses) {
            try {
                if (losses != 0) recover();
                return try_frame(declare);
            } catch (const device_lost&) {
                if (losses == 3) throw;
            }
        }
    }
    /// Afterwards every lease gives `wrong_epoch`, and its holder makes another.
    void recover() {
        gpu_.wait_idle_or_lost();
        resources_.begin_epoch();
        gpu_.replace_device();
    }
    /// Takes effect with the next frame.
    void resize(extent window) { window_ = window; }
    void drop_targets() { targets_.clear(); }

    // -- For `declare`. A transient that the graph is not told more about becomes a pooled target.

    void bind(resource which, lease kept) { handles_[which] = textures.import(kept); }
    void bind_output(resource which) {
        output_ = {gpu_.output()};
        handles_[which] = textures.import_external(output_);
    }
    [[nodiscard]] texture make_texture(extent size) {
        genreg::unique_lease storage(images_, images_.acquire(gpu_.create_image(size)));
        return {gpu_.create_view(*images_.resolve(storage.get())), std::move(storage)};
    }
    /// Copies pixels outside the frame. The timeline holds the two objects for exactly as long as that takes.
    /// Returns the value to give to `has_uploaded`.
    std::uint64_t upload(texture_registry& from, lease target, std::span<const std::uint32_t> pixels, extent size) {
        auto pin = from.pin(target);
        if (!pin) return 0;
        const std::uint64_t value = gpu_.next_upload();
        genreg::unique_lease buffer(staging_, staging_.acquire(gpu_.create_upload(pixels, *pin, size)));
        const staging_buffer& commands = *staging_.resolve(buffer.get());
        uploads_.keep(std::move(pin), value);
        uploads_.keep(std::move(buffer), value);
        gpu_.submit_upload(commands);
        return value;
    }
    [[nodiscard]] bool has_uploaded(std::uint64_t value) const { return gpu_.completed_upload() >= value; }

    // -- For passes.

    [[nodiscard]] frame_handle handle_of(resource which) const { return handles_.at(which); }
    /// A resource that the pass declared always resolves.
    [[nodiscard]] const texture* at(resource which) const { return textures.resolve(handle_of(which)).get(); }

private:
    void try_frame(auto& declare) {
        const std::uint64_t frame = resources_.frame() + 1; // frame ids are the timeline's values
        const std::uint64_t completed = gpu_.wait_for_room(frame);
        resources_.begin_frame(frame); // last frame's handles are dead from here
        uploads_.collect(gpu_.completed_upload());
        resources_.collect(completed);
        if (window_ != gpu_.output_size()) apply_resize();

        gpu_.begin_commands(frame);
        handles_.clear();
        render_graph graph;
        declare(graph);
        for (const render_graph::step& step : graph.compile()) run(step);
        gpu_.submit_and_signal(frame);
    }

    void run(const render_graph::step& step) {
        const genreg::pass_scope pass(step.what.name);
        for (const resource each : step.first_uses) {
            if (!handles_.contains(each))
                handles_[each] = targets_.create(window_, [this](extent size) { return make_texture(size); });
            gpu_.discard(*at(each)); // the barrier that makes `in_queue_order` safe
        }
        gpu_.barriers(step.before);
        step.what.record();
        for (const resource each : step.last_uses) targets_.release(handles_.at(each));
    }

    /// The old targets would age out anyway. This frees them before the new ones are made.
    void apply_resize() {
        gpu_.wait_idle();
        targets_.clear();
        resources_.collect_all();
        gpu_.resize_output(window_);
    }

    struct extent_hash {
        std::size_t operator()(extent size) const noexcept { return std::size_t{size.width} << 16 ^ size.height; }
    };
    struct staging_traits : genreg::default_traits {
        using deleter = gpu_deleter;
    };

    gpu& gpu_;
    extent window_;
    genreg::generational_registry<staging_buffer, staging_traits> staging_{{.deleter = {&gpu_}}}; // no frame uses these
    image_registry images_{{.deleter = {&gpu_}}};

public:
    texture_registry textures{{.deleter = {&gpu_}}};
    texture_registry chunks{{.max_slots = 1, .deleter = {&gpu_}}}; // there is memory for one piece of ground

private:
    genreg::timeline uploads_;
    genreg::registry_group resources_{staging_, images_, textures, chunks, uploads_};
    genreg::transient_pool<texture_registry, extent, extent_hash> targets_{textures, genreg::reuse::in_queue_order};
    std::map<resource, frame_handle> handles_;
    texture output_;
};
