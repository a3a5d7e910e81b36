#version 450
// Makes the next row from the rows that the cache holds so far, with older rows weighing less.
layout(local_size_x = 32) in;
layout(binding = 0) readonly buffer Cache { uint cache[]; };
layout(binding = 1) writeonly buffer Next { uint next[]; };
layout(push_constant) uniform Push { uint rows; };

void main() {
    uint column = gl_GlobalInvocationID.x;
    uint width = uint(next.length());
    if (column >= width) {
        return;
    }
    uint sum = column;
    for (uint row = 0; row < min(rows, uint(cache.length()) / width); row++) {
        sum += (row + 1) * cache[row * width + (column + row) % width];
    }
    next[column] = sum;
}
