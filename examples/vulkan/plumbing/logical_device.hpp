// A logical device with one queue, and what both programs do with one.
#pragma once

#include "instance.hpp"

#include <span>

struct logical_device {
    static constexpr vk::ImageSubresourceRange whole_image{vk::ImageAspectFlagBits::eColor, 0, 1, 0, 1};

    struct owned_image {
        vk::raii::DeviceMemory memory;
        vk::raii::Image handle;
    };
    struct mapped_buffer {
        vk::raii::DeviceMemory memory;
        vk::raii::Buffer handle;
        void* bytes;
    };

    explicit logical_device(const vk::raii::PhysicalDevice& chosen, vk::PhysicalDeviceVulkan12Features features = {},
                            const vk::PhysicalDeviceFeatures& basic_features = {})
        : physical(chosen), family(compute_family()),
          handle(make_device(features.setTimelineSemaphore(VK_TRUE), basic_features)), queue(handle, family, 0),
          timeline(make_timeline()), gate(make_timeline()),
          pool(handle, {vk::CommandPoolCreateFlagBits::eResetCommandBuffer, family}) {}

    [[nodiscard]] vk::raii::Semaphore make_timeline() const {
        const vk::SemaphoreTypeCreateInfo type(vk::SemaphoreType::eTimeline, 0);
        return {handle, vk::SemaphoreCreateInfo().setPNext(&type)};
    }
    [[nodiscard]] vk::raii::CommandBuffer make_commands() const {
        return std::move(handle.allocateCommandBuffers({*pool, vk::CommandBufferLevel::ePrimary, 1}).front());
    }
    [[nodiscard]] vk::raii::Pipeline make_pipeline(std::span<const std::uint32_t> code,
                                                   vk::PipelineLayout layout) const {
        const vk::raii::ShaderModule program(handle, {{}, code.size_bytes(), code.data()});
        return {handle, nullptr,
                vk::ComputePipelineCreateInfo({}, {{}, vk::ShaderStageFlagBits::eCompute, *program, "main"}, layout)};
    }
    [[nodiscard]] mapped_buffer make_buffer(vk::DeviceSize size, vk::BufferUsageFlags usage) const {
        vk::raii::Buffer made(handle, {{}, size, usage});
        vk::raii::DeviceMemory memory =
            allocate(made.getMemoryRequirements(),
                     vk::MemoryPropertyFlagBits::eHostVisible | vk::MemoryPropertyFlagBits::eHostCoherent);
        made.bindMemory(*memory, 0);
        void* const bytes = memory.mapMemory(0, size);
        return {std::move(memory), std::move(made), bytes};
    }
    [[nodiscard]] owned_image make_image(vk::Format format, std::uint32_t width, std::uint32_t height) const {
        using usage = vk::ImageUsageFlagBits;
        vk::raii::Image made(handle, {{},
                                      vk::ImageType::e2D,
                                      format,
                                      {width, height, 1},
                                      1,
                                      1,
                                      vk::SampleCountFlagBits::e1,
                                      vk::ImageTiling::eOptimal,
                                      usage::eStorage | usage::eTransferSrc | usage::eTransferDst});
        vk::raii::DeviceMemory memory =
            allocate(made.getMemoryRequirements(), vk::MemoryPropertyFlagBits::eDeviceLocal);
        made.bindMemory(*memory, 0);
        return {std::move(memory), std::move(made)};
    }
    [[nodiscard]] vk::raii::ImageView make_view(vk::Image of, vk::Format format) const {
        return {handle, {{}, of, vk::ImageViewType::e2D, format, {}, whole_image}};
    }

