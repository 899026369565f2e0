#include "renderer.hpp"

#include <stb_image_write.h>

#include <charconv>

namespace {

constexpr const char* usage = R"(usage: genreg_vulkan [options]
Draws frames without a window. It unloads a chunk before frame 3 and loses the device before frame 9.

  --frames N      how many frames to draw (default 24)
  --out FILE.png  write the last frame
  --keep-handle   bug: the outline pass keeps last frame's handle, and is caught
  --keep-slot     bug: the outline pass keeps frame 1's bare slot index, and is not
  --validate      run the validation layer with synchronization validation; any message fails the run
  --hold-frames   keep each frame in flight until the next one has been recorded
  --unfenced      bug: a registry without fences; implies --validate and --hold-frames
  --help          show this text
)";

struct settings {
    std::uint32_t frames = 24;
    std::string out;
    outline_bug bug = outline_bug::none;
    gpu_options device;
    bool unfenced = false, help = false;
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
        else if (option == "--keep-handle") chosen.bug = outline_bug::keeps_handle;
        else if (option == "--keep-slot") chosen.bug = outline_bug::keeps_slot;
        else if (option == "--validate") chosen.device.validate = true;
        else if (option == "--hold-frames") chosen.device.hold_frames = true;
        else if (option == "--unfenced") chosen.unfenced = true;
        else if (option == "--help") chosen.help = true;
        else throw std::invalid_argument("unknown option " + option + "; see --help");
    }
    if (chosen.unfenced) chosen.device = {.validate = true, .hold_frames = true};
    return chosen;
}

template <class Registry> void run(const settings& chosen) {
    gpu device(chosen.device);
    std::cout << "device: " << device.name() << '\n';
    renderer<Registry> frames(device, chosen.bug);
    for (std::uint32_t drawn = 0; drawn != chosen.frames; ++drawn) {
        if (drawn == 2) frames.unload_terrain();
        if (drawn == 8) frames.lose_device();
        frames.draw_frame();
    }
    frames.shut_down();
    if (!chosen.out.empty() &&
        stbi_write_png(chosen.out.c_str(), image_width, image_height, 4, device.read_output().data(), 0) == 0)
        throw std::runtime_error("cannot write " + chosen.out);
}

struct unfenced_traits : genreg::diagnosed<> {
    using deleter = image_deleter;
};

} // namespace

int main(int argc, char** argv) try {
    const settings chosen = parse({argv + 1, argv + argc});
    if (chosen.help) return std::cout << usage, 0;
    if (chosen.unfenced) run<genreg::generational_registry<image, unfenced_traits>>(chosen);
    else run<image_registry>(chosen);
    if (chosen.device.validate) std::cout << "validation messages: " << gpu::validation_messages() << '\n';
    return gpu::validation_messages() == 0 ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << "genreg_vulkan: " << error.what() << '\n';
    return 1;
}
