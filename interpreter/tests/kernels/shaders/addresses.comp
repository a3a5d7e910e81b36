#version 450
// glslc: --target-env=vulkan1.2 -g
// Each invocation walks a list from its own node, and stores the sum of the values on the way.
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
layout(local_size_x = 4) in;
layout(buffer_reference) buffer Node;
layout(buffer_reference, buffer_reference_align = 8) buffer Node { Node next; uint value; };
layout(buffer_reference, buffer_reference_align = 4) buffer Sums { uint sums[]; };
layout(push_constant) uniform Push { uint64_t first; Sums target; int shift; };

void main() {
    int me = int(gl_LocalInvocationIndex);
    uint sum = 0;
    for (Node node = Node(first + 16 * me); uint64_t(node) != 0; node = node.next) sum += node.value;
    target.sums[me + shift] = sum;
}
