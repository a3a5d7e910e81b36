#version 450
layout(local_size_x = 64) in;
layout(push_constant) uniform Push { uint value; };
layout(binding = 0) buffer X { uint x[]; };

void main() {
    uvec3 at = gl_GlobalInvocationID;
    if (at.x < x.length() && at.y + at.z == 0) atomicAdd(x[at.x], value);
}
