#version 450
// results = inputs * FACTOR + bias + offset, negated on request. It skips set 1 and binding 1.
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const float FACTOR = 1.0;
layout(constant_id = 2) const bool NEGATE = false;
layout(set = 0, binding = 0) readonly buffer Inputs { float inputs[]; };
layout(set = 0, binding = 2) uniform Settings { float bias; };
layout(set = 2, binding = 0) buffer Results { float results[]; };
layout(push_constant) uniform Push { float offset; };

void main() {
    float value = inputs[gl_GlobalInvocationID.x] * FACTOR + bias + offset;
    results[gl_GlobalInvocationID.x] = NEGATE ? -value : value;
}
