#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

OUTPUT(0, target);

// Two colours for each value of `pattern` in plumbing/gpu.hpp.
const vec3 colors[4] = {vec3(0), vec3(0), vec3(1, 0, 1), vec3(0.1)};

void main() {
    ivec2 square = PIXEL / 16;
    STORE(target, colors[parameter * 2 + (square.x + square.y) % 2]);
}
