#version 450
layout(local_size_x = 64) in;
layout(push_constant) uniform Push { uint value; };
layout(binding = 0) readonly buffer X { uint x[]; };
layout(binding = 1) buffer Y { uint y[]; };

void main() {
    uvec3 at = gl_GlobalInvocationID;
    if (at.x < min(x.length(), y.length()) && at.y + at.z == 0) {
        y[at.x] = 3 * y[at.x] + x[at.x] + value;
    }
}
