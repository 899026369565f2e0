layout(local_size_x = 8, local_size_y = 8) in;
layout(push_constant) uniform constants { uint parameter; };

#define INPUT(slot, name) layout(binding = slot, rgba8) uniform readonly image2D name
#define OUTPUT(slot, name) layout(binding = slot, rgba8) uniform writeonly image2D name
#define PIXEL ivec2(gl_GlobalInvocationID.xy)
#define LOAD(name, at) imageLoad(name, clamp(at, ivec2(0), imageSize(name) - 1)).rgb
#define STORE(name, value) imageStore(name, PIXEL, vec4(value, 1))

// Velocity is in pixels a frame, from -8 to 8, in the red and green channels.
vec3 encode_velocity(vec2 velocity) { return vec3(velocity / 16 + 0.5, 0); }
vec2 decode_velocity(vec3 stored) { return (stored.rg - 0.5) * 16; }
