// The Vulkan instance, the validation layer, and the choice of a physical device.
#pragma once

#include "options.hpp"

#include <vulkan/vulkan_raii.hpp>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <memory>
#include <string_view>

inline bool lists(const std::vector<vk::ExtensionProperties>& all, std::string_view name) {
    return std::any_of(all.begin(), all.end(), [name](const auto& each) { return each.extensionName.data() == name; });
}

class instance {
public:
    /// Throws std::runtime_error, saying what to install, if there is no driver or validation layer.
    static std::unique_ptr<instance> open(const gpu_options& options) try {
        return std::make_unique<instance>(options);
    } catch (const vk::LayerNotPresentError&) {
        throw std::runtime_error(
            "the validation layer is missing. On Debian or Ubuntu: apt-get install vulkan-validationlayers");
    } catch (const std::runtime_error& error) {
        throw std::runtime_error(std::string("no Vulkan driver (") + error.what() +
                                 "). Install your GPU's driver, or lavapipe, which needs no GPU. "
                                 "On Debian or Ubuntu: apt-get install libvulkan1 mesa-vulkan-drivers");
    }

    explicit instance(const gpu_options& options)
        : stop_bad_calls_(options.stop_bad_calls), handle_(make_instance(options.validate)),
          physical_(choose_device(options.device)) {
        if (options.validate) messenger_ = vk::raii::DebugUtilsMessengerEXT(handle_, messenger_info());
    }

    [[nodiscard]] const vk::raii::PhysicalDevice& physical() const { return physical_; }
    [[nodiscard]] std::string name() const { return physical_.getProperties().deviceName.data(); }
    /// Validation messages of every instance so far.
    static inline std::atomic<int> messages = 0;

private:
    /// An application returns VK_FALSE. VK_TRUE is for staging a bug that would crash the driver.
    static VKAPI_ATTR VkBool32 VKAPI_CALL on_message(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                                                     VkDebugUtilsMessageTypeFlagsEXT /*type*/,
                                                     const VkDebugUtilsMessengerCallbackDataEXT* data, void* self) {
        ++messages;
        std::fprintf(stderr, "%s\n", data->pMessage);
        return static_cast<const instance*>(self)->stop_bad_calls_ ? VK_TRUE : VK_FALSE;
    }
    VkDebugUtilsMessengerCreateInfoEXT messenger_info() {
        return {VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
                nullptr,
                0,
                VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
                VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
                on_message,
                this};
    }

    [[nodiscard]] vk::raii::Instance make_instance(bool validate) const {
        const vk::ApplicationInfo application("genreg_vulkan", 1, nullptr, 0, VK_API_VERSION_1_2);
        const std::array layers{"VK_LAYER_KHRONOS_validation"};
        const std::array enabled{vk::ValidationFeatureEnableEXT::eSynchronizationValidation};
        const vk::ValidationFeaturesEXT features(enabled);
        std::vector<const char*> extensions;
        vk::InstanceCreateInfo info({}, &application);
        if (validate) {
            extensions = {VK_EXT_DEBUG_UTILS_EXTENSION_NAME, VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME};
            info.setPEnabledLayerNames(layers).setPNext(&features);
        }
        // Without this, the loader hides MoltenVK.
        if (lists(loader_.enumerateInstanceExtensionProperties(), VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME)) {
            extensions.push_back(VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME);
            info.flags = vk::InstanceCreateFlagBits::eEnumeratePortabilityKHR;
        }
        return {loader_, info.setPEnabledExtensionNames(extensions)};
    }

    [[nodiscard]] vk::raii::PhysicalDevice choose_device(const std::string& wanted) const {
        auto all = handle_.enumeratePhysicalDevices();
        std::erase_if(all, [](const auto& each) { return each.getProperties().apiVersion < VK_API_VERSION_1_2; });
        if (all.empty()) throw std::runtime_error("no device has Vulkan 1.2");
        const bool by_number = wanted.find_first_not_of("0123456789") == std::string::npos;
        std::string choices;
        for (std::size_t index = 0; index != all.size(); ++index) {
            const auto properties = all[index].getProperties();
            const std::string name = properties.deviceName.data(), number = std::to_string(index);
            if (wanted.empty() ? properties.deviceType != vk::PhysicalDeviceType::eCpu
                : by_number    ? wanted == number
                               : name.find(wanted) != std::string::npos)
                return std::move(all[index]);
            choices += "\n  " + number + ": " + name;
        }
        if (wanted.empty()) return std::move(all.front());
        throw std::invalid_argument("no device matches \"" + wanted + "\". Those with Vulkan 1.2 are:" + choices);
    }

    bool stop_bad_calls_;
    vk::raii::Context loader_;
    vk::raii::Instance handle_;
    vk::raii::DebugUtilsMessengerEXT messenger_ = nullptr;
    vk::raii::PhysicalDevice physical_;
};
