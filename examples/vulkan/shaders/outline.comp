#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

INPUT(0, color);
OUTPUT(1, outlined);

void main() {
    vec3 across = LOAD(color, PIXEL + ivec2(1, 0)) - LOAD(color, PIXEL - ivec2(1, 0));
    vec3 down = LOAD(color, PIXEL + ivec2(0, 1)) - LOAD(color, PIXEL - ivec2(0, 1));
    float edge = smoothstep(0.3, 0.4, length(across) + length(down));
    STORE(outlined, LOAD(color, PIXEL) * (1 - edge));
}
