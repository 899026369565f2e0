#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

INPUT(0, ground);
OUTPUT(1, color);
OUTPUT(2, velocity);

const vec3 paints[3] = {vec3(0.9, 0.2, 0.15), vec3(0.15, 0.7, 0.3), vec3(0.2, 0.35, 0.95)};

vec2 centre(int ball, float time) {
    return vec2(52 + 76 * ball, 84) + vec2(10, 26) * sin(time * vec2(0.3, 0.2) + 2.1 * ball);
}

void main() {
    vec3 shade = PIXEL.y < 112 ? mix(vec3(0.35, 0.6, 0.9), vec3(0.8, 0.9, 1), PIXEL.y / 112.0) : LOAD(ground, PIXEL);
    vec2 motion = vec2(0);
    for (int ball = 0; ball < 3; ++ball) {
        vec2 offset = (PIXEL - centre(ball, parameter)) / 26;
        if (length(offset) >= 1) continue;
        vec3 normal = vec3(offset, sqrt(1 - dot(offset, offset)));
        shade = paints[ball] * (0.45 + 0.55 * max(dot(normal, normalize(vec3(-1, -1, 1.5))), 0));
        motion = centre(ball, parameter) - centre(ball, parameter - 1.0);
    }
    STORE(color, shade);
    STORE(velocity, encode_velocity(motion));
}
