#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

INPUT(0, current);
INPUT(1, velocity);
INPUT(2, history);
OUTPUT(3, blended);

void main() {
    ivec2 before = PIXEL - ivec2(round(decode_velocity(LOAD(velocity, PIXEL))));
    STORE(blended, mix(LOAD(current, PIXEL), LOAD(history, before), 0.2));
}
