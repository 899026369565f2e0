// The Vulkan instance, the validation layer, and the choice of a physical device. Part of gpu.cpp.
#pragma once

#include "gpu.hpp"

#include <vulkan/vulkan_raii.hpp>

#include <atomic>
#include <cstdio>

struct gpu::instance {
    explicit instance(bool validate) : handle(make_instance(validate)), physical(choose_device()) {
        if (validate) messenger = vk::raii::DebugUtilsMessengerEXT(handle, messenger_info());
    }

    static inline std::atomic<int> messages = 0;
    vk::raii::Context loader;
    vk::raii::Instance handle;
    vk::raii::DebugUtilsMessengerEXT messenger = nullptr;
    vk::raii::PhysicalDevice physical;

private:
    /// VK_TRUE stops the faulty call, so that a driver never gets to use a destroyed image.
    static VKAPI_ATTR VkBool32 VKAPI_CALL on_message(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                                                     VkDebugUtilsMessageTypeFlagsEXT /*type*/,
                                                     const VkDebugUtilsMessengerCallbackDataEXT* data, void* /*user*/) {
        ++messages;
        std::fprintf(stderr, "%s\n", data->pMessage);
        return VK_TRUE;
    }
    static VkDebugUtilsMessengerCreateInfoEXT messenger_info() {
        return {VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
                nullptr,
                0,
                VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
                VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
                on_message,
                nullptr};
    }

    [[nodiscard]] vk::raii::Instance make_instance(bool validate) const {
        const vk::ApplicationInfo application("genreg_vulkan", 1, nullptr, 0, VK_API_VERSION_1_2);
        const std::array layers{"VK_LAYER_KHRONOS_validation"};
        const std::array extensions{VK_EXT_DEBUG_UTILS_EXTENSION_NAME, VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME};
        const std::array enabled{vk::ValidationFeatureEnableEXT::eSynchronizationValidation};
        const vk::ValidationFeaturesEXT features(enabled);
        vk::InstanceCreateInfo info({}, &application);
        if (validate) info.setPEnabledLayerNames(layers).setPEnabledExtensionNames(extensions).setPNext(&features);
        return {loader, info};
    }

    /// Real hardware, where there is some.
    [[nodiscard]] vk::raii::PhysicalDevice choose_device() const {
        auto all = handle.enumeratePhysicalDevices();
        std::erase_if(all, [](const auto& each) { return each.getProperties().apiVersion < VK_API_VERSION_1_2; });
        if (all.empty()) throw std::runtime_error("no device has Vulkan 1.2");
        const auto hardware = std::find_if(all.begin(), all.end(), [](const auto& each) {
            return each.getProperties().deviceType != vk::PhysicalDeviceType::eCpu;
        });
        return std::move(hardware != all.end() ? *hardware : all.front());
    }
};
