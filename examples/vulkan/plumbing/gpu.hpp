// Just enough Vulkan for the renderer: images, compute dispatches, barriers, uploads and two timelines.
#pragma once

#include "../render_graph.hpp"
#include "options.hpp"

#include <vulkan/vulkan_core.h>

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

inline constexpr std::uint64_t frames_in_flight = 2;

struct extent {
    std::uint32_t width, height;
    bool operator==(const extent&) const = default;
};

// Plain handles with no destructor. Whoever holds one calls gpu::destroy.
struct image {
    VkImage handle = VK_NULL_HANDLE;
    VkDeviceMemory memory = VK_NULL_HANDLE;
};
struct image_view {
    VkImageView handle = VK_NULL_HANDLE;
    VkImage of = VK_NULL_HANDLE;
};
struct staging_buffer {
    VkBuffer handle = VK_NULL_HANDLE;
    VkDeviceMemory memory = VK_NULL_HANDLE;
    VkCommandBuffer commands = VK_NULL_HANDLE;
};

enum class shader : std::uint8_t { fill, scene, outline, temporal, copy };
enum class pattern : std::uint8_t { black, warning }; // what shader::fill draws

/// VK_ERROR_DEVICE_LOST, from any call that submits or waits.
struct device_lost : std::runtime_error {
    device_lost() : std::runtime_error("the device was lost") {}
};

class instance;

class gpu {
public:
    /// Throws std::runtime_error, saying what to install, if there is no driver or validation layer.
    gpu(gpu_options options, extent window);
    gpu(const gpu&) = delete;
    gpu& operator=(const gpu&) = delete;
    ~gpu();

    [[nodiscard]] std::string name() const;
    /// Validation messages of every gpu so far, those at its destruction included.
    static int validation_messages();

    /// Waits until there is room for another frame in flight. Returns the last frame that is known to be done.
    std::uint64_t wait_for_room(std::uint64_t frame);
    void begin_commands(std::uint64_t frame);
    void submit_and_signal(std::uint64_t frame);
    void wait_idle();
    /// Takes VK_ERROR_DEVICE_LOST for success: a lost device is idle once the wait has returned.
    void wait_idle_or_lost();
    /// Drops the device and makes another, whose timelines start at 0. Every resource must be gone by then.
    void replace_device();

    [[nodiscard]] image create_image(extent size);
    [[nodiscard]] image_view create_view(const image& of);
    /// With the commands that copy `pixels` to `target`.
    [[nodiscard]] staging_buffer create_upload(std::span<const std::uint32_t> pixels, const image_view& target,
                                               extent size);
    void destroy(image& unused) noexcept;
    void destroy(image_view& unused) noexcept;
    void destroy(staging_buffer& unused) noexcept;
    std::size_t images_made = 0, images_destroyed = 0;

    /// Uploads have a timeline of their own, and this is the value that the next one signals.
    [[nodiscard]] std::uint64_t next_upload() const;
    void submit_upload(const staging_buffer& upload);
    [[nodiscard]] std::uint64_t completed_upload() const;

    /// Stands in for a swapchain: the device owns the image. Resizing needs the device to be idle.
    [[nodiscard]] const image_view& output() const;
    [[nodiscard]] extent output_size() const { return window_; }
    void resize_output(extent size);

    /// Before an image's first write: drops what it holds, after all earlier work on the queue.
    void discard(const image_view& target);
    void barriers(const std::vector<render_graph::barrier>& needed);
    /// Binds `images` in order, and runs the shader over every pixel of the output's size.
    void dispatch(shader program, std::initializer_list<const image_view*> images, std::uint32_t parameter = 0);

    /// Waits for the device, and returns the output's RGBA bytes.
    [[nodiscard]] std::vector<std::uint8_t> read_output();

private:
    struct device;
    gpu_options options_;
    extent window_;
    std::unique_ptr<instance> instance_;
    std::unique_ptr<device> device_;
};
