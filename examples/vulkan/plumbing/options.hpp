// What both programs may ask of Vulkan.
#pragma once

#include <string>

struct gpu_options {
    std::string device;            // its number, or part of its name; empty prefers real hardware
    bool validate = false;         // run the validation layer, with synchronization validation
    bool stop_bad_calls = false;   // keep a call that the layer objects to from the driver
    bool hold_frames = false;      // keep each frame in flight until the next one is recorded
    bool ignore_the_fence = false; // a bug: report every frame as finished
};
