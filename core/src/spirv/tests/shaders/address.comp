#version 450
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_scalar_block_layout : require
layout(buffer_reference, scalar) buffer Data { vec3 values[]; };
layout(push_constant) uniform Push { Data data; };
void main() { data.values[1] = vec3(1); }
