#version 450
// Adds one to the counter, `rounds` times for each workgroup; zero rounds clear it.
// Without that plain store, synchronization validation would not count the kernel as a writer.
layout(local_size_x = 1) in;
layout(binding = 0) buffer Counter { uint counter; };
layout(push_constant) uniform Push { uint rounds; };

void main() {
    if (rounds == 0) {
        counter = 0;
    }
    for (uint round = 0; round < rounds; round++) {
        atomicAdd(counter, 1);
    }
}
