// The renderer's pipelines and command buffers: everything that is lost with the device. Part of gpu.cpp.
#pragma once

#include "gpu.hpp"
#include "logical_device.hpp"

// Made from shaders/ by glslang.
#include "copy.spv.h"
#include "fill.spv.h"
#include "outline.spv.h"
#include "scene.spv.h"
#include "temporal.spv.h"

struct gpu::device : logical_device {
    static constexpr std::uint32_t bindings = 4, dispatches_per_frame = 16;
    static constexpr vk::Format format = vk::Format::eR8G8B8A8Unorm;

    struct frame_storage {
        vk::raii::CommandBuffer commands;
        vk::raii::DescriptorPool descriptors;
    };
    struct swapchain {
        swapchain(const logical_device& of, extent size)
            : storage(of.make_image(format, size.width, size.height)), view(of.make_view(*storage.handle, format)),
              handles{static_cast<VkImageView>(*view), static_cast<VkImage>(*storage.handle)} {}
        owned_image storage;
        vk::raii::ImageView view;
        image_view handles;
    };

    device(const vk::raii::PhysicalDevice& chosen, extent window)
        : logical_device(chosen), uploads(make_timeline()), set_layout(make_set_layout()), layout(make_layout()),
          output(std::make_unique<swapchain>(*this, window)) {
        for (const auto code : std::initializer_list<std::span<const std::uint32_t>>{fill_spv, scene_spv, outline_spv,
                                                                                     temporal_spv, copy_spv})
            pipelines.push_back(make_pipeline(code, *layout));
        const vk::DescriptorPoolSize size(vk::DescriptorType::eStorageImage, bindings * dispatches_per_frame);
        while (frames.size() != frames_in_flight)
            frames.push_back({make_commands(), {handle, {{}, dispatches_per_frame, size}}});
    }

    [[nodiscard]] const vk::raii::CommandBuffer& commands() const { return frames[recording].commands; }
    /// For destroying plain handles.
    void with_dispatcher(auto call) const { call(*handle, *handle.getDispatcher()); }

    vk::raii::Semaphore uploads;
    vk::raii::DescriptorSetLayout set_layout;
    vk::raii::PipelineLayout layout;
    std::unique_ptr<swapchain> output;
    std::vector<vk::raii::Pipeline> pipelines; // by shader
    std::vector<frame_storage> frames;
    std::size_t recording = 0;
    std::uint64_t submitted = 0, uploaded = 0;

private:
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
