// Two ways in which an engine's outline pass gets its input wrong. Do not copy this file.
#pragma once

#include "scene.hpp"

#include <optional>

/// Uses the handle of the frame before.
inline void keep_the_handle(scene& staged, const renderer& frames) {
    staged.outline_input = [&frames, last = renderer::frame_handle{}](scene::resource color, scene::resource) mutable {
        const auto kept = std::exchange(last, frames.handle_of(color));
        return frames.textures.resolve(kept ? kept : last).get(); // wrong_frame, from the second frame on
    };
}

/// Keeps the first frame's bare slot, as an index into a bindless table. Nothing can check such an index. The pool
/// hides the bug, until a resize or a device loss deals the slots anew.
inline void keep_the_slot(scene& staged, const renderer& frames) {
    staged.outline_input = [&frames, kept = std::optional<std::uint32_t>()](scene::resource color,
                                                                            scene::resource velocity) mutable {
        if (!kept) kept = frames.handle_of(color).slot();
        const std::map<std::uint32_t, const texture*> table{{frames.handle_of(color).slot(), frames.at(color)},
                                                            {frames.handle_of(velocity).slot(), frames.at(velocity)}};
        return table.contains(*kept) ? table.at(*kept) : nullptr;
    };
}
