// Stands in for the Vulkan loader. From the submit or wait that LOSE_AT numbers, until the device is replaced,
// every one gives VK_ERROR_DEVICE_LOST. As on a real lost device, a wait for idle still leaves it idle.
#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace {

PFN_vkGetDeviceProcAddr real_device_function = nullptr;
VkDevice current = VK_NULL_HANDLE;
bool lost = false;

bool is_lost(const char* call) {
    static long left = std::strtol(std::getenv("LOSE_AT"), nullptr, 10);
    if (--left == 0) lost = true, std::printf("injected into %s\n", call);
    return lost;
}
template <class Function> Function real(const char* name) {
    return reinterpret_cast<Function>(real_device_function(current, name));
}

#define UNLESS_LOST(name)                                                                                              \
    [](auto... arguments) { return is_lost(#name) ? VK_ERROR_DEVICE_LOST : real<PFN_##name>(#name)(arguments...); }

template <class Function> PFN_vkVoidFunction any(Function function) {
    return reinterpret_cast<PFN_vkVoidFunction>(function);
}

PFN_vkVoidFunction device_function(VkDevice device, const char* text) {
    const std::string_view name = text;
    if (device != current) current = device, lost = false;
    if (name == "vkGetDeviceProcAddr") return any(device_function);
    if (name == "vkQueueSubmit") return any<PFN_vkQueueSubmit>(UNLESS_LOST(vkQueueSubmit));
    if (name == "vkWaitSemaphores") return any<PFN_vkWaitSemaphores>(UNLESS_LOST(vkWaitSemaphores));
    if (name == "vkGetSemaphoreCounterValue")
        return any<PFN_vkGetSemaphoreCounterValue>(UNLESS_LOST(vkGetSemaphoreCounterValue));
    if (name != "vkDeviceWaitIdle") return real_device_function(device, text);
    return any<PFN_vkDeviceWaitIdle>([](VkDevice waited_for) {
        const VkResult result = real<PFN_vkDeviceWaitIdle>("vkDeviceWaitIdle")(waited_for);
        return is_lost("vkDeviceWaitIdle") ? VK_ERROR_DEVICE_LOST : result;
    });
}

} // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char* name) {
    static void* const loader = dlopen(std::getenv("REAL_LOADER"), RTLD_NOW | RTLD_DEEPBIND);
    const PFN_vkVoidFunction found =
        reinterpret_cast<PFN_vkGetInstanceProcAddr>(dlsym(loader, "vkGetInstanceProcAddr"))(instance, name);
    if (name == std::string_view("vkGetInstanceProcAddr")) return any(vkGetInstanceProcAddr);
    if (name != std::string_view("vkGetDeviceProcAddr")) return found;
    real_device_function = reinterpret_cast<PFN_vkGetDeviceProcAddr>(found);
    return any(device_function);
}
