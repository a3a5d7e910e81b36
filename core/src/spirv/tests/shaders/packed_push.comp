#version 450
#extension GL_EXT_scalar_block_layout : require
layout(local_size_x = 1) in;
layout(push_constant, scalar) uniform Push { float scale; vec4 bias; };
layout(binding = 0) buffer Values { vec4 values[]; };

void main() {
    values[0] = values[0] * scale + bias;
}
