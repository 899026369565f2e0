// The logical device, and everything that is lost with it. Part of gpu.cpp.
#pragma once

#include "instance.hpp"

#include <span>

// Made from shaders/ by glslang.
#include "copy.spv.h"
#include "fill.spv.h"
#include "outline.spv.h"
#include "scene.spv.h"
#include "temporal.spv.h"

struct gpu::device {
    static constexpr std::uint32_t bindings = 4, dispatches_per_frame = 16;
    static constexpr vk::ImageSubresourceRange whole_image{vk::ImageAspectFlagBits::eColor, 0, 1, 0, 1};

    struct frame_storage {
        vk::raii::CommandBuffer commands;
        vk::raii::DescriptorPool descriptors;
    };

    explicit device(const vk::raii::PhysicalDevice& chosen)
        : physical(chosen), family(compute_family()), handle(make_device()), queue(handle, family, 0),
          timeline(make_timeline()), gate(make_timeline()),
          pool(handle, {vk::CommandPoolCreateFlagBits::eResetCommandBuffer, family}), set_layout(make_set_layout()),
          layout(make_layout()) {
        for (const auto code : std::initializer_list<std::span<const std::uint32_t>>{fill_spv, scene_spv, outline_spv,
                                                                                     temporal_spv, copy_spv}) {
            const vk::raii::ShaderModule program(handle, {{}, code.size_bytes(), code.data()});
            pipelines.emplace_back(
                handle, nullptr,
                vk::ComputePipelineCreateInfo({}, {{}, vk::ShaderStageFlagBits::eCompute, *program, "main"}, *layout));
        }
        const vk::DescriptorPoolSize size(vk::DescriptorType::eStorageImage, bindings * dispatches_per_frame);
        for (auto& each : handle.allocateCommandBuffers({*pool, vk::CommandBufferLevel::ePrimary, frames_in_flight}))
            frames.push_back({std::move(each), {handle, {{}, dispatches_per_frame, size}}});

        run_now([&] {
            for (image* each : {&output, &blank}) {
                *each = create_image();
                commands().clearColorImage(vk::Image(each->handle), vk::ImageLayout::eGeneral,
                                           vk::ClearColorValue(std::array{0.F, 0.F, 0.F, 1.F}), whole_image);
            }
        });
    }
    device(const device&) = delete;
    device& operator=(const device&) = delete;
    ~device() {
        destroy(output);
        destroy(blank);
    }

    [[nodiscard]] const vk::raii::CommandBuffer& commands() const { return frames[recording].commands; }

