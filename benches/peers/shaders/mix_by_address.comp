#version 450
// mix.comp, with addresses in place of its bindings.
#extension GL_EXT_buffer_reference : require

layout(local_size_x = 64) in;
layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint at[]; };
layout(push_constant) uniform Push { Words a; Words b; Words state; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    state.at[i] = state.at[i] * 3 + (a.at[i] ^ b.at[i]);
}
