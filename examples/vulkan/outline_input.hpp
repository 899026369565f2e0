// How the outline pass finds the colour texture: the right way, and two ways that engines get it wrong.
#pragma once

#include "plumbing/gpu.hpp"

#include <genreg/generational_registry.hpp>

#include <map>
#include <optional>

enum class outline_bug : std::uint8_t { none, keeps_handle, keeps_slot };

class outline_input {
public:
    explicit outline_input(outline_bug bug) : bug_(bug) {}

    /// Null if the registry refused.
    const image* find(const auto& textures, genreg::frame_handle<image> color, const auto& this_frames_handles,
                      const image& blank) {
        if (bug_ == outline_bug::none) return textures.resolve(color).get();

        if (bug_ == outline_bug::keeps_handle) {
            const auto kept = std::exchange(last_frames_, color);
            return textures.resolve(kept ? kept : color).get(); // wrong_frame, from the second frame on
        }

        // A bindless table of this frame's textures, indexed by bare slot. Nothing can check such an index.
        std::map<std::uint32_t, const image*> table;
        for (const auto& [resource, handle] : this_frames_handles)
            table[handle.slot()] = textures.resolve(handle).get();
        if (!first_frames_slot_) first_frames_slot_ = color.slot();
        return table.try_emplace(*first_frames_slot_, &blank).first->second;
    }

private:
    outline_bug bug_;
    genreg::frame_handle<image> last_frames_;
    std::optional<std::uint32_t> first_frames_slot_;
};
