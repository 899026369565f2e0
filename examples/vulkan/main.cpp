// The command line, and the script of what happens in which frame.
#include "outline_input.hpp"

#include <stb_image_write.h>

#include <charconv>
#include <chrono>
#include <iostream>

namespace {

constexpr const char* usage = R"(usage: genreg_vulkan [options]
Draws frames without a window. It unloads a chunk before frame 3, has a smaller window in frames 6 and 7,
and loses the device before frame 9.

  --frames N      how many frames to draw (default 24)
  --out FILE.png  write the last frame
  --device D      the device's number, or part of its name (default: real hardware, if there is any)
  --no-pool       make new targets in every frame
  --keep-handle   bug: the outline pass keeps last frame's handle, and is caught
  --keep-slot     bug: the outline pass keeps frame 1's bare slot index, and is not
  --validate      run the validation layer with synchronization validation; any message fails the run
  --hold-frames   keep each frame in flight until the next one has been recorded
  --unfenced      bug: collect without waiting for the GPU; implies --validate, --hold-frames and --no-pool
  --help          show this text
)";

struct settings {
    std::uint32_t frames = 24;
    std::string out;
    void (*bug)(scene&, const renderer&) = nullptr;
    gpu_options device;
    bool pooled = true, help = false;
};

std::uint32_t parse_frames(const std::string& text) {
    std::uint32_t frames = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), frames);
    if (error != std::errc() || end != text.data() + text.size() || frames == 0)
        throw std::invalid_argument("--frames needs a whole number above 0, not \"" + text + '"');
    return frames;
}

settings parse(const std::vector<std::string>& arguments) {
    settings chosen;
    for (auto next = arguments.begin(); next != arguments.end(); ++next) {
        const std::string& option = *next;
        const auto value = [&] {
            ++next;
            if (next == arguments.end() || next->empty()) throw std::invalid_argument(option + " needs a value");
            return *next;
        };
        if (option == "--frames") chosen.frames = parse_frames(value());
        else if (option == "--out") chosen.out = value();
        else if (option == "--device") chosen.device.device = value();
        else if (option == "--no-pool") chosen.pooled = false;
        else if (option == "--keep-handle") chosen.bug = keep_the_handle;
        else if (option == "--keep-slot") chosen.bug = keep_the_slot;
        else if (option == "--validate") chosen.device.validate = true;
        else if (option == "--hold-frames") chosen.device.hold_frames = true;
        else if (option == "--unfenced") chosen.device.ignore_the_fence = true;
        else if (option == "--help") chosen.help = true;
        else throw std::invalid_argument("unknown option " + option + "; see --help");
    }
    if (chosen.device.ignore_the_fence) {
        chosen.device.validate = chosen.device.stop_bad_calls = chosen.device.hold_frames = true;
        chosen.pooled = false;
    }
    return chosen;
}

constexpr extent window{256, 160}, small_window{128, 80};

class script {
public:
    explicit script(const settings& chosen) : chosen_(chosen), gpu_(chosen.device, window) {
        std::cout << "device: " << gpu_.name() << '\n';
        if (chosen.bug != nullptr) chosen.bug(*scene_, frames_);
    }

    void run() {
        constexpr std::uint32_t warm = 12;
        auto start = std::chrono::steady_clock::now();
        for (std::uint32_t time = 1; time <= chosen_.frames; ++time) {
            if (time == 3) late_release_ = scene_->chunk(), scene_->change_ground(scene::arena);
            if (time == 6 || time == 8) frames_.resize(time == 6 ? small_window : window);
            if (time == 9) lose_device();
            draw(time);
            if (time == warm) start = std::chrono::steady_clock::now();
        }
        const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;
        if (chosen_.frames > warm)
            std::cout << "frame time once warm: " << taken.count() / (chosen_.frames - warm) << " ms\n";
        std::cout << "images made: " << gpu_.images_made << '\n';
        if (!chosen_.out.empty()) write_picture();
        scene_.reset();
        std::cout << genreg::diagnose(frames_.textures);
    }

private:
    void draw(std::uint32_t time) {
        const std::uint32_t epoch = frames_.textures.epoch();
        frames_.draw_frame([&](render_graph& graph) { scene_->declare(graph, time); });
        if (frames_.textures.epoch() != epoch) std::cout << "recovered from VK_ERROR_DEVICE_LOST\n";
        if (!chosen_.pooled) frames_.drop_targets();
        if (late_release_ && scene_->chunk()) release_late();
    }
    /// The arena has the terrain's slot now, and the terrain's owner sends its release after all.
    void release_late() {
        frames_.chunks.defer_release(late_release_);
        const genreg::drain_result drained = frames_.chunks.drain();
        std::cout << "late release of slot " << std::exchange(late_release_, {}).slot() << ", with the arena in slot "
                  << scene_->chunk().slot() << ": released " << drained.released << ", stale " << drained.stale << '\n';
    }
    void lose_device() {
        frames_.recover();
        std::cout << "device lost: the history lease is " << frames_.textures.status(scene_->history()) << '\n';
    }

    void write_picture() {
        std::vector<std::uint8_t> pixels;
        try {
            pixels = gpu_.read_output();
        } catch (const device_lost&) { // the picture went with it
            frames_.recover();
            std::cout << "recovered from VK_ERROR_DEVICE_LOST\n";
            draw(chosen_.frames);
            pixels = gpu_.read_output();
        }
        const extent size = gpu_.output_size();
        if (stbi_write_png(chosen_.out.c_str(), static_cast<int>(size.width), static_cast<int>(size.height), 4,
                           pixels.data(), 0) == 0)
            throw std::runtime_error("cannot write " + chosen_.out);
    }

    const settings& chosen_;
    gpu gpu_;
    renderer frames_{gpu_};
    std::unique_ptr<scene> scene_ = std::make_unique<scene>(gpu_, frames_);
    renderer::lease late_release_;
};

} // namespace

int main(int argc, char** argv) try {
    const settings chosen = parse({argv + 1, argv + argc});
    if (chosen.help) return std::cout << usage, 0;
    script(chosen).run();
    if (chosen.device.validate) std::cout << "validation messages: " << gpu::validation_messages() << '\n';
    return gpu::validation_messages() == 0 ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << "genreg_vulkan: " << error.what() << '\n';
    return 1;
}
