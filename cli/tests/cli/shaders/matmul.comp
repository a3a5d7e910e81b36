#version 450
// glslc: --target-env=vulkan1.1
// C = SCALE * A * B in square tiles; constants 0, 1 and 2 must be equal. Unoptimized, to keep names.
layout(local_size_x_id = 0, local_size_y_id = 1) in;
layout(constant_id = 2) const uint TILE = 1;
layout(constant_id = 3) const float SCALE = 1.0;
layout(constant_id = 4) const bool NEGATE = false;
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) readonly buffer B { float b[]; };
layout(binding = 2) writeonly buffer C { float c[]; };
layout(set = 1, binding = 0) uniform Shape { uint rows, inner, columns; };
shared float tile_a[TILE * TILE];
shared float tile_b[TILE][TILE];

void main() {
    uvec2 lane = gl_LocalInvocationID.xy, at = gl_GlobalInvocationID.xy;
    float sum = 0;
    for (uint start = 0; start < inner; start += TILE) {
        uvec2 k = start + lane;
        tile_a[lane.y * TILE + lane.x] = at.y < rows && k.x < inner ? a[at.y * inner + k.x] : 0;
        tile_b[lane.y][lane.x] = k.y < inner && at.x < columns ? b[k.y * columns + at.x] : 0;
        barrier();
        for (uint step = 0; step < TILE; step++) {
            sum += tile_a[lane.y * TILE + step] * tile_b[step][lane.x];
        }
        barrier();
    }
    if (at.y < rows && at.x < columns) c[at.y * columns + at.x] = (NEGATE ? -SCALE : SCALE) * sum;
}
