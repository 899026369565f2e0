#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

INPUT(0, source);
OUTPUT(1, target);

void main() { STORE(target, LOAD(source, PIXEL)); }
