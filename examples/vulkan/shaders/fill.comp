#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

OUTPUT(0, target);

// Two colours for each value of `pattern` in plumbing/gpu.hpp.
const vec3 colors[8] = {
    vec3(0), vec3(0),
    vec3(0.25, 0.5, 0.2), vec3(0.3, 0.58, 0.25),
    vec3(0.72, 0.6, 0.42), vec3(0.8, 0.68, 0.5),
    vec3(1, 0, 1), vec3(0.1)};

void main() {
    ivec2 square = PIXEL / 16;
    STORE(target, colors[parameter * 2 + (square.x + square.y) % 2]);
}
