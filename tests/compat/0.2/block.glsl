#version 450
// Reports its block and the length of its shared array, through the last element of that array.
layout(local_size_x_id = 0, local_size_y_id = 1, local_size_z_id = 2) in;
layout(constant_id = 3) const uint WORDS = 1;
layout(binding = 0) buffer Report { uint invocations; uint words; };
shared uint scratch[WORDS];

void main() {
    if (gl_LocalInvocationIndex == 0) {
        scratch[WORDS - 1] = WORDS;
    }
    barrier();
    atomicAdd(invocations, 1);
    atomicMax(words, scratch[WORDS - 1]);
}
