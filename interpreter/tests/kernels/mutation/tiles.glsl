// Kernels that stage tiles in shared memory. The data is a matrix of 16 by 16.

//: tiled product | square
layout(binding = 1) buffer Result { uint result[]; };
shared uint left[8][8], right[8][8];
void main() {
    uint x = me % 8, y = me / 8, column = group % 2 * 8 + x, row = group / 2 * 8 + y;
    uint sum = 0;
    for (uint start = 0; start < 16; start += 8) {
        left[y][x] = data[16 * row + start + x]; // initializes
        right[y][x] = data[16 * (start + y) + column]; // initializes
        barrier();
        for (uint k = 0; k < 8; k++) sum += left[y][k] * right[k][x];
        barrier();
    }
    result[16 * row + column] = sum;
}

//: product with two sets of tiles, in Vulkan's model | square
#pragma use_vulkan_memory_model
layout(binding = 1) buffer Result { uint result[]; };
shared float left[2][8][4], right[2][4][8];
void main() {
    uint x = me % 8, y = me / 8, column = group % 2 * 8 + x, row = group / 2 * 8 + y;
    float sum = 0;
    for (uint turn = 0; turn < 4; turn++) {
        if (x < 4) left[turn % 2][y][x] = data[16 * row + 4 * turn + x]; // initializes
        if (y < 4) right[turn % 2][y][x] = data[16 * (4 * turn + y) + column]; // initializes
        memoryBarrierShared(); // spare: `barrier()` orders shared memory itself
        barrier();
        for (uint k = 0; k < 4; k++) sum += left[turn % 2][y][k] * right[turn % 2][k][x];
    }
    result[16 * row + column] = uint(sum);
}

//: transpose | transpose
layout(binding = 1) buffer Result { uint result[]; };
shared uint tile[8][9];
void main() {
    uint x = me % 8, y = me / 8, across = group % 2 * 8, down = group / 2 * 8;
    tile[y][x] = data[16 * (down + y) + across + x]; // initializes
    barrier();
    result[16 * (across + y) + down + x] = tile[x][y];
}

//: transpose in place | transposed groups
layout(binding = 1)
    coherent // spare: only one workgroup touches each word
    buffer Result { uint result[]; };
void main() {
    result[global] = data[global];
    groupMemoryBarrier();
    barrier();
    uint mirrored = result[64 * group + me % 8 * 8 + me / 8];
    groupMemoryBarrier(); // spare: after a read, `barrier()` is enough
    barrier();
    result[global] = mirrored;
}

//: stencil with a border | blurred groups
layout(binding = 1) buffer Result { uint result[]; };
shared uint cells[66];
void main() {
    if (me < 2) cells[65 * me] = 0;
    uint cell = data[global];
    for (uint turn = 0; turn < 3; turn++) {
        cells[me + 1] = cell; // initializes
        barrier();
        cell += cells[me] + cells[me + 2];
        barrier();
    }
    result[global] = cell;
}
