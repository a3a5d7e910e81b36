#version 450
// Each workgroup stores the sum of a uniform, a constant and its own id.
layout(local_size_x = 1) in;
layout(constant_id = 0) const uint ADDED = 0;
layout(binding = 0) writeonly buffer Results { uint results[]; };
layout(binding = 1) uniform Given { uint given; };
layout(push_constant) uniform Push { uint first; };

void main() {
    results[first + gl_WorkGroupID.x] = given + ADDED + gl_WorkGroupID.x;
}
