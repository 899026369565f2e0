#version 450
#extension GL_EXT_nonuniform_qualifier : require

// Notes the first word of the textures in two slots of the table.
layout(local_size_x = 1) in;
layout(push_constant) uniform constants { uint frame; uint slots[2]; };
layout(binding = 0) writeonly buffer seen_by_frame { uint seen[]; };
layout(binding = 1, r32ui) uniform readonly uimage2D table[];

void main() {
    for (uint each = 0; each < 2; ++each) seen[frame * 2 + each] = imageLoad(table[slots[each]], ivec2(0)).r;
}
