#version 450
#extension GL_EXT_buffer_reference : require
layout(buffer_reference) buffer Data { uint value; };
layout(push_constant) uniform Push { Data data; };
void main() { data.value = 1; }