    /// Orders everything before with everything after, the host's reads included.
    static void full_barrier(const vk::raii::CommandBuffer& commands) {
        using access = vk::AccessFlagBits;
        using stage = vk::PipelineStageFlagBits;
        const vk::MemoryBarrier all(access::eMemoryWrite,
                                    access::eMemoryRead | access::eMemoryWrite | access::eHostRead);
        commands.pipelineBarrier(stage::eAllCommands, stage::eAllCommands | stage::eHost, {}, all, {}, {});
    }
    /// Drops an image's contents after all earlier work on the queue, and leaves it in the general layout.
    static void discard(const vk::raii::CommandBuffer& commands, vk::Image image) {
        const vk::ImageMemoryBarrier fresh(vk::AccessFlagBits::eMemoryWrite,
                                           vk::AccessFlagBits::eMemoryRead | vk::AccessFlagBits::eMemoryWrite,
                                           vk::ImageLayout::eUndefined, vk::ImageLayout::eGeneral,
                                           VK_QUEUE_FAMILY_IGNORED, VK_QUEUE_FAMILY_IGNORED, image, whole_image);
        commands.pipelineBarrier(vk::PipelineStageFlagBits::eAllCommands, vk::PipelineStageFlagBits::eAllCommands, {},
                                 {}, {}, fresh);
    }

    struct timeline_point {
        vk::Semaphore semaphore;
        std::uint64_t value;
    };
    void submit(vk::CommandBuffer commands, timeline_point wait, timeline_point signal) const {
        const vk::PipelineStageFlags everything = vk::PipelineStageFlagBits::eAllCommands;
        const vk::TimelineSemaphoreSubmitInfo values(wait.value, signal.value);
        queue.submit(vk::SubmitInfo(wait.semaphore, everything, commands, signal.semaphore).setPNext(&values));
    }
    void wait_for(timeline_point point) const {
        static_cast<void>(handle.waitSemaphores({{}, point.semaphore, point.value}, UINT64_MAX));
    }
    /// Lets the frames up to `frame` run.
    void open_gate(std::uint64_t frame) {
        if (frame > gate_value) handle.signalSemaphore({*gate, gate_value = frame});
    }

    const vk::raii::PhysicalDevice& physical;
    std::uint32_t family;
    vk::raii::Device handle;
    vk::raii::Queue queue;
    vk::raii::Semaphore timeline, gate; // frame N signals N on the first, and may wait for N on the second
    vk::raii::CommandPool pool;
    std::uint64_t gate_value = 0;

private:
    [[nodiscard]] std::uint32_t compute_family() const {
        const auto all = physical.getQueueFamilyProperties();
        const auto found = std::find_if(all.begin(), all.end(), [](const auto& each) {
            return static_cast<bool>(each.queueFlags & vk::QueueFlagBits::eCompute);
        });
        if (found == all.end()) throw std::runtime_error("the device has no compute queue");
        return static_cast<std::uint32_t>(found - all.begin());
    }
    [[nodiscard]] vk::raii::Device make_device(const vk::PhysicalDeviceVulkan12Features& features,
                                               const vk::PhysicalDeviceFeatures& basic) const {
        const float priority = 1;
        const vk::DeviceQueueCreateInfo one_queue({}, family, 1, &priority);
        std::vector<const char*> extensions{"VK_KHR_portability_subset"}; // a device that has it must enable it
        if (!lists(physical.enumerateDeviceExtensionProperties(), extensions[0])) extensions.clear();
        return {physical, vk::DeviceCreateInfo({}, one_queue, {}, extensions, &basic).setPNext(&features)};
    }
    [[nodiscard]] vk::raii::DeviceMemory allocate(const vk::MemoryRequirements& needs,
                                                  vk::MemoryPropertyFlags wanted) const {
        const auto properties = physical.getMemoryProperties();
        for (std::uint32_t type = 0; type != properties.memoryTypeCount; ++type)
            if ((needs.memoryTypeBits >> type & 1U) != 0 &&
                (properties.memoryTypes[type].propertyFlags & wanted) == wanted)
                return {handle, {needs.size, type}};
        throw std::runtime_error("the device has no suitable memory");
    }
};
