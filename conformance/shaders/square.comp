#version 450
// Reports the invocations of a block whose two sides are one constant.
layout(local_size_x_id = 0, local_size_y_id = 0) in;
layout(binding = 0) buffer Report { uint invocations; };

void main() {
    atomicAdd(invocations, 1);
}