    /// Records and runs commands outside the frame loop, in full order with everything before and after.
    void run_now(const std::function<void()>& record) const {
        const auto full_barrier = [&] {
            const vk::MemoryBarrier all(vk::AccessFlagBits::eMemoryWrite, vk::AccessFlagBits::eMemoryRead |
                                                                              vk::AccessFlagBits::eMemoryWrite |
                                                                              vk::AccessFlagBits::eHostRead);
            commands().pipelineBarrier(vk::PipelineStageFlagBits::eAllCommands,
                                       vk::PipelineStageFlagBits::eAllCommands | vk::PipelineStageFlagBits::eHost, {},
                                       all, {}, {});
        };
        commands().begin({});
        full_barrier();
        record();
        full_barrier();
        commands().end();
        queue.submit(vk::SubmitInfo({}, {}, *commands()));
        queue.waitIdle();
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

    [[nodiscard]] image create_image() const {
        constexpr auto format = vk::Format::eR8G8B8A8Unorm;
        using usage = vk::ImageUsageFlagBits;
        vk::raii::Image made(handle, {{},
                                      vk::ImageType::e2D,
                                      format,
                                      {image_width, image_height, 1},
                                      1,
                                      1,
                                      vk::SampleCountFlagBits::e1,
                                      vk::ImageTiling::eOptimal,
                                      usage::eStorage | usage::eTransferSrc | usage::eTransferDst});
        vk::raii::DeviceMemory memory =
            allocate(made.getMemoryRequirements(), vk::MemoryPropertyFlagBits::eDeviceLocal);
        made.bindMemory(*memory, 0);
        vk::raii::ImageView view(handle, {{}, *made, vk::ImageViewType::e2D, format, {}, whole_image});

        const vk::ImageMemoryBarrier to_general({}, vk::AccessFlagBits::eMemoryWrite, vk::ImageLayout::eUndefined,
                                                vk::ImageLayout::eGeneral, VK_QUEUE_FAMILY_IGNORED,
                                                VK_QUEUE_FAMILY_IGNORED, *made, whole_image);
        commands().pipelineBarrier(vk::PipelineStageFlagBits::eTopOfPipe, vk::PipelineStageFlagBits::eAllCommands, {},
                                   {}, {}, to_general);
        return {static_cast<VkImage>(made.release()), static_cast<VkImageView>(view.release()),
                static_cast<VkDeviceMemory>(memory.release())};
    }
    void destroy(const image& unused) const noexcept {
        const vk::Device raw = *handle;
        raw.destroyImageView(vk::ImageView(unused.view), nullptr, *handle.getDispatcher());
        raw.destroyImage(vk::Image(unused.handle), nullptr, *handle.getDispatcher());
        raw.freeMemory(vk::DeviceMemory(unused.memory), nullptr, *handle.getDispatcher());
    }

    /// Lets the frames that have been submitted run.
    void open_gate() {
        if (gate_value != submitted) handle.signalSemaphore({*gate, gate_value = submitted});
    }

    const vk::raii::PhysicalDevice& physical;
    std::uint32_t family;
    vk::raii::Device handle;
    vk::raii::Queue queue;
    vk::raii::Semaphore timeline, gate; // frame N signals N on the first, and waits for N on the second
    vk::raii::CommandPool pool;
    vk::raii::DescriptorSetLayout set_layout;
    vk::raii::PipelineLayout layout;
    std::vector<vk::raii::Pipeline> pipelines; // by shader
    std::vector<frame_storage> frames;
    std::size_t recording = 0;
    std::uint64_t submitted = 0, gate_value = 0;
    image output, blank;

private:
    [[nodiscard]] std::uint32_t compute_family() const {
        const auto all = physical.getQueueFamilyProperties();
        const auto found = std::find_if(all.begin(), all.end(), [](const auto& each) {
            return static_cast<bool>(each.queueFlags & vk::QueueFlagBits::eCompute);
        });
        if (found == all.end()) throw std::runtime_error("the device has no compute queue");
        return static_cast<std::uint32_t>(found - all.begin());
    }
    [[nodiscard]] vk::raii::Device make_device() const {
        const float priority = 1;
        const vk::DeviceQueueCreateInfo one_queue({}, family, 1, &priority);
        const vk::PhysicalDeviceTimelineSemaphoreFeatures timelines(VK_TRUE);
        return {physical, vk::DeviceCreateInfo({}, one_queue).setPNext(&timelines)};
    }
    [[nodiscard]] vk::raii::Semaphore make_timeline() const {
        const vk::SemaphoreTypeCreateInfo type(vk::SemaphoreType::eTimeline, 0);
        return {handle, vk::SemaphoreCreateInfo().setPNext(&type)};
    }
    [[nodiscard]] vk::raii::DescriptorSetLayout make_set_layout() const {
        std::array<vk::DescriptorSetLayoutBinding, bindings> all;
        for (std::uint32_t binding = 0; binding != bindings; ++binding)
            all[binding] = vk::DescriptorSetLayoutBinding(binding, vk::DescriptorType::eStorageImage, 1,
                                                          vk::ShaderStageFlagBits::eCompute);
        return {handle, vk::DescriptorSetLayoutCreateInfo({}, all)};
    }
    [[nodiscard]] vk::raii::PipelineLayout make_layout() const {
        const vk::PushConstantRange parameter(vk::ShaderStageFlagBits::eCompute, 0, sizeof(std::uint32_t));
        return {handle, vk::PipelineLayoutCreateInfo({}, *set_layout, parameter)};
    }
};
