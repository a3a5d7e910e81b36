#version 450
// Writes 12 of every 16 bytes, and so leaves a hole after each point.
layout(local_size_x = 64) in;
layout(binding = 0) writeonly buffer Points { vec3 points[]; };
layout(push_constant) uniform Push { uint count; };

void main() {
    if (gl_GlobalInvocationID.x < count) points[gl_GlobalInvocationID.x] = vec3(1.0);
}
