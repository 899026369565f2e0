// Just enough Vulkan for the renderer: images, compute dispatches, barriers and a timeline.
#pragma once

#include "../render_graph.hpp"

#include <vulkan/vulkan_core.h>

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <vector>

inline constexpr std::uint32_t image_width = 256, image_height = 160;
inline constexpr std::uint64_t frames_in_flight = 2;

/// Plain handles with no destructor. Whoever holds one calls gpu::destroy.
struct image {
    VkImage handle = VK_NULL_HANDLE;
    VkImageView view = VK_NULL_HANDLE;
    VkDeviceMemory memory = VK_NULL_HANDLE;
};

enum class shader : std::uint8_t { fill, scene, outline, temporal, copy };
enum class pattern : std::uint8_t { black, terrain, arena, warning }; // what shader::fill draws

struct gpu_options {
    bool validate = false;    // run the validation layer, with synchronization validation
    bool hold_frames = false; // keep each frame in flight until the next one is recorded
};

class gpu {
public:
    /// Throws std::runtime_error, saying what to install, if there is no driver or validation layer.
    explicit gpu(gpu_options options);
    gpu(const gpu&) = delete;
    gpu& operator=(const gpu&) = delete;
    ~gpu();

    [[nodiscard]] std::string name() const;
    /// Validation messages of every gpu so far, those at its destruction included.
    static int validation_messages();

    /// Waits until there is room for another frame in flight. Returns the frame that it waited for, or 0.
    std::uint64_t wait_for_room(std::uint64_t frame);
    void begin_commands(std::uint64_t frame);
    void submit_and_signal(std::uint64_t frame);
    void wait_idle();
    /// Drops the device and makes another, whose timeline starts at 0. Every image must be gone by then.
    void replace_device();

    /// Needs a frame to be recording.
    [[nodiscard]] image create_image();
    void destroy(image& unused) noexcept;
    [[nodiscard]] std::size_t images_destroyed() const { return images_destroyed_; }
    /// Stands in for a swapchain image: the device owns it.
    [[nodiscard]] image& output();
    /// A black image that the device owns.
    [[nodiscard]] const image& blank() const;

    void barriers(const std::vector<render_graph::barrier>& needed);
    /// Binds `images` in order, and runs the shader over every pixel.
    void dispatch(shader program, std::initializer_list<const image*> images, std::uint32_t parameter = 0);

    /// Waits for the device, and returns the output's RGBA bytes.
    [[nodiscard]] std::vector<std::uint8_t> read_output();

private:
    struct instance;
    struct device;
    gpu_options options_;
    std::unique_ptr<instance> instance_;
    std::unique_ptr<device> device_;
    std::size_t images_destroyed_ = 0;
};
