#version 450
// Doubles the values along a linked list, and adds them up.
#extension GL_EXT_buffer_reference : require
layout(buffer_reference) buffer Node;
layout(buffer_reference, buffer_reference_align = 8) buffer Node { Node next; float value; };
layout(buffer_reference, buffer_reference_align = 4) buffer Sum { float total; };
layout(push_constant) uniform Push { Node first; Sum sum; uint count; };

void main() {
    Node node = first;
    for (uint at = 0; at < count; at++) {
        node.value *= 2;
        sum.total += node.value;
        node = node.next;
    }
}
