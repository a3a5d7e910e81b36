#version 450
// Arrays of descriptors, texel buffers, and images of one dimension and with layers.
#extension GL_EXT_nonuniform_qualifier : require
layout(constant_id = 0) const int COUNT = 2;
layout(binding = 0) readonly buffer Fixed { uint value; } some[COUNT];
layout(binding = 1) buffer Open { uint value; } many[];
layout(binding = 2, r32ui) uniform uimageBuffer stored;
layout(binding = 3) uniform samplerBuffer fetched;
layout(binding = 4, r32ui) uniform uimage1D line;
layout(binding = 5) uniform sampler2DArray layers;

void main() {
    many[nonuniformEXT(gl_LocalInvocationIndex)].value = some[1].value;
    imageStore(stored, 0, uvec4(texelFetch(fetched, 0)));
    imageStore(line, 0, uvec4(textureLod(layers, vec3(0), 0)));
}
