#version 450
// Every kind of image binding, and small types.
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 4, local_size_y = 4) in;
layout(constant_id = 7) const float64_t WEIGHT = 1.0lf;
layout(constant_id = 8) const int8_t STEP = int8_t(1);
layout(binding = 0, rgba8ui) readonly uniform uimage2D source;
layout(binding = 1, r32f) writeonly uniform image3D target;
layout(binding = 2) uniform sampler2D combined;
layout(binding = 3) uniform texture3D alone;
layout(binding = 4) uniform sampler nearest;
layout(binding = 5) buffer Bytes { int8_t bytes[]; };
layout(push_constant) uniform Push { uint16_t level; };

void main() {
    float sum = imageLoad(source, ivec2(0)).x + textureLod(combined, vec2(0), level).x
        + textureLod(sampler3D(alone, nearest), vec3(0), 0).x;
    bytes[0] += STEP;
    imageStore(target, ivec3(0), vec4(subgroupAdd(sum) * WEIGHT));
}
