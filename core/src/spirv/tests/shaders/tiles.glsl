layout(local_size_x_id = 0, local_size_y = 2) in;
layout(constant_id = 0) const uint WIDTH = 1;
layout(constant_id = 1) const uint DEPTH = 8;
layout(constant_id = 2) const int PAD = -1;
layout(constant_id = 3) const bool TWICE = false;
layout(constant_id = 4) const float GAIN = 1.5;

layout(binding = 0) readonly buffer Scalars { float scalars[]; };
layout(binding = 0) readonly buffer Vectors { vec4 vectors[]; };
layout(binding = 2) readonly buffer Before { float before[]; };
layout(binding = 2) writeonly buffer After { float after[]; };
layout(binding = 3) buffer Unused { float unused[]; };
layout(set = 1, binding = 5) uniform Settings { float bias; };
layout(push_constant) uniform Push {
    uint count;
    vec3 scale;
    layout(row_major) mat2x3 turn;
    int picks[2];
};

shared vec4 deep[DEPTH];
shared float wide[WIDTH];
shared float padded[(TWICE ? 2 : 1) * (int(gl_WorkGroupSize.x) / 2 + PAD + 4)];

float fetch(uint at) { return scalars[at] + vectors[at].x + before[at] + bias; }

void main() {
    uint at = gl_LocalInvocationID.x;
    deep[at] = vec4(fetch(at));
    wide[at] = scale.x + turn[1].y;
    padded[at] = picks[1];
    barrier();
    after[at] = deep[count].x * GAIN + wide[count] + padded[count];
}
